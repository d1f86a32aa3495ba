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

/// A count with its thousands marked: `2,002`.
#[derive(Clone, Copy)]
pub struct Count(pub u64);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.0.to_string();
        for at in (1..text.len().saturating_sub(2)).rev().step_by(3) {
            text.insert(at, ',');
        }
        f.pad(&text)
    }
}

/// A count and its noun: `1 kernel`, `2,002 dispatches`, `3 copies`.
pub fn plural(count: impl TryInto<u64>, noun: &str) -> String {
    let count = Count(count.try_into().unwrap_or(u64::MAX));
    match noun.as_bytes() {
        _ if count.0 == 1 => format!("1 {noun}"),
        [.., b's' | b'x'] | [.., b'c' | b's', b'h'] => format!("{count} {noun}es"),
        [.., before, b'y'] if !b"aeou".contains(before) => {
            format!("{count} {}ies", &noun[..noun.len() - 1])
        }
        _ => format!("{count} {noun}s"),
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

    #[test]
    fn nouns_agree_with_their_counts() {
        assert_eq!(plural(1, "copy"), "1 copy");
        assert_eq!(plural(0, "copy"), "0 copies");
        assert_eq!(plural(2002, "dispatch"), "2,002 dispatches");
        assert_eq!(plural(999, "step"), "999 steps");
        assert_eq!(plural(10_000_000, "step"), "10,000,000 steps");
    }
}
