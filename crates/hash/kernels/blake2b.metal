// The Metal kernels. The back end puts blake2b.h in place of its #include and compiles them
// when it starts.

#include <metal_stdlib>

typedef uchar u8;
typedef uint u32;
typedef ulong u64;

#define INLINE static inline __attribute__((always_inline))
#define CONSTANT static constexpr constant
#define GLOBAL device
#define LOCAL thread

INLINE u32 low(u64 x) { return u32(x); }
INLINE u32 high(u64 x) { return u32(x >> 32); }
INLINE u64 join(u32 lo, u32 hi) { return u64(hi) << 32 | lo; }

template <int N>
INLINE u32 funnel(u32 lo, u32 hi) { return lo >> N | hi << (32 - N); }

INLINE u32 funnel_by(u32 lo, u32 hi, u32 n) { return u32(join(lo, hi) >> n); }

// These steer NVIDIA's compiler and caches. Nothing is known of what Apple's need.
INLINE u32 opaque_zero() { return 0; }
INLINE u64 opaque_copy(u64 x) { return x; }
INLINE void prefetch(const device void*) {}

#include "blake2b.h"

// Each thread takes Variant::HASHES neighbouring messages.
template <class Variant>
INLINE void hash(const device Words* messages, device Words* digests, u32 count, u32 index) {
    u32 first = Variant::HASHES * index;
    if (first >= count) return;
    Words words[Variant::HASHES];
#pragma unroll
    for (int k = 0; k < Variant::HASHES; k++) words[k] = messages[first + k < count ? first + k : first];
    hash_messages<Variant>(words);
#pragma unroll
    for (int k = 0; k < Variant::HASHES; k++) {
        if (first + k < count) digests[first + k] = words[k];
    }
}

#define VARIANT(name, Variant)                                      \
    kernel void name(const device Words* messages [[buffer(0)]],    \
                     device Words* digests [[buffer(1)]],           \
                     constant u32& count [[buffer(2)]],             \
                     u32 index [[thread_position_in_grid]]) {       \
        hash<Variant>(messages, digests, count, index);             \
    }

VARIANT(v1, V1)
VARIANT(v2, V2)
VARIANT(v3, V3)
VARIANT(v4, V4)

// Records may start at any byte, so their buffer is bound at its start.
kernel void records(const device Chunk* memory [[buffer(0)]],
                    device Words* digests [[buffer(1)]],
                    constant u32& count [[buffer(2)]],
                    constant u64& start [[buffer(3)]],
                    constant u64& len [[buffer(4)]],
                    u32 index [[thread_position_in_grid]]) {
    if (index < count) digests[index] = hash_record<SpecialisedRotate>(memory, start + index * len, len);
}

// A thread takes a leaf. Each run lies in a buffer of its own, and so has its own dispatch.
kernel void leaves(const device Chunk* memory [[buffer(0)]],
                   device Words* digests [[buffer(1)]],
                   constant LeafRun& run [[buffer(2)]],
                   u32 index [[thread_position_in_grid]]) {
    if (u64(index) * LEAF_LEN >= run.len) return;
    digests[run.first_digest + index] = hash_leaf<SpecialisedRotate>(memory, run, index);
}
