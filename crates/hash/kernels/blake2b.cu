// The CUDA kernels. scripts/ptx.sh compiles them to blake2b.ptx with plain clang, so they
// use its built-ins and no CUDA header.

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

#define INLINE static inline __attribute__((device, always_inline))
#define KERNEL(max_width) extern "C" __attribute__((global, launch_bounds(max_width))) void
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

INLINE u32 funnel_by(u32 lo, u32 hi, u32 n) {
    u32 x;
    asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(x) : "r"(lo), "r"(hi), "r"(n));
    return x;
}

// Not const, since the host could change them.
__attribute__((constant)) u32 zero = 0, one = 1;

INLINE u32 opaque_zero() { return zero; }

INLINE u64 opaque_copy(u64 x) {
    u32 lo, hi;
    asm volatile("mul.lo.u32 %0, %1, %2;" : "=r"(lo) : "r"(low(x)), "r"(one));
    asm volatile("mul.lo.u32 %0, %1, %2;" : "=r"(hi) : "r"(high(x)), "r"(one));
    return join(lo, hi);
}

INLINE void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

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

    // The assembler would merge a plain xor into the next one, which saves no instruction and reads
    // one more register. With both pipes busy, register reads are scarce.
    INLINE u32 unmerged_xor(u32 a, u32 b) {
        u32 x;
        asm("lop3.b32 %0, %1, %2, 0, 0x3c;" : "=r"(x) : "r"(a), "r"(b));
        return x;
    }

    template <int N>
    INLINE u64 xor_right(u64 a, u64 b) {
        if (N == 32) return join(unmerged_xor(high(a), high(b)), unmerged_xor(low(a), low(b)));
        if (N == 63) return SpecialisedRotate::xor_right<N>(a, b);
        u32 lo = low(a ^ b), hi = high(a ^ b);
        return join(half<N>(lo, hi), half<N>(hi, lo));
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

// With these two, every access of a warp is 512 contiguous bytes, which host memory needs: PCIe
// has no cache to merge partial lines. `i` is where the thread's message would be without them.
INLINE Words load_coalesced(const Words* messages, u32 i, u32 count) {
    u32 lane = i % WARP, at = 2 * i - lane;
    Half first = at < 2 * count ? ((const Half*)messages)[at] : Half{};
    Half second = at + WARP < 2 * count ? ((const Half*)messages)[at + WARP] : Half{};
    Words words = {{first.a, first.b, second.a, second.b}};
    exchange(words, lane & 1);
    return words;
}

INLINE void store_coalesced(Words* digests, u32 i, u32 count, Words words) {
    u32 lane = i % WARP, at = 2 * i - lane;
    exchange(words, lane & 1);
    if (at < 2 * count) ((Half*)digests)[at] = Half{words.w[0], words.w[1]};
    if (at + WARP < 2 * count) ((Half*)digests)[at + WARP] = Half{words.w[2], words.w[3]};
}

// Each warp takes Variant::HASHES runs of 32 messages.
template <class Variant>
INLINE void hash(const Words* messages, Words* digests, u32 count, u32 coalesce) {
    u32 lane = thread_index() % WARP;
    u32 first = Variant::HASHES * (thread_index() - lane) + lane;

    Words words[Variant::HASHES];
#pragma unroll
    for (int k = 0; k < Variant::HASHES; k++) {
        u32 i = first + WARP * k;
        words[k] = coalesce ? load_coalesced(messages, i, count) : messages[i < count ? i : count - 1];
    }

    hash_messages<Variant>(words);

#pragma unroll
    for (int k = 0; k < Variant::HASHES; k++) {
        u32 i = first + WARP * k;
        if (coalesce) store_coalesced(digests, i, count, words[k]);
        else if (i < count) digests[i] = words[k];
    }
}

#define VARIANT(name, Variant)                                                      \
    KERNEL(1024) name(const Words* __restrict messages, Words* __restrict digests,  \
                      u64 count, u64 coalesce) {                                    \
        hash<Variant>(messages, digests, count, coalesce);                          \
    }

VARIANT(v1, V1)
VARIANT(v2, V2)
VARIANT(v3, V3)
VARIANT(v4, V4)
VARIANT(v5, V5)

// The kernels below keep a whole block in registers, so their groups are small.
constexpr u32 BLOCK_KERNEL_WIDTH = 128;

// The chunk of global memory that holds an address.
INLINE const Chunk* chunk_at(u64 address) {
    return (const Chunk*)(const __attribute__((address_space(1))) Chunk*)(address - address % CHUNK_LEN);
}

KERNEL(BLOCK_KERNEL_WIDTH) records(u64 address, Words* __restrict digests, u64 count, u64 len) {
    u32 i = thread_index();
    if (i < count) digests[i] = hash_record<MultiplyRotate>(chunk_at(address), address % CHUNK_LEN + i * len, len);
}

// A thread takes a leaf, and finds its run by bisection.
KERNEL(BLOCK_KERNEL_WIDTH) leaves(const LeafRun* __restrict runs, Words* __restrict digests, u64 count,
                                  u64 run_count) {
    u32 i = thread_index();
    if (i >= count) return;
    u32 first = 0;
    for (u32 end = run_count; end - first > 1;) {
        u32 middle = (first + end) / 2;
        if (runs[middle].first_digest <= i) first = middle;
        else end = middle;
    }
    LeafRun run = runs[first];
    const Chunk* memory = chunk_at(run.start);
    run.start %= CHUNK_LEN;
    digests[i] = hash_leaf<MultiplyRotate>(memory, run, i - run.first_digest);
}
