//! Two vectors worked on side by side, as one of twice the lanes.
//!
//! BLAKE2b has four independent chains of operations. Zen 5 has four vector pipes in which every
//! operation takes two cycles, so it needs eight chains to be busy.

use std::arch::x86_64::__cpuid;
use std::sync::LazyLock;

use super::kernel::{Job, Row, Simd};

/// Whether this processor is faster with pairs: AMD's family 0x1a, Zen 5, or a later one.
pub(super) fn pays() -> bool {
    // A virtual machine takes microseconds to answer, so it is asked once.
    static PAYS: LazyLock<bool> = LazyLock::new(|| {
        let (vendor, signature) = (__cpuid(0).ebx, __cpuid(1).eax);
        let family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
        vendor.to_le_bytes() == *b"Auth" && family >= 0x1a
    });
    *PAYS
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pair<S>(pub(super) S);

impl<S: Simd> Simd for Pair<S> {
    type Words = [S::Words; 2];
    const LANES: usize = 2 * S::LANES;
    /// Unrolled, the compiler would finish one vector before it started the other.
    const UNROLLED: bool = false;

    fn run(self, job: impl Job) {
        struct Paired<J>(J);
        impl<J: Job> Job for Paired<J> {
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) {
                self.0.run(Pair(simd));
            }
        }
        self.0.run(Paired(job));
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        self.0.prefetch(address);
    }

    #[inline(always)]
    fn splat(self, word: u64) -> Self::Words {
        [self.0.splat(word); 2]
    }

    #[inline(always)]
    fn add(self, a: Self::Words, b: Self::Words) -> Self::Words {
        [self.0.add(a[0], b[0]), self.0.add(a[1], b[1])]
    }

    #[inline(always)]
    fn xor(self, a: Self::Words, b: Self::Words) -> Self::Words {
        [self.0.xor(a[0], b[0]), self.0.xor(a[1], b[1])]
    }

    #[inline(always)]
    fn xor_rotate<const BITS: i32>(self, a: Self::Words, b: Self::Words) -> Self::Words {
        [
            self.0.xor_rotate::<BITS>(a[0], b[0]),
            self.0.xor_rotate::<BITS>(a[1], b[1]),
        ]
    }

    #[inline(always)]
    fn load<'a>(self, row: impl Fn(usize) -> &'a Row) -> [Self::Words; 4] {
        let (a, b) = (self.0.load(&row), self.0.load(|lane| row(S::LANES + lane)));
        [[a[0], b[0]], [a[1], b[1]], [a[2], b[2]], [a[3], b[3]]]
    }

    #[inline(always)]
    fn store(self, [a, b, c, d]: [Self::Words; 4], rows: &mut [Row]) {
        self.0.store([a[0], b[0], c[0], d[0]], rows);
        self.0
            .store([a[1], b[1], c[1], d[1]], &mut rows[S::LANES..]);
    }
}

#[cfg(test)]
mod tests {
    use super::super::kernel::{LEAF_LEN, Leaves, Records, Short};
    use super::super::portable::Portable;
    use super::super::{avx2::Avx2, avx512::Avx512};
    use super::*;

    /// The digests of short messages, records and leaves, for counts around each width.
    fn digests(simd: impl Simd) -> Vec<Row> {
        let mut data = vec![0; 33 * LEAF_LEN];
        crate::fill(1, &mut data);
        let mut all = Vec::new();
        for count in [1, 7, 8, 9, 15, 16, 17, 33] {
            let digests = &mut vec![[0; 32]; count][..];
            let messages = &data.as_chunks().0[..count];
            simd.run(Short { messages, digests });
            all.extend_from_slice(digests);
            let (first, last) = (5, Some(4 + count as u64));
            for (len, leaves) in [(129, None), (LEAF_LEN, Some(Leaves { first, last }))] {
                simd.run(Records {
                    data: &data[..count * len],
                    len,
                    leaves,
                    digests,
                });
                all.extend_from_slice(digests);
            }
        }
        all
    }

    /// The tests of the back ends see only the form that this processor is given.
    fn assert_agrees_with_one_lane(simd: impl Simd) {
        let expected = digests(Portable);
        assert!(digests(simd) == expected, "single vectors differ");
        assert!(digests(Pair(simd)) == expected, "pairs differ");
    }

    #[test]
    fn a_pair_of_scalars_agrees_with_one_lane() {
        assert_agrees_with_one_lane(Portable);
    }

    mod with_avx2 {
        use super::*;

        #[test]
        #[ignore = "needs a CPU with AVX2"]
        fn pairs_and_single_vectors_agree_with_one_lane() {
            assert_agrees_with_one_lane(Avx2::detect().expect("this CPU has no AVX2"));
        }
    }

    mod with_avx512 {
        use super::*;

        #[test]
        #[ignore = "needs a CPU with AVX-512"]
        fn pairs_and_single_vectors_agree_with_one_lane() {
            assert_agrees_with_one_lane(Avx512::detect().expect("this CPU has no AVX-512"));
        }
    }
}
