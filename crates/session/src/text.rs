//! Values as text, in messages and in JSON.

use std::fmt::{self, Display};

use serde::Serializer;

/// A number of bytes: `640 B`, `2.9 MiB`.
#[derive(Clone, Copy)]
pub struct Size(pub u64);

const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{} B", self.0);
        let mut value = self.0 as f64;
        for unit in UNITS {
            // From here up, one decimal would round to 1024.0.
            if value >= 1023.95 {
                value /= 1024.0;
                text = format!("{value:.1} {unit}");
            }
        }
        f.pad(&text)
    }
}

/// Serialises a field as it displays, for `#[serde(serialize_with = "as_text")]`.
pub fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_change_unit_before_they_round_up() {
        let shown = [0, 1023, 1024, (1 << 20) - 1, u64::MAX].map(|n| Size(n).to_string());
        assert_eq!(shown, ["0 B", "1023 B", "1.0 KiB", "1.0 MiB", "16.0 EiB"]);
    }
}
