//! Four lanes on AVX2.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::hint::black_box;

use super::kernel::{Job, Row, Simd};

/// The byte shuffles that rotate each word right by 16 and by 24 bits.
static SHUFFLES: [[u64; 4]; 2] = [rotation(16), rotation(24)];

const fn rotation(bits: u32) -> [u64; 4] {
    let low = 0x0706_0504_0302_0100_u64.rotate_right(bits);
    let high = low + 0x0808_0808_0808_0808;
    [low, high, low, high]
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2 {
    /// Hidden from the optimiser, which would trade one known shuffle for three.
    shuffles: &'static [[u64; 4]; 2],
}

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        let shuffles = black_box(&SHUFFLES);
        is_x86_feature_detected!("avx2").then_some(Self { shuffles })
    }

    #[inline(always)]
    fn transpose(self, [a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let (ab_even, ab_odd) = (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
            let (cd_even, cd_odd) = (_mm256_unpacklo_epi64(c, d), _mm256_unpackhi_epi64(c, d));
            [
                _mm256_permute2x128_si256::<0x20>(ab_even, cd_even),
                _mm256_permute2x128_si256::<0x20>(ab_odd, cd_odd),
                _mm256_permute2x128_si256::<0x31>(ab_even, cd_even),
                _mm256_permute2x128_si256::<0x31>(ab_odd, cd_odd),
            ]
        }
    }
}

impl Simd for Avx2 {
    type Words = __m256i;
    const LANES: usize = 4;

    fn run(self, job: impl Job) {
        #[target_feature(enable = "avx2")]
        fn enabled(simd: Avx2, job: impl Job) {
            job.run(simd);
        }
        // SAFETY: `self` proves AVX2.
        unsafe { enabled(self, job) }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        // SAFETY: every x86-64 processor has this hint, which ignores bad addresses.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }

    #[inline(always)]
    fn splat(self, word: u64) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_set1_epi64x(word.cast_signed()) }
    }

    #[inline(always)]
    fn add(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_add_epi64(a, b) }
    }

    #[inline(always)]
    fn xor(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_xor_si256(a, b) }
    }

    #[inline(always)]
    fn xor_rotate<const BITS: i32>(self, a: __m256i, b: __m256i) -> __m256i {
        let x = self.xor(a, b);
        let [by_16, by_24] = self.shuffles;
        // SAFETY: `self` proves AVX2, and a shuffle is 32 readable bytes.
        unsafe {
            match BITS {
                16 => _mm256_shuffle_epi8(x, _mm256_loadu_si256(by_16.as_ptr().cast())),
                24 => _mm256_shuffle_epi8(x, _mm256_loadu_si256(by_24.as_ptr().cast())),
                32 => _mm256_shuffle_epi32::<0b10_11_00_01>(x),
                _ => _mm256_or_si256(_mm256_srli_epi64::<63>(x), self.add(x, x)),
            }
        }
    }

    #[inline(always)]
    fn load<'a>(self, row: impl Fn(usize) -> &'a Row) -> [__m256i; 4] {
        let mut rows = [self.splat(0); 4];
        for (lane, words) in rows.iter_mut().enumerate() {
            // SAFETY: `self` proves AVX2, and a row is 32 readable bytes.
            *words = unsafe { _mm256_loadu_si256(row(lane).as_ptr().cast()) };
        }
        self.transpose(rows)
    }

    #[inline(always)]
    fn store(self, words: [__m256i; 4], rows: &mut [Row]) {
        for (row, words) in rows[..4].iter_mut().zip(self.transpose(words)) {
            // SAFETY: `self` proves AVX2, and a row is 32 writable bytes.
            unsafe { _mm256_storeu_si256(row.as_mut_ptr().cast(), words) }
        }
    }
}
