//! Two lanes on NEON, alone or with the `XAR` instruction of the SHA-3 extension.

#![allow(unsafe_code)]

use std::arch::aarch64::*;
use std::arch::is_aarch64_feature_detected;

use super::kernel::{Job, Row, Simd};

/// With `SHA3`, which Apple silicon has, an xor and a rotate are one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Neon<const SHA3: bool>(());

impl<const SHA3: bool> Neon<SHA3> {
    pub(super) fn detect() -> Option<Self> {
        let has_sha3 = is_aarch64_feature_detected!("sha3");
        (is_aarch64_feature_detected!("neon") && (has_sha3 || !SHA3)).then_some(Self(()))
    }

    /// Rotates each word right by whole bytes, in one table look-up.
    #[inline(always)]
    fn rotate_bytes(self, words: uint64x2_t, bytes: u32) -> uint64x2_t {
        let low = 0x0706_0504_0302_0100_u64.rotate_right(8 * bytes);
        // SAFETY: `self` proves NEON.
        unsafe {
            let order = vcombine_u8(vcreate_u8(low), vcreate_u8(low + 0x0808_0808_0808_0808));
            vreinterpretq_u64_u8(vqtbl1q_u8(vreinterpretq_u8_u64(words), order))
        }
    }
}

/// The intrinsic is inlined only into a function that itself enables SHA-3.
#[inline]
#[target_feature(enable = "neon,sha3")]
fn xar<const BITS: i32>(a: uint64x2_t, b: uint64x2_t) -> uint64x2_t {
    vxarq_u64::<BITS>(a, b)
}

impl<const SHA3: bool> Simd for Neon<SHA3> {
    type Words = uint64x2_t;
    const LANES: usize = 2;

    fn run(self, job: impl Job) {
        #[target_feature(enable = "neon,sha3")]
        fn with_sha3(simd: impl Simd, job: impl Job) {
            job.run(simd);
        }
        if SHA3 {
            // SAFETY: `self` proves NEON and, here, SHA-3.
            unsafe { with_sha3(self, job) }
        } else {
            job.run(self);
        }
    }

    #[inline(always)]
    fn splat(self, word: u64) -> uint64x2_t {
        // SAFETY: `self` proves NEON.
        unsafe { vdupq_n_u64(word) }
    }

    #[inline(always)]
    fn add(self, a: uint64x2_t, b: uint64x2_t) -> uint64x2_t {
        // SAFETY: `self` proves NEON.
        unsafe { vaddq_u64(a, b) }
    }

    #[inline(always)]
    fn xor(self, a: uint64x2_t, b: uint64x2_t) -> uint64x2_t {
        // SAFETY: `self` proves NEON.
        unsafe { veorq_u64(a, b) }
    }

    #[inline(always)]
    fn xor_rotate<const BITS: i32>(self, a: uint64x2_t, b: uint64x2_t) -> uint64x2_t {
        if SHA3 {
            // SAFETY: `self` proves NEON and, here, SHA-3.
            return unsafe { xar::<BITS>(a, b) };
        }
        let x = self.xor(a, b);
        match BITS {
            // SAFETY: `self` proves NEON.
            63 => unsafe { vsraq_n_u64::<63>(self.add(x, x), x) },
            _ => self.rotate_bytes(x, BITS as u32 / 8),
        }
    }

    #[inline(always)]
    fn load<'a>(self, row: impl Fn(usize) -> &'a Row) -> [uint64x2_t; 4] {
        // SAFETY: `self` proves NEON, and a row is 32 readable bytes.
        unsafe {
            let (a, b) = (vld1q_u8_x2(row(0).as_ptr()), vld1q_u8_x2(row(1).as_ptr()));
            let (a01, a23) = (vreinterpretq_u64_u8(a.0), vreinterpretq_u64_u8(a.1));
            let (b01, b23) = (vreinterpretq_u64_u8(b.0), vreinterpretq_u64_u8(b.1));
            [
                vzip1q_u64(a01, b01),
                vzip2q_u64(a01, b01),
                vzip1q_u64(a23, b23),
                vzip2q_u64(a23, b23),
            ]
        }
    }

    #[inline(always)]
    fn store(self, [w0, w1, w2, w3]: [uint64x2_t; 4], rows: &mut [Row]) {
        // SAFETY: `self` proves NEON, and two rows are 64 writable bytes.
        unsafe {
            let bytes = uint8x16x4_t(
                vreinterpretq_u8_u64(vzip1q_u64(w0, w1)),
                vreinterpretq_u8_u64(vzip1q_u64(w2, w3)),
                vreinterpretq_u8_u64(vzip2q_u64(w0, w1)),
                vreinterpretq_u8_u64(vzip2q_u64(w2, w3)),
            );
            vst1q_u8_x4(rows[..2].as_mut_ptr().cast(), bytes);
        }
    }
}
