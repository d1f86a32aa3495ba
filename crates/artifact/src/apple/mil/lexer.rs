//! Splits MIL text into tokens.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    /// A string, quotes included.
    String,
    Arrow,
    /// Any other single character.
    Mark(u8),
    /// A string or comment that is never closed.
    Unclosed,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) start: usize,
    pub(super) end: usize,
}

impl Token {
    pub(super) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// The first token at or after `from`.
pub(super) fn token_at(text: &[u8], from: usize) -> Token {
    let start = skip_blanks(text, from);
    let rest = &text[start..];
    let (kind, length) = match rest {
        // Old DOS editors end a file with Ctrl-Z, and C programs with a NUL.
        [] | [0x1A | 0] => (Kind::End, 0),
        [b'/', b'*', ..] => (Kind::Unclosed, 2),
        [b'-', b'>', ..] => (Kind::Arrow, 2),
        [b'"', ..] => {
            string_length(rest).map_or((Kind::Unclosed, 1), |length| (Kind::String, length))
        }
        [b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
        [b'-' | b'+' | b'.', next, ..] if next.is_ascii_alphanumeric() => {
            (Kind::Number, number_length(rest))
        }
        [b'A'..=b'Z' | b'a'..=b'z' | b'_', ..] => (Kind::Word, run_length(rest, is_word_byte)),
        [mark, more @ ..] => (
            Kind::Mark(*mark),
            1 + run_length(more, |byte| matches!(byte, 0x80..0xC0)),
        ),
    };
    Token {
        kind,
        start,
        end: start + length,
    }
}

/// The length in bytes of the token that `text` opens with; 0 if it opens with a blank or a comment.
pub fn token_length(text: &str) -> usize {
    let token = token_at(text.as_bytes(), 0);
    if token.start == 0 { token.end } else { 0 }
}

/// The value of a number token that is a decimal or hexadecimal integer.
pub(super) fn integer(token: &str) -> Option<i128> {
    match split_hex(token) {
        Some((sign, digits)) => {
            Some(i128::from(sign) * i128::from(u64::from_str_radix(digits, 16).ok()?))
        }
        None => token.parse().ok(),
    }
}

/// The value of a number token: decimal, hexadecimal (`-0x1.48p-1`), `inf` or `nan`.
pub(super) fn float(token: &str) -> Option<f64> {
    let Some((sign, hex)) = split_hex(token) else {
        return token.parse().ok();
    };
    let (digits, exponent) = hex.split_once(['p', 'P']).unwrap_or((hex, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let append = |value: f64, digit: char| Some(16.0 * value + f64::from(digit.to_digit(16)?));
    let prepend = |value: f64, digit: char| Some((value + f64::from(digit.to_digit(16)?)) / 16.0);
    let mantissa =
        whole.chars().try_fold(0.0, append)? + fraction.chars().try_rfold(0.0, prepend)?;
    let scale = f64::from(exponent.parse::<i32>().ok()?).exp2();
    (whole.len() + fraction.len() > 0).then_some(f64::from(sign) * mantissa * scale)
}

/// The sign of a hexadecimal number, and what follows its `0x`.
fn split_hex(token: &str) -> Option<(i8, &str)> {
    let unsigned = token.strip_prefix(['-', '+']).unwrap_or(token);
    let digits = unsigned.strip_prefix('0')?.strip_prefix(['x', 'X'])?;
    Some((if token.starts_with('-') { -1 } else { 1 }, digits))
}

/// The value of a string token.
pub(super) fn unquote(token: &str) -> String {
    let mut value = String::with_capacity(token.len());
    let mut chars = token[1..token.len() - 1].chars();
    while let Some(char) = chars.next() {
        value.push(match char {
            '\\' => match chars.next() {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                escaped => escaped.unwrap_or('\\'),
            },
            plain => plain,
        });
    }
    value
}

fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    loop {
        at += match &text[at..] {
            [b' ' | b'\t'..=b'\r', ..] => 1,
            // A no-break space, as pasted from a web page.
            [0xC2, 0xA0, ..] => 2,
            rest @ [b'/', b'/', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
            [b'/', b'*', comment @ ..] => match memchr::memmem::find(comment, b"*/") {
                Some(length) => length + 4,
                None => return at,
            },
            _ => return at,
        };
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'@' | b'.')
}

fn run_length(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| belongs(byte)).count()
}

fn number_length(text: &[u8]) -> usize {
    let continues = |pair: &&[u8]| match pair {
        [before, b'-' | b'+'] => matches!(before, b'e' | b'E' | b'p' | b'P'),
        _ => is_word_byte(pair[1]),
    };
    1 + text.windows(2).take_while(continues).count()
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}
