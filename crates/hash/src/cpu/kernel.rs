//! BLAKE2b (RFC 7693) with one message in each vector lane, written once for
//! every instruction set.
//!
//! Everything here is `#[inline(always)]` so that it is compiled inside
//! [`Simd::run`], with that function's target features.

/// The most messages that any instruction set hashes at once.
pub(crate) const MAX_LANES: usize = 16;
/// The bytes in a whole leaf of the fingerprint's tree.
pub(crate) const LEAF_LEN: usize = 16384;

/// The bytes that one compression takes in.
pub(crate) const BLOCK_LEN: usize = 128;
/// How far ahead of the block being hashed a record is fetched.
const PREFETCH_LEN: usize = 2 * BLOCK_LEN;

const IV: [u64; 8] = [
    0x6a09_e667_f3bc_c908,
    0xbb67_ae85_84ca_a73b,
    0x3c6e_f372_fe94_f82b,
    0xa54f_f53a_5f1d_36f1,
    0x510e_527f_ade6_82d1,
    0x9b05_688c_2b3e_6c1f,
    0x1f83_d9ab_fb41_bd6b,
    0x5be0_cd19_137e_2179,
];

const SIGMA: [[usize; 16]; 10] = [
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
    [14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3],
    [11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4],
    [7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8],
    [9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13],
    [2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9],
    [12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11],
    [13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10],
    [6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5],
    [10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0],
];

/// Word 0 of the parameter block of a plain hash: 32 bytes, fanout 1, depth 1.
const PLAIN: u64 = 32 | 1 << 16 | 1 << 24;
/// Word 0 for a leaf: 32 bytes, fanout 0, depth 2, and the leaf length.
const LEAF: u64 = 32 | 2 << 24 | (LEAF_LEN as u64) << 32;
/// Word 2 for a leaf: node depth 0, inner size 32.
const LEAF_INNER: u64 = 32 << 8;

/// Four little-endian words of one lane.
pub(super) type Row = [u8; 32];

/// An instruction set. Holding a value is the proof that the processor has it.
pub(super) trait Simd: Copy {
    /// A 64-bit word of each lane.
    type Words: Copy;
    const LANES: usize;
    /// Whether the twelve rounds are written out, or looped over.
    const UNROLLED: bool = true;

    /// Calls [`Job::run`] with this instruction set enabled.
    fn run(self, job: impl Job);
    /// Hints that a cache line will soon be read. The address need not be valid.
    fn prefetch(self, _address: *const u8) {}
    fn splat(self, word: u64) -> Self::Words;
    fn add(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn xor(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// `(a ^ b).rotate_right(BITS)`, where `BITS` is 16, 24, 32 or 63.
    fn xor_rotate<const BITS: i32>(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// Transposes `row(lane)` of every lane into four vectors.
    fn load<'a>(self, row: impl Fn(usize) -> &'a Row) -> [Self::Words; 4];
    /// The inverse of `load`, into the first `LANES` of `rows`.
    fn store(self, words: [Self::Words; 4], rows: &mut [Row]);
}

/// Work for one thread, on whichever instruction set it is given.
pub(super) trait Job {
    fn run<S: Simd>(self, simd: S);
}

/// Hashes 32-byte messages. The padding and the parameters are constants here,
/// which spares three message additions in four and a part of the first round.
pub(super) struct Short<'a> {
    pub messages: &'a [Row],
    pub digests: &'a mut [Row],
}

impl Job for Short<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let zero = simd.splat(0);
        let groups = self.messages.chunks_exact(S::LANES);
        let rest = groups.remainder();
        let (digests, rest_digests) = self.digests.split_at_mut(self.messages.len() - rest.len());
        for (messages, digests) in groups.zip(digests.chunks_exact_mut(S::LANES)) {
            let mut block = [zero; 16];
            block[..4].copy_from_slice(&simd.load(|lane| &messages[lane]));
            let mut state = initial_state(simd, PLAIN, zero, 0);
            compress(simd, &mut state, &block, 32, [simd.splat(!0), zero]);
            simd.store([state[0], state[1], state[2], state[3]], digests);
        }
        if !rest.is_empty() {
            simd.run(Records {
                data: rest.as_flattened(),
                len: 32,
                leaves: None,
                digests: rest_digests,
            });
        }
    }
}

/// Where a run of records lies among the leaves of a tree.
#[derive(Clone, Copy)]
pub(crate) struct Leaves {
    /// The node offset of the first record.
    pub first: u64,
    /// The node offset of the tree's last leaf, if that is known.
    pub last: Option<u64>,
}

/// Hashes records of `len` bytes (at least one), as plain messages or as leaves.
pub(super) struct Records<'a> {
    pub data: &'a [u8],
    pub len: usize,
    pub leaves: Option<Leaves>,
    pub digests: &'a mut [Row],
}

impl Job for Records<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (len, zero) = (self.len, simd.splat(0));
        let mut padded = [[0; BLOCK_LEN]; MAX_LANES];
        for (group, digests) in self.digests.chunks_mut(S::LANES).enumerate() {
            let first = group * S::LANES;
            // Spare lanes of the last group hash its last record again.
            let mut records = [&[][..]; MAX_LANES];
            for (lane, record) in records[..S::LANES].iter_mut().enumerate() {
                *record = &self.data[(first + lane.min(digests.len() - 1)) * len..][..len];
            }

            let (mut state, last_node) = match self.leaves {
                None => (initial_state(simd, PLAIN, zero, 0), zero),
                Some(leaves) => {
                    let offset = |lane| leaves.first + (first + lane) as u64;
                    let is_last = |lane| {
                        if leaves.last == Some(offset(lane)) {
                            !0
                        } else {
                            0
                        }
                    };
                    let state = initial_state(simd, LEAF, per_lane(simd, offset), LEAF_INNER);
                    (state, per_lane(simd, is_last))
                }
            };

            for start in (0..len).step_by(BLOCK_LEN) {
                let end = len.min(start + BLOCK_LEN);
                // Each lane is a stream of its own, which the hardware is slow to follow. After a
                // record's end comes the same lane's record in the next group.
                let ahead = start + PREFETCH_LEN;
                let ahead = if ahead < len {
                    ahead
                } else {
                    ahead + (S::LANES - 1) * len
                };
                for record in &records[..S::LANES] {
                    simd.prefetch(record.as_ptr().wrapping_add(ahead));
                    simd.prefetch(record.as_ptr().wrapping_add(ahead + 64));
                }
                let block = if end - start == BLOCK_LEN {
                    load_block(simd, |lane| &records[lane][start..start + BLOCK_LEN])
                } else {
                    for (padded, record) in padded.iter_mut().zip(&records[..S::LANES]) {
                        padded[..end - start].copy_from_slice(&record[start..]);
                    }
                    load_block(simd, |lane| &padded[lane])
                };
                let flags = if end == len {
                    [simd.splat(!0), last_node]
                } else {
                    [zero; 2]
                };
                compress(simd, &mut state, &block, end as u64, flags);
            }

            let mut rows = [[0; 32]; MAX_LANES];
            simd.store([state[0], state[1], state[2], state[3]], &mut rows);
            digests.copy_from_slice(&rows[..digests.len()]);
        }
    }
}

#[inline(always)]
fn per_lane<S: Simd>(simd: S, word: impl Fn(usize) -> u64) -> S::Words {
    let mut rows = [[0; 32]; MAX_LANES];
    for (lane, row) in rows[..S::LANES].iter_mut().enumerate() {
        row[..8].copy_from_slice(&word(lane).to_le_bytes());
    }
    simd.load(|lane| &rows[lane])[0]
}

#[inline(always)]
fn load_block<'a, S: Simd>(simd: S, block: impl Fn(usize) -> &'a [u8]) -> [S::Words; 16] {
    let mut words = [simd.splat(0); 16];
    for (i, quarter) in words.as_chunks_mut().0.iter_mut().enumerate() {
        *quarter = simd.load(|lane| &block(lane).as_chunks().0[i]);
    }
    words
}

/// The state for a parameter block that starts with the three words given.
#[inline(always)]
fn initial_state<S: Simd>(simd: S, shape: u64, offset: S::Words, inner: u64) -> [S::Words; 8] {
    [
        simd.splat(IV[0] ^ shape),
        simd.xor(simd.splat(IV[1]), offset),
        simd.splat(IV[2] ^ inner),
        simd.splat(IV[3]),
        simd.splat(IV[4]),
        simd.splat(IV[5]),
        simd.splat(IV[6]),
        simd.splat(IV[7]),
    ]
}

/// The function F. `flags` are those for the last block and the last node.
#[inline(always)]
fn compress<S: Simd>(
    simd: S,
    state: &mut [S::Words; 8],
    block: &[S::Words; 16],
    bytes_so_far: u64,
    flags: [S::Words; 2],
) {
    let mut v = [simd.splat(0); 16];
    for i in 0..8 {
        v[i] = state[i];
        v[i + 8] = simd.splat(IV[i]);
    }
    v[12] = simd.splat(IV[4] ^ bytes_so_far);
    v[14] = simd.xor(v[14], flags[0]);
    v[15] = simd.xor(v[15], flags[1]);

    macro_rules! rounds {
        ($($r:literal)*) => { $(round(simd, &mut v, block, &SIGMA[$r % 10]);)* };
    }
    if S::UNROLLED {
        rounds!(0 1 2 3 4 5 6 7 8 9 10 11);
    } else {
        for r in 0..12 {
            // The remainder changes no index, and spares each its bounds check.
            round(simd, &mut v, block, &SIGMA[r % 10].map(|i| i % 16));
        }
    }

    for i in 0..8 {
        state[i] = simd.xor(state[i], simd.xor(v[i], v[i + 8]));
    }
}

#[inline(always)]
fn round<S: Simd>(simd: S, v: &mut [S::Words; 16], m: &[S::Words; 16], s: &[usize; 16]) {
    const COLUMNS: Quads = [[0, 4, 8, 12], [1, 5, 9, 13], [2, 6, 10, 14], [3, 7, 11, 15]];
    const DIAGONALS: Quads = [[0, 5, 10, 15], [1, 6, 11, 12], [2, 7, 8, 13], [3, 4, 9, 14]];
    mix::<S, 32, 24>(simd, v, COLUMNS, [m[s[0]], m[s[2]], m[s[4]], m[s[6]]]);
    mix::<S, 16, 63>(simd, v, COLUMNS, [m[s[1]], m[s[3]], m[s[5]], m[s[7]]]);
    mix::<S, 32, 24>(simd, v, DIAGONALS, [m[s[8]], m[s[10]], m[s[12]], m[s[14]]]);
    mix::<S, 16, 63>(simd, v, DIAGONALS, [m[s[9]], m[s[11]], m[s[13]], m[s[15]]]);
}

/// Which words are `a`, `b`, `c` and `d` in each of four independent calls of G.
type Quads = [[usize; 4]; 4];

/// Half of the function G, four times over. Each step is taken in all four
/// before the next, so that neighbouring instructions never wait for each other.
#[inline(always)]
fn mix<S: Simd, const D: i32, const B: i32>(
    simd: S,
    v: &mut [S::Words; 16],
    quads: Quads,
    m: [S::Words; 4],
) {
    for i in 0..4 {
        let [a, b, _, _] = quads[i];
        v[a] = simd.add(simd.add(v[a], m[i]), v[b]);
    }
    for [a, _, _, d] in quads {
        v[d] = simd.xor_rotate::<D>(v[d], v[a]);
    }
    for [_, _, c, d] in quads {
        v[c] = simd.add(v[c], v[d]);
    }
    for [_, b, c, _] in quads {
        v[b] = simd.xor_rotate::<B>(v[b], v[c]);
    }
}
