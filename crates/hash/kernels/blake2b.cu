// The CUDA kernels. scripts/ptx.sh compiles them to blake2b.ptx with plain clang, so they
// use its built-ins and no CUDA header.

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

#define INLINE static inline __attribute__((device, always_inline))
#define KERNEL extern "C" __attribute__((global, launch_bounds(1024))) void
#define CONSTANT static constexpr __attribute__((constant))
#define GLOBAL
#define LOCAL

// As shifts, these would be merged into their neighbours; as moves they cost nothing.
INLINE u32 low(u64 x) {
    u32 lo;
    asm("mov.b64 {%0, _}, %1;" : "=r"(lo) : "l"(x));
    return lo;
}

INLINE u32 high(u64 x) {
    u32 hi;
    asm("mov.b64 {_, %0}, %1;" : "=r"(hi) : "l"(x));
    return hi;
}

INLINE u64 join(u32 lo, u32 hi) {
    u64 x;
    asm("mov.b64 %0, {%1, %2};" : "=l"(x) : "r"(lo), "r"(hi));
    return x;
}

template <int N>
INLINE u32 funnel(u32 lo, u32 hi) {
    if (N % 8 == 0) return __nvvm_prmt(lo, hi, 0x3210 + 0x1111 * (N / 8));
    u32 x;
    asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(x) : "r"(lo), "r"(hi), "n"(N));
    return x;
}

#include "blake2b.h"

// Xors, shifts and carries all queue for the integer pipe, while the multiply-add pipe idles.
// So the rotates by 16 and 24 move there: a dot product with a unit vector picks the top bytes
// of one half, and a multiply-add puts the other half above them.
struct MultiplyRotate {
    template <int N>
    INLINE u32 half(u32 lo, u32 hi) {
        u32 top, x;
        if (N == 16) asm("dp2a.lo.u32.u32 %0, %1, 0x0100, 0;" : "=r"(top) : "r"(lo));
        else asm("dp4a.u32.u32 %0, %1, 0x01000000, 0;" : "=r"(top) : "r"(lo));
        asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(x) : "r"(hi), "n"(N == 16 ? 1 << 16 : 1 << 8), "r"(top));
        return x;
    }

    template <int N>
    INLINE u64 right(u64 x) {
        if (N != 16 && N != 24) return SpecialisedRotate::right<N>(x);
        return join(half<N>(low(x), high(x)), half<N>(high(x), low(x)));
    }
};

typedef Unrolled<MultiplyRotate, 1> V5;

constexpr u32 WARP = 32;

// Half a message or digest: the most that a thread moves in one access.
struct alignas(16) Half {
    u64 a, b;
};

INLINE u32 thread_index() {
    return __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
           __nvvm_read_ptx_sreg_tid_x();
}

INLINE u64 from_neighbour(u64 x) {
    return join(__nvvm_shfl_sync_bfly_i32(~0u, low(x), 1, WARP - 1),
                __nvvm_shfl_sync_bfly_i32(~0u, high(x), 1, WARP - 1));
}

// Swaps an even lane's second half with its odd neighbour's first. That turns two coalesced
// loads into whole messages, and whole digests into two coalesced stores.
INLINE void exchange(Words& words, bool odd) {
#pragma unroll
    for (int i = 0; i < 2; i++) {
        u64 first = words.w[i], second = words.w[i + 2];
        u64 taken = from_neighbour(odd ? first : second);
        words.w[i] = odd ? taken : first;
        words.w[i + 2] = odd ? second : taken;
    }
}

// Each warp takes Variant::HASHES runs of 32 messages. With `coalesce`, every access of a warp
// is 512 contiguous bytes, which host memory needs: PCIe has no cache to merge partial lines.
template <class Variant>
INLINE void hash(const Half* messages, Half* digests, u32 count, bool coalesce) {
    u32 lane = thread_index() % WARP;
    u32 first = 2 * Variant::HASHES * (thread_index() - lane) + (coalesce ? lane : 2 * lane);
    u32 stride = coalesce ? WARP : 1;

    Words words[Variant::HASHES];
#pragma unroll
    for (int k = 0; k < Variant::HASHES; k++) {
#pragma unroll
        for (int h = 0; h < 2; h++) {
            u32 at = first + 2 * WARP * k + stride * h;
            Half half = at < 2 * count ? messages[at] : Half{};
            words[k].w[2 * h] = half.a;
            words[k].w[2 * h + 1] = half.b;
        }
        if (coalesce) exchange(words[k], lane & 1);
    }

    hash_messages<Variant>(words);

#pragma unroll
    for (int k = 0; k < Variant::HASHES; k++) {
        if (coalesce) exchange(words[k], lane & 1);
#pragma unroll
        for (int h = 0; h < 2; h++) {
            u32 at = first + 2 * WARP * k + stride * h;
            if (at < 2 * count) digests[at] = Half{words[k].w[2 * h], words[k].w[2 * h + 1]};
        }
    }
}

#define VARIANT(name, Variant)                                                    \
    KERNEL name(const Half* __restrict messages, Half* __restrict digests,        \
                u64 count, u64 coalesce) {                                        \
        hash<Variant>(messages, digests, count, coalesce);                        \
    }

VARIANT(v1, V1)
VARIANT(v2, V2)
VARIANT(v3, V3)
VARIANT(v4, V4)
VARIANT(v5, V5)

KERNEL records(const u8* __restrict data, Words* __restrict digests, u64 count, u64 len) {
    u32 i = thread_index();
    if (i < count) digests[i] = hash_record(data + i * len, len);
}
