//! The generations of the Neural Engine.

use crate::Evidence;

/// Header subtype, the compiler's name for the target, and the chips that have it.
const GENERATIONS: [(u32, &str, &str); 9] = [
    (1, "h11", "A12"),
    (3, "h12", "A13"),
    (4, "h13", "A14, M1"),
    (5, "h14", "A15, M2"),
    (6, "h15", "A16, M3"),
    (7, "h16", "A17 Pro, M4"),
    (9, "h17", "A18, M5"),
    (10, "h18", "A19"),
    (11, "h18g/h19", "M6, A20 Pro"),
];

/// A generation of the Neural Engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chip {
    /// The CPU subtype in the file's header.
    pub(crate) subtype: u32,
}

impl Chip {
    /// The compiler's name for it, such as `h13`.
    pub fn target(self) -> Option<&'static str> {
        self.generation().map(|(_, target, _)| target)
    }

    /// The products that have it, such as `A14, M1`.
    pub(crate) fn products(self) -> Option<&'static str> {
        self.generation().map(|(.., products)| products)
    }

    /// Only files for H13 were at hand to check the layouts against.
    pub(crate) fn evidence(self) -> Evidence {
        if self.target() == Some("h13") {
            Evidence::Confirmed
        } else {
            Evidence::Reported
        }
    }

    fn generation(self) -> Option<(u32, &'static str, &'static str)> {
        GENERATIONS
            .into_iter()
            .find(|&(subtype, ..)| subtype == self.subtype)
    }
}
