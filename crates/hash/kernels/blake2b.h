// BLAKE2b-256 (RFC 7693) for GPUs, in the C++ that CUDA and Metal have in common.
//
// The file that includes this one defines:
//   u8, u32, u64               unsigned integers
//   INLINE                     a function that is always inlined
//   CONSTANT, GLOBAL, LOCAL    read-only tables, buffers, and a thread's own variables
//   low, high, join            the halves of a u64
//   funnel<N>(lo, hi)          the 32 bits from bit N of hi:lo, for N of 16, 24 and 31
//   funnel_by(lo, hi, n)       the same for any n below 32
//   opaque_copy, opaque_zero   a u64 and 0, which the compiler may be kept from seeing through
//   prefetch(address)          a hint that these bytes will soon be read

// A 32-byte message or digest.
struct alignas(16) Words {
    u64 w[4];
};

CONSTANT u64 IV[8] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
};

CONSTANT u8 SIGMA[12][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
    {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
    {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
    {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
    {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
    {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
    {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
    {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
    {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
};

// Each way to rotate offers xor_right<N>(a, b): a ^ b, rotated right by N bits.

// One formula for every amount, on 64-bit words.
struct GenericRotate {
    template <int N>
    INLINE u64 xor_right(u64 a, u64 b) { return (a ^ b) >> N | (a ^ b) << (64 - N); }
};

// On the 32-bit halves that a GPU really has: 32 is a swap, the rest are funnel shifts.
struct SpecialisedRotate {
    template <int N>
    INLINE u64 xor_right(u64 a, u64 b) {
        u32 lo = low(a ^ b), hi = high(a ^ b);
        if (N == 32) return join(hi, lo);
        if (N == 63) return join(funnel<31>(hi, lo), funnel<31>(lo, hi));
        return join(funnel<(N < 32 ? N : 16)>(lo, hi), funnel<(N < 32 ? N : 16)>(hi, lo));
    }
};

// One compression in progress: the working vector and the message block.
struct State {
    u64 v[16];
    u64 m[16];
};

enum { COLUMNS = 0, DIAGONALS = 1 };

// The function G on the columns or diagonals from FIRST to before END, with the message words of
// round r. Each step is taken in all of them before the next, so that neighbouring instructions
// do not wait for each other.
template <class Rotate, int FIRST = 0, int END = 4>
INLINE void mix(LOCAL State& state, int r, int slant) {
    LOCAL u64* v = state.v;
#pragma unroll
    for (int step = 0; step < 8; step++) {
#pragma unroll
        for (int i = FIRST; i < END; i++) {
            // Taken in the order of b, which the mix before this one finished last.
            int a = (i + 4 - slant) % 4;
            int b = 4 + i, c = 8 + (a + 2 * slant) % 4, d = 12 + (a + 3 * slant) % 4;
            if (step == 0 || step == 4) v[a] = v[a] + state.m[SIGMA[r][8 * slant + 2 * a + step / 4]] + v[b];
            if (step == 1) v[d] = Rotate::template xor_right<32>(v[d], v[a]);
            if (step == 5) v[d] = Rotate::template xor_right<16>(v[d], v[a]);
            if (step == 2 || step == 6) v[c] = v[c] + v[d];
            if (step == 3) v[b] = Rotate::template xor_right<24>(v[b], v[c]);
            if (step == 7) v[b] = Rotate::template xor_right<63>(v[b], v[c]);
        }
    }
}

template <class Rotate>
INLINE void mix_round(LOCAL State& state, int r) {
    mix<Rotate>(state, r, COLUMNS);
    mix<Rotate>(state, r, DIAGONALS);
}

// The twelve rounds as a loop, which reads SIGMA as it runs.
struct Looped {
    enum { HASHES = 1 };

    INLINE void rounds(LOCAL State* states) {
#pragma nounroll
        for (int r = 0; r < 12; r++) mix_round<GenericRotate>(states[0], r);
    }
};

// The twelve rounds unrolled, so that SIGMA and the zero words of the block fold away. The rounds
// of N states take turns, so that their instructions interleave.
template <class Rotate, int N>
struct Unrolled {
    enum { HASHES = N };

    INLINE void rounds(LOCAL State* states) {
#pragma unroll
        for (int k = 0; k < N; k++) {
            mix<Rotate, 0, 2>(states[k], 0, COLUMNS);
            // These two columns are constants, and compilers fold only the generic rotate.
            mix<GenericRotate, 2, 4>(states[k], 0, COLUMNS);
            mix<Rotate>(states[k], 0, DIAGONALS);
        }
#pragma unroll
        for (int r = 1; r < 12; r++) {
#pragma unroll
            for (int k = 0; k < N; k++) mix_round<Rotate>(states[k], r);
        }
    }
};

typedef Looped V1;
typedef Unrolled<GenericRotate, 1> V2;
typedef Unrolled<GenericRotate, 2> V3;
typedef Unrolled<SpecialisedRotate, 2> V4;

// The first word of the parameter block of a plain hash: digest size 32, no key, fanout 1, depth 1.
enum { PLAIN = 32 | 1 << 16 | 1 << 24 };

// Word i of the initial value of a plain hash.
INLINE u64 initial(int i) { return i == 0 ? IV[0] ^ PLAIN : IV[i]; }

// Sets up the second half of the working vector.
INLINE void start_block(LOCAL State& state, u64 bytes_so_far, bool last) {
#pragma unroll
    for (int i = 0; i < 8; i++) state.v[i + 8] = IV[i];
    state.v[12] ^= bytes_so_far;
    if (last) state.v[14] = ~state.v[14];
}

// Replaces each of Variant::HASHES messages with its digest.
template <class Variant>
INLINE void hash_messages(LOCAL Words* words) {
    State states[Variant::HASHES];
#pragma unroll
    for (int k = 0; k < Variant::HASHES; k++) {
#pragma unroll
        for (int i = 0; i < 16; i++) states[k].m[i] = i < 4 ? words[k].w[i & 3] : 0;
#pragma unroll
        for (int i = 0; i < 8; i++) states[k].v[i] = initial(i);
        start_block(states[k], 32, true);
    }
    Variant::rounds(states);
#pragma unroll
    for (int k = 0; k < Variant::HASHES; k++) {
#pragma unroll
        for (int i = 0; i < 4; i++) words[k].w[i] = initial(i) ^ states[k].v[i] ^ states[k].v[i + 8];
    }
}

// The most that a thread reads in one access.
struct alignas(16) Chunk {
    u32 w[4];
};

enum { CHUNK_LEN = 16, BLOCK_LEN = 128, BLOCK_CHUNKS = 8, LEAF_LEN = 16384 };

// As an operator on array elements, this would be compiled to an index, and the array to memory.
INLINE u32 choose(bool first, u32 a, u32 b) { return first ? a : b; }

// Reads a block of `len` bytes that starts `skew` bytes into `chunks`, and pads it with zeros.
//
// Each thread reads a cache line of its own, so narrow loads would cost more than the hashing.
// Whole chunks are read instead, but only those that hold a byte of the block, and are then
// shifted into place. Every index is a constant, which keeps the words in registers.
INLINE void load_block(LOCAL u64* m, const GLOBAL Chunk* chunks, u32 skew, u32 len) {
    u32 w[4 * (BLOCK_CHUNKS + 1)];
    u32 end = skew + len;
#pragma unroll
    for (u32 c = 0; c <= BLOCK_CHUNKS; c++) {
        Chunk chunk = {};
        if (c * CHUNK_LEN < end) chunk = chunks[c];
#pragma unroll
        for (u32 i = 0; i < 4; i++) w[4 * c + i] = chunk.w[i];
    }
    if (len < BLOCK_LEN && end % CHUNK_LEN != 0) {
#pragma unroll
        for (u32 i = 0; i < 4; i++) {
            int bits = 8 * int(end % CHUNK_LEN - 4 * i);
            u32 excess = bits >= 32 ? 0 : bits <= 0 ? ~0u : ~0u << bits;
#pragma unroll
            for (u32 c = 0; c <= BLOCK_CHUNKS; c++) w[4 * c + i] &= ~(excess & -u32(c == end / CHUNK_LEN));
        }
    }
    if (skew != 0) {
#pragma unroll
        for (u32 i = 0; i < 34; i++) w[i] = choose(skew & 8, w[i + 2], w[i]);
#pragma unroll
        for (u32 i = 0; i < 33; i++) w[i] = choose(skew & 4, w[i + 1], w[i]);
#pragma unroll
        for (u32 i = 0; i < 32; i++) w[i] = funnel_by(w[i], w[i + 1], 8 * (skew & 3));
    }
#pragma unroll
    for (u32 i = 0; i < 16; i++) m[i] = join(w[2 * i], w[2 * i + 1]);
}

// Gives each of some places the word from the next, and the last place the word from the first.
template <int... PLACES>
INLINE void cycle_words(LOCAL u64* m) {
    const int places[] = {PLACES...}, last = sizeof...(PLACES) - 1;
    u64 first = opaque_copy(m[places[0]]);
#pragma unroll
    for (int i = 0; i < last; i++) m[places[i]] = opaque_copy(m[places[i + 1]]);
    m[places[last]] = opaque_copy(first);
}

// Moves the word at SIGMA[r + 1][i] to SIGMA[r][i], for every i. The cycles of that permutation are
// spelt out because a compiler that must find an order moves every register twice.
INLINE void advance_words(LOCAL u64* m, int r) {
    if (r == 6) {
        cycle_words<0, 5, 11, 10, 9, 8, 2, 6, 15, 14, 12, 13, 1, 7>(m);
        cycle_words<3, 4>(m);
    }
    if (r == 8) {
        cycle_words<0, 1, 3, 6, 10, 13, 9, 4, 12, 15, 2, 11, 7, 14, 8, 5>(m);
    }
    if (r == 10) {
        cycle_words<0, 14, 5, 15, 3, 8, 1, 10>(m);
        cycle_words<2, 4, 9, 12, 11>(m);
        cycle_words<6, 13, 7>(m);
    }
}

// Rounds r and r + 1, both by the code of round r.
template <class Rotate>
INLINE void mix_two_rounds(LOCAL State& state, int r) {
#pragma nounroll
    for (u32 pass = 0; pass < 2; pass++) {
        mix_round<Rotate>(state, r);
        if (pass == opaque_zero()) advance_words(state.m, r);
    }
    // Putting the words back only renames registers.
    State advanced = state;
#pragma unroll
    for (int i = 0; i < 16; i++) state.m[SIGMA[r + 1][i]] = advanced.m[SIGMA[r][i]];
}

// The twelve rounds in the code of nine. Unrolled in full they take 40 KB, and a loop over blocks
// then waits for its instructions.
template <class Rotate>
INLINE void compact_rounds(LOCAL State& state) {
#pragma unroll
    for (int r = 0; r < 6; r++) mix_round<Rotate>(state, r);
    mix_two_rounds<Rotate>(state, 6);
    mix_two_rounds<Rotate>(state, 8);
    mix_two_rounds<Rotate>(state, 10);
}

// The first three words of a parameter block, and whether the node is the last of its level.
struct Node {
    u64 shape, offset, inner;
    bool is_last;
};

// The digest of `len` bytes, at least one, that start `start` bytes into `memory`.
template <class Rotate, class Length>
INLINE Words hash_bytes(const GLOBAL Chunk* memory, u64 start, Length len, Node node) {
    const GLOBAL Chunk* chunks = memory + start / CHUNK_LEN;
    u32 skew = start % CHUNK_LEN;
    u64 h[8] = {IV[0] ^ node.shape, IV[1] ^ node.offset, IV[2] ^ node.inner, IV[3], IV[4], IV[5], IV[6], IV[7]};
    for (Length done = 0; done < len; chunks += BLOCK_CHUNKS) {
        bool last = len - done <= BLOCK_LEN;
        u32 block_len = last ? u32(len - done) : u32(BLOCK_LEN);
        done += block_len;

        State state;
        // The usual case is compiled on its own, with nothing left to test.
        if (skew == 0 && block_len == BLOCK_LEN) load_block(state.m, chunks, 0, BLOCK_LEN);
        else load_block(state.m, chunks, skew, block_len);
        if (!last) prefetch(chunks + BLOCK_CHUNKS);

#pragma unroll
        for (int i = 0; i < 8; i++) state.v[i] = h[i];
        start_block(state, done, last);
        if (last && node.is_last) state.v[15] = ~state.v[15];
        compact_rounds<Rotate>(state);
#pragma unroll
        for (int i = 0; i < 8; i++) h[i] ^= state.v[i] ^ state.v[i + 8];
    }
    return Words{{h[0], h[1], h[2], h[3]}};
}

// The digest of a record of any length but zero.
template <class Rotate>
INLINE Words hash_record(const GLOBAL Chunk* memory, u64 start, u64 len) {
    return hash_bytes<Rotate>(memory, start, len, Node{PLAIN, 0, 0, false});
}

// Neighbouring leaves of one tree. src/gpu/driver.rs has the same layout.
struct LeafRun {
    // Where its bytes are in memory.
    u64 start, len;
    // The number of its first leaf in the tree.
    u64 first_leaf;
    // Where its digests go, among those of the launch.
    u32 first_digest;
    // Whether its last leaf is the tree's.
    u32 ends_tree;
};

// The digest of a run's leaf `index`.
template <class Rotate>
INLINE Words hash_leaf(const GLOBAL Chunk* memory, LeafRun run, u32 index) {
    // Digest size 32, fanout 0, depth 2 and the leaf length; then node depth 0 and inner size 32.
    const u64 shape = 32 | 2 << 24 | u64(LEAF_LEN) << 32, inner = 32 << 8;
    u64 skipped = u64(index) * LEAF_LEN, left = run.len - skipped;
    Node node = {shape, run.first_leaf + index, inner, run.ends_tree && left <= LEAF_LEN};
    return hash_bytes<Rotate>(memory, run.start + skipped, left < LEAF_LEN ? u32(left) : u32(LEAF_LEN), node);
}
