//! Numbers and names as people read and type them.

use std::fmt::{self, Display, Write};

/// Text from a file, escaped so that it can neither drive the terminal nor break the line.
pub(crate) struct Safe<T>(pub T);

impl<T: Display> Display for Safe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.width().is_some() {
            return f.pad(&Safe(&self.0 as &dyn Display).to_string());
        }
        write!(Escaper(f), "{}", self.0)
    }
}

struct Escaper<W>(W);

impl<W: Write> Write for Escaper<W> {
    fn write_str(&mut self, mut text: &str) -> fmt::Result {
        while let Some((at, c)) = text.char_indices().find(|&(_, c)| is_disruptive(c)) {
            write!(self.0, "{}{}", &text[..at], c.escape_default())?;
            text = &text[at + c.len_utf8()..];
        }
        self.0.write_str(text)
    }
}

/// Control characters, and those that break a line or reverse its direction.
fn is_disruptive(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Reads a size flag: `4096`, `512M`, `1.5GiB`. `GB` and the like are powers of 1000.
pub(crate) fn parse_size(text: &str) -> Result<u64, String> {
    let refuse = || "expected a size such as 4096, 512MiB or 2GiB".to_owned();
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit.as_bytes() {
        [] | b"b" => 1.0,
        [prefix, rest @ ..] => {
            let power = b"kmgtpe".iter().position(|known| known == prefix);
            let base: f64 = match rest {
                [] | b"i" | b"ib" => 1024.0,
                b"b" => 1000.0,
                _ => return Err(refuse()),
            };
            base.powi(power.ok_or_else(refuse)? as i32 + 1)
        }
    };
    match number.trim().parse::<f64>() {
        Ok(number) if number >= 0.0 => Ok((number * scale) as u64),
        _ => Err(refuse()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_only_what_disrupts() {
        let shown = Safe("café \"a\\b\"\n\u{1b}[31m\u{9b}\u{202e}").to_string();
        assert_eq!(shown, r#"café "a\b"\n\u{1b}[31m\u{9b}\u{202e}"#);
        assert_eq!(format!("{:5}|", Safe("a\t")), r"a\t  |");
    }

    #[test]
    fn reads_sizes_as_people_type_them() {
        assert_eq!(parse_size("4096"), Ok(4096));
        assert_eq!(parse_size("1.5 GiB"), Ok(3 << 29));
        assert_eq!(parse_size("512m"), Ok(512 << 20));
        assert_eq!(parse_size("2MB"), Ok(2_000_000));
        for bad in ["", "-1", "GiB", "1x", "1 GiBs", "nan"] {
            assert!(parse_size(bad).is_err(), "{bad}");
        }
    }
}
