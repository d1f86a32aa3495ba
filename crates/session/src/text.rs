//! Values as text, in messages and in JSON.

use std::fmt::{self, Display};

use halscope_tensor::DType;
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

/// A tensor's element: whole numbers in full, and the others to five significant digits.
#[derive(Clone, Copy)]
pub struct Float(pub f64);

impl Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.0;
        let rounded = format!("{value:.4e}").parse().unwrap_or(value);
        f.pad(&match value.abs() {
            size if size < 1e15 && value.fract() == 0.0 => value.to_string(),
            1e-4..1e6 => rounded.to_string(),
            _ => format!("{rounded:e}"),
        })
    }
}

/// An element with all its digits, since five may not tell two apart.
pub fn element_text(value: f64, dtype: DType) -> String {
    match dtype.part() {
        DType::F64 => format!("{value:?}"),
        dtype if dtype.is_float() => format!("{:?}", value as f32),
        _ => value.to_string(),
    }
}

/// `1+2i` or `1-2i`.
pub fn complex_text(real: &str, imaginary: &str) -> String {
    let sign = if imaginary.starts_with('-') { "" } else { "+" };
    format!("{real}{sign}{imaginary}i")
}

/// A share as a percentage. Only exactly none shows as `0%`, and only exactly all as `100%`.
pub fn percent(share: f64) -> String {
    match share {
        0.0 => "0%".to_owned(),
        1.0 => "100%".to_owned(),
        ..0.001 => "<0.1%".to_owned(),
        ..1.0 => format!("{:.1}%", (share * 100.0).min(99.9)),
        _ => format!("{:.1}%", (share * 100.0).max(100.1)),
    }
}

/// Serialises a field as it displays, for `#[serde(serialize_with = "as_text")]`.
pub(crate) fn as_text<S: Serializer>(
    value: &impl Display,
    serializer: S,
) -> Result<S::Ok, S::Error> {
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
    fn a_share_is_never_rounded_to_none_or_all() {
        let shown = [0.0, 1e-9, 0.103, 0.99999, 1.0, 1.00001, 2.5].map(percent);
        assert_eq!(
            shown,
            ["0%", "<0.1%", "10.3%", "99.9%", "100%", "100.1%", "250.0%"]
        );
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
