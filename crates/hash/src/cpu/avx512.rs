//! Eight lanes on AVX-512F.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::kernel::{Job, Row, Simd};

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx512f").then_some(Self(()))
    }

    /// Transposes the low halves as one 4x4 matrix and the high halves as
    /// another. The first holds the even rows and the second the odd ones.
    #[inline(always)]
    fn transpose_halves(self, [a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
        // SAFETY: `self` proves AVX-512F.
        unsafe {
            let (ab_even, ab_odd) = (_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b));
            let (cd_even, cd_odd) = (_mm512_unpacklo_epi64(c, d), _mm512_unpackhi_epi64(c, d));
            let front = _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13);
            let back = _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15);
            [
                _mm512_permutex2var_epi64(ab_even, front, cd_even),
                _mm512_permutex2var_epi64(ab_odd, front, cd_odd),
                _mm512_permutex2var_epi64(ab_even, back, cd_even),
                _mm512_permutex2var_epi64(ab_odd, back, cd_odd),
            ]
        }
    }
}

impl Simd for Avx512 {
    type Words = __m512i;
    const LANES: usize = 8;

    fn run(self, job: impl Job) {
        #[target_feature(enable = "avx512f")]
        fn enabled(simd: Avx512, job: impl Job) {
            job.run(simd);
        }
        // SAFETY: `self` proves AVX-512F.
        unsafe { enabled(self, job) }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        // SAFETY: every x86-64 processor has this hint, which ignores bad addresses.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }

    #[inline(always)]
    fn splat(self, word: u64) -> __m512i {
        // SAFETY: `self` proves AVX-512F.
        unsafe { _mm512_set1_epi64(word.cast_signed()) }
    }

    #[inline(always)]
    fn add(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512F.
        unsafe { _mm512_add_epi64(a, b) }
    }

    #[inline(always)]
    fn xor(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512F.
        unsafe { _mm512_xor_si512(a, b) }
    }

    #[inline(always)]
    fn xor_rotate<const BITS: i32>(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512F.
        unsafe { _mm512_ror_epi64::<BITS>(self.xor(a, b)) }
    }

    #[inline(always)]
    fn load<'a>(self, row: impl Fn(usize) -> &'a Row) -> [__m512i; 4] {
        let mut pairs = [self.splat(0); 4];
        for (i, pair) in pairs.iter_mut().enumerate() {
            // SAFETY: `self` proves AVX-512F, and a row is 32 readable bytes.
            *pair = unsafe {
                let even = _mm256_loadu_si256(row(2 * i).as_ptr().cast());
                let odd = _mm256_loadu_si256(row(2 * i + 1).as_ptr().cast());
                _mm512_inserti64x4::<1>(_mm512_castsi256_si512(even), odd)
            };
        }
        self.transpose_halves(pairs)
    }

    #[inline(always)]
    fn store(self, words: [__m512i; 4], rows: &mut [Row]) {
        let pairs = rows[..8].as_chunks_mut::<2>().0;
        for (pair, words) in pairs.iter_mut().zip(self.transpose_halves(words)) {
            // SAFETY: `self` proves AVX-512F, and two rows are 64 writable bytes.
            unsafe { _mm512_storeu_si512(pair.as_mut_ptr().cast(), words) }
        }
    }
}
