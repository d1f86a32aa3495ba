//! The tokens of MLIR, read straight from the text.

use memchr::{memchr, memchr2, memchr3};

use crate::Number;
use crate::tree::Span;

/// What is wrong at an offset. It is cheap, since the parser also uses it to back out of a guess.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failure {
    pub(super) offset: usize,
    pub(super) problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Problem {
    #[error("expected `{0}`")]
    Token(&'static str),
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("expected an operation in MLIR's generic form")]
    CustomForm,
    #[error("this is never closed; the file may be cut short")]
    Unclosed,
    #[error("this is nested too deeply")]
    TooDeep,
    #[error("this name is not defined")]
    Undefined,
    #[error("this name is defined twice")]
    Redefined,
}

pub(super) type Parsed<T> = Result<T, Failure>;

/// A place in a text. It only ever stops next to an ASCII character, so never inside another.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub(super) text: &'t str,
    pub(super) at: usize,
}

/// Whether this can be a part of a bare name.
pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

impl<'t> Cursor<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self { text, at: 0 }
    }

    pub(super) fn fail<T>(&self, problem: Problem) -> Parsed<T> {
        let offset = self.at;
        Err(Failure { offset, problem })
    }

    pub(super) fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Passes over spaces and comments, and gives the next byte.
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest() {
                [b' ' | b'\n' | b'\r' | b'\t', ..] => self.at += 1,
                rest @ [b'/', b'/', ..] => self.at += memchr(b'\n', rest).unwrap_or(rest.len()),
                rest => return rest.first().copied(),
            }
        }
    }

    /// Where the next token starts.
    pub(super) fn start(&mut self) -> usize {
        self.peek();
        self.at
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.peek();
        let found = self.rest().starts_with(token.as_bytes());
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub(super) fn expect(&mut self, token: &'static str) -> Parsed<()> {
        match self.eat(token) {
            true => Ok(()),
            false => self.fail(Problem::Token(token)),
        }
    }

    /// Says whether a list has another item, after passing over the comma or else the `close`.
    pub(super) fn next_item(&mut self, is_first: bool, close: &'static str) -> Parsed<bool> {
        if self.eat(close) {
            Ok(false)
        } else if is_first || self.eat(",") {
            Ok(true)
        } else {
            self.fail(Problem::Token(close))
        }
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'t str {
        let start = self.at;
        self.at += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
        &self.text[start..self.at]
    }

    /// A bare name, which is empty if there is none.
    pub(super) fn word(&mut self) -> &'t str {
        self.peek();
        self.take_while(is_name_byte)
    }

    /// A name with the `%`, `^`, `#` or `!` before it.
    pub(super) fn prefixed(&mut self, prefix: &'static str) -> Parsed<&'t str> {
        let start = self.start();
        self.expect(prefix)?;
        self.take_while(|byte| is_name_byte(byte) || byte == b'-');
        Ok(&self.text[start..self.at])
    }

    /// A bare or a quoted name.
    pub(super) fn name(&mut self) -> Parsed<String> {
        if self.peek() == Some(b'"') {
            return self.string();
        }
        match self.take_while(|byte| is_name_byte(byte) || byte == b'-') {
            "" => self.fail(Problem::Expected("a name")),
            name => Ok(name.into()),
        }
    }

    /// Digits in decimal.
    pub(super) fn count<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        self.peek();
        let before = *self;
        (self.take_while(|byte| byte.is_ascii_digit()).parse())
            .or_else(|_| before.fail(Problem::Expected("a number in range")))
    }

    pub(super) fn number(&mut self) -> Parsed<Number> {
        let start = self.start();
        let before = *self;
        let number = if self.eat("0x") {
            let digits = self.take_while(|byte| byte.is_ascii_hexdigit());
            u128::from_str_radix(digits, 16).ok().map(Number::Bits)
        } else {
            self.take_while(|byte| byte.is_ascii_digit() || b"-+.eE".contains(&byte));
            match &self.text[start..self.at] {
                float if float.contains('.') => float.parse().ok().map(Number::Float),
                integer => integer.parse().ok().map(Number::Integer),
            }
        };
        number.map_or_else(|| before.fail(Problem::Expected("a number in range")), Ok)
    }

    /// Passes over a string, and gives what is between its quotes.
    pub(super) fn quoted(&mut self) -> Parsed<Span> {
        self.peek();
        let before = *self;
        self.expect("\"")?;
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let mut end = start;
        while let Some(distance) = bytes.get(end..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
            end += distance;
            if bytes[end] == b'"' {
                self.at = end + 1;
                return Ok(start..end);
            }
            end += 2;
        }
        before.fail(Problem::Unclosed)
    }

    /// A string with its escapes undone.
    pub(super) fn string(&mut self) -> Parsed<String> {
        let mut rest = &self.text.as_bytes()[self.quoted()?];
        let mut bytes = Vec::with_capacity(rest.len());
        let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
        while let [first, after @ ..] = rest {
            let (byte, len) = match (first, after) {
                (b'\\', [b'n', ..]) => (b'\n', 2),
                (b'\\', [b't', ..]) => (b'\t', 2),
                (b'\\', [next, more @ ..]) => match hex(next).zip(more.first().and_then(hex)) {
                    Some((high, low)) => (high << 4 | low, 3),
                    None => (*next, 2),
                },
                _ => (*first, 1),
            };
            bytes.push(byte);
            rest = &rest[len..];
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Passes over the bracket that is next and all up to its match, and gives what is between.
    pub(super) fn bracketed(&mut self) -> Parsed<Span> {
        let (open, close) = match self.peek() {
            Some(b'(') => (b'(', b')'),
            Some(b'[') => (b'[', b']'),
            Some(b'{') => (b'{', b'}'),
            Some(b'<') => (b'<', b'>'),
            _ => return self.fail(Problem::Expected("a bracket")),
        };
        let before = *self;
        let mut depth = 0_usize;
        while let Some(distance) = memchr3(open, close, b'"', self.rest()) {
            self.at += distance;
            let rest = self.rest();
            if rest[0] == b'"' {
                self.quoted()?;
                continue;
            }
            let is_arrow = rest[0] == b'>' && self.text.as_bytes()[self.at - 1] == b'-';
            let is_operator = depth > 0 && open == b'<' && (is_arrow || rest.get(1) == Some(&b'='));
            self.at += 1;
            if !is_operator {
                depth = if rest[0] == open {
                    depth + 1
                } else {
                    depth - 1
                };
            }
            if depth == 0 {
                return Ok(before.at + 1..self.at - 1);
            }
        }
        before.fail(Problem::Unclosed)
    }

    /// Passes over an item of a list, whatever its syntax, and gives its text.
    pub(super) fn any_item(&mut self) -> Parsed<&'t str> {
        let start = self.start();
        loop {
            self.take_while(|byte| !b"\"([{<,>}])-".contains(&byte));
            match self.rest() {
                [b'"', ..] => _ = self.quoted()?,
                [b'(' | b'[' | b'{' | b'<', ..] => _ = self.bracketed()?,
                [b'-', b'>', ..] => self.at += 2,
                [b'-', ..] => self.at += 1,
                _ => return Ok(self.text[start..self.at].trim_end()),
            }
        }
    }
}
