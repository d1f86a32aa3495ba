//! Makes a CPU kernel's code independent of where the linker put things.
//!
//! When one kernel grows, the others' distances to constants and helper functions change, though
//! they do the same as before. Each such distance is replaced by the first bytes that it leads to,
//! which also makes a changed constant show. This matches patterns and is no disassembler: at
//! worst, a kernel that only moved looks changed.

use std::borrow::Cow;

use super::file::{Elf, PF_X};
use super::{AARCH64, X86_64};

pub(super) fn independent<'a>(elf: &Elf<'_>, address: u64, code: &'a [u8]) -> Cow<'a, [u8]> {
    let kernel = Placed { elf, address, code };
    match elf.machine {
        X86_64 => kernel.x86_64().into(),
        AARCH64 => kernel.aarch64().into(),
        _ => code.into(),
    }
}

struct Placed<'k> {
    elf: &'k Elf<'k>,
    address: u64,
    code: &'k [u8],
}

impl Placed<'_> {
    /// The four bytes at `target`, if that is code or data (as `is_code` says) outside the kernel.
    fn outside(&self, target: u64, is_code: bool) -> Option<[u8; 4]> {
        let segment = self.elf.segment_at(target)?;
        let is_inside = target.wrapping_sub(self.address) < self.code.len() as u64;
        if is_inside || (segment.flags & PF_X != 0) != is_code {
            return None;
        }
        Some(segment.bytes.array(target - segment.address).ok()?.value)
    }

    fn x86_64(&self) -> Vec<u8> {
        const CALL: u8 = 0xe8;
        const PADDING: u8 = 0xcc;
        let len = self
            .code
            .iter()
            .rposition(|&byte| byte != PADDING)
            .map_or(0, |last| last + 1);
        let mut code = self.code[..len].to_vec();
        let mut at = 0;
        while let Some(&[lead, a, b, c, d]) = code.get(at..at + 5) {
            let distance = i32::from_le_bytes([a, b, c, d]);
            let target = self
                .address
                .wrapping_add_signed(at as i64 + 5 + i64::from(distance));
            let replacement = match lead {
                CALL => self.outside(target, true),
                // An operand relative to the next instruction. Constants are aligned, so one
                // that is a byte short belongs to an instruction that ends with an immediate.
                _ if lead & 0xc7 == 0x05 => {
                    self.outside(target.wrapping_add(u64::from(target % 4 == 3)), false)
                }
                _ => None,
            };
            at += 1;
            if let Some(replacement) = replacement {
                code[at..at + 4].copy_from_slice(&replacement);
                at += 4;
            }
        }
        code
    }

    fn aarch64(&self) -> Vec<u8> {
        const LOW_12_BITS: u32 = 0xfff << 10;
        let mut code = Vec::with_capacity(self.code.len());
        // The page that `adrp` has left in each register, until its low bits are added.
        let mut pages = [None; 32];
        for (index, bytes) in (0_u64..).zip(self.code.as_chunks().0) {
            let (word, here) = (
                u32::from_le_bytes(*bytes),
                self.address.wrapping_add(4 * index),
            );
            let (destination, base) = ((word & 31) as usize, (word >> 5 & 31) as usize);
            let distance = i64::from((word << 8) as i32 >> 13 << 2) | i64::from(word >> 29 & 3);
            let low = u64::from((word & LOW_12_BITS) >> 10);
            let (kept, content) = if word & 0x9f00_0000 == 0x9000_0000 {
                pages[destination] = Some((here & !0xfff).wrapping_add_signed(distance << 12));
                (word & 0x9f00_001f, None)
            } else if word & 0x9f00_0000 == 0x1000_0000 {
                (
                    word & 0x9f00_001f,
                    self.outside(here.wrapping_add_signed(distance), false),
                )
            } else if word & 0xfc00_0000 == 0x9400_0000 {
                let target = here.wrapping_add_signed(i64::from((word << 6) as i32 >> 4));
                (word & 0xfc00_0000, self.outside(target, true))
            } else if let Some(scale) = low_bits_scale(word)
                && let Some(page) = pages[base].take()
            {
                (
                    word & !LOW_12_BITS,
                    self.outside(page.wrapping_add(low << scale), false),
                )
            } else {
                (word, None)
            };
            code.extend(
                kept.to_le_bytes()
                    .into_iter()
                    .chain(content.into_iter().flatten()),
            );
        }
        code
    }
}

/// The shift of the 12-bit immediate of an AArch64 `add`, or of a load with an unsigned offset.
fn low_bits_scale(word: u32) -> Option<u32> {
    match word {
        _ if word & 0xffc0_0000 == 0x9100_0000 => Some(0),
        _ if word & 0xffc0_0000 == 0x3dc0_0000 => Some(4),
        _ if word & 0x3bc0_0000 == 0x3940_0000 => Some(word >> 30),
        _ => None,
    }
}
