// BLAKE2b-256 (RFC 7693) for GPUs, in the C++ that CUDA and Metal have in common.
//
// The file that includes this one defines:
//   u8, u32, u64               unsigned integers
//   INLINE                     a function that is always inlined
//   CONSTANT, GLOBAL, LOCAL    read-only tables, buffers, and a thread's own variables
//   low, high, join            the halves of a u64
//   funnel<N>(lo, hi)          the 32 bits from bit N of hi:lo, for N of 16, 24 and 31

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

// One formula for every amount, on 64-bit words.
struct GenericRotate {
    template <int N>
    INLINE u64 right(u64 x) { return x >> N | x << (64 - N); }
};

// On the 32-bit halves that a GPU really has: 32 is a swap, the rest are funnel shifts.
struct SpecialisedRotate {
    template <int N>
    INLINE u64 right(u64 x) {
        u32 lo = low(x), hi = high(x);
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

// The function G, on each of HASHES states in turn so that their instructions interleave.
template <class Rotate, int HASHES>
INLINE void mix(LOCAL State* states, int a, int b, int c, int d, int x, int y) {
#pragma unroll
    for (int i = 0; i < HASHES; i++) {
        LOCAL u64* v = states[i].v;
        v[a] = v[a] + states[i].m[x] + v[b];
        v[d] = Rotate::template right<32>(v[d] ^ v[a]);
        v[c] = v[c] + v[d];
        v[b] = Rotate::template right<24>(v[b] ^ v[c]);
        v[a] = v[a] + states[i].m[y] + v[b];
        v[d] = Rotate::template right<16>(v[d] ^ v[a]);
        v[c] = v[c] + v[d];
        v[b] = Rotate::template right<63>(v[b] ^ v[c]);
    }
}

template <class Rotate, int HASHES>
INLINE void mix_columns(LOCAL State* states, int r) {
    mix<Rotate, HASHES>(states, 0, 4, 8, 12, SIGMA[r][0], SIGMA[r][1]);
    mix<Rotate, HASHES>(states, 1, 5, 9, 13, SIGMA[r][2], SIGMA[r][3]);
    mix<Rotate, HASHES>(states, 2, 6, 10, 14, SIGMA[r][4], SIGMA[r][5]);
    mix<Rotate, HASHES>(states, 3, 7, 11, 15, SIGMA[r][6], SIGMA[r][7]);
}

template <class Rotate, int HASHES>
INLINE void mix_diagonals(LOCAL State* states, int r) {
    mix<Rotate, HASHES>(states, 0, 5, 10, 15, SIGMA[r][8], SIGMA[r][9]);
    mix<Rotate, HASHES>(states, 1, 6, 11, 12, SIGMA[r][10], SIGMA[r][11]);
    mix<Rotate, HASHES>(states, 2, 7, 8, 13, SIGMA[r][12], SIGMA[r][13]);
    mix<Rotate, HASHES>(states, 3, 4, 9, 14, SIGMA[r][14], SIGMA[r][15]);
}

// The twelve rounds as a loop, which reads SIGMA as it runs.
struct Looped {
    enum { HASHES = 1 };

    INLINE void rounds(LOCAL State* states) {
#pragma nounroll
        for (int r = 0; r < 12; r++) {
            mix_columns<GenericRotate, 1>(states, r);
            mix_diagonals<GenericRotate, 1>(states, r);
        }
    }
};

// The twelve rounds unrolled, so that SIGMA and the zero words of the block fold away.
template <class Rotate, int N>
struct Unrolled {
    enum { HASHES = N };

    INLINE void rounds(LOCAL State* states) {
        // Two of the first columns are constants, and compilers fold only the generic rotate.
        mix_columns<GenericRotate, N>(states, 0);
        mix_diagonals<Rotate, N>(states, 0);
#pragma unroll
        for (int r = 1; r < 12; r++) {
            mix_columns<Rotate, N>(states, r);
            mix_diagonals<Rotate, N>(states, r);
        }
    }
};

typedef Looped V1;
typedef Unrolled<GenericRotate, 1> V2;
typedef Unrolled<GenericRotate, 2> V3;
typedef Unrolled<SpecialisedRotate, 2> V4;

// Word i of the initial hash value, for a 32-byte digest with no key.
INLINE u64 initial(int i) { return i == 0 ? IV[0] ^ 0x01010020 : IV[i]; }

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

// The little-endian word at `offset` of a record, padded with zeros.
INLINE u64 record_word(const GLOBAL u8* record, u64 len, u64 offset) {
    // Buffers are aligned, so records of whole words are too.
    if (len % 8 == 0) return offset < len ? *(const GLOBAL u64*)(record + offset) : 0;
    u64 word = 0;
    for (int i = 0; i < 8 && offset + i < len; i++) word |= u64(record[offset + i]) << 8 * i;
    return word;
}

// The digest of a record of any length but zero.
INLINE Words hash_record(const GLOBAL u8* record, u64 len) {
    u64 h[8];
#pragma unroll
    for (int i = 0; i < 8; i++) h[i] = initial(i);
    for (u64 offset = 0; offset < len; offset += 128) {
        State state;
#pragma nounroll
        for (int i = 0; i < 16; i++) state.m[i] = record_word(record, len, offset + 8 * i);
#pragma unroll
        for (int i = 0; i < 8; i++) state.v[i] = h[i];
        bool last = len - offset <= 128;
        start_block(state, last ? len : offset + 128, last);
        Looped::rounds(&state);
#pragma unroll
        for (int i = 0; i < 8; i++) h[i] ^= state.v[i] ^ state.v[i + 8];
    }
    return Words{{h[0], h[1], h[2], h[3]}};
}
