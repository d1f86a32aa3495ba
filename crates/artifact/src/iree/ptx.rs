//! PTX, the assembly text that NVIDIA's driver compiles.
//!
//! Its registers are virtual, so a kernel's real count is not known until `ptxas` has run.

use std::collections::HashMap;
use std::ops::Range;

use memchr::memmem;

use super::{Executable, Kernel};
use crate::{Reader, Result, Tree};

pub(super) fn detect(data: &[u8]) -> bool {
    let mut tokens = Tokens {
        text: &data[..data.len().min(1 << 16)],
        at: 0,
    };
    tokens.word() == ".version" && tokens.word().parse::<f32>().is_ok()
}

pub(super) fn read<'a>(file: Reader<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    // The driver is given a C string, but `ptxas` refuses the terminator.
    let file = file.window(
        "PTX",
        0,
        memchr::memchr(0, file.data()).map_or(file.len(), |n| n as u64),
    )?;
    into.is_code("ptx", file.data());
    let mut tokens = Tokens {
        text: file.data(),
        at: 0,
    };
    let mut shared = HashMap::new();
    while let Some(token) = tokens.next() {
        match &file.data()[token.clone()] {
            b".version" => drop(tree.text("version", spanned(file, tokens.next())?)),
            b".target" => into.target = tree.text("target", spanned(file, tokens.next())?),
            b".shared" => shared.extend(tokens.variable()),
            b".entry" => into.read_kernel(tree, |kernel, tree| {
                let complete = read_entry(&mut tokens, &shared, kernel);
                let text = file.bytes(token.start as u64, (tokens.at - token.start) as u64)?;
                tree.bytes("code", text.range());
                kernel.code = Some(without_function_numbers(text.value).into());
                complete.ok_or_else(|| file.error(token.start as u64, "the kernel has no end"))
            }),
            _ => {}
        }
    }
    Ok(())
}

fn spanned(file: Reader<'_>, token: Option<Range<usize>>) -> Result<crate::Spanned<String>> {
    let token = token.ok_or_else(|| file.error(file.len(), "the PTX ends within a directive"))?;
    file.text(token.start as u64, token.len() as u64)
}

/// Reads from a kernel's name to its closing brace, or returns `None` if the text ends first.
fn read_entry<'a>(
    tokens: &mut Tokens<'a>,
    module_shared: &HashMap<&'a str, u64>,
    kernel: &mut Kernel<'_>,
) -> Option<()> {
    kernel.name = tokens.word().into();
    let mut shared = HashMap::new();
    let mut depth = 0;
    loop {
        match tokens.next_word()? {
            "{" => depth += 1,
            "}" if depth <= 1 => break,
            "}" => depth -= 1,
            ";" if depth == 0 => break,
            ".maxntid" | ".reqntid" => {
                kernel.workgroup_size = Some([(); 3].map(|()| tokens.number().unwrap_or(1)));
            }
            ".shared" if depth > 0 => shared.extend(tokens.variable()),
            word => shared.extend(module_shared.get_key_value(word).map(|(&k, &v)| (k, v))),
        }
    }
    kernel.shared_memory = Some(shared.into_values().fold(0, u64::saturating_add));
    Some(())
}

/// Labels read `$L__BB<function>_<block>`, so adding a kernel renumbers those that follow it.
fn without_function_numbers(text: &[u8]) -> Vec<u8> {
    const LABEL: &[u8] = b"$L__BB";
    let (mut kept, mut from) = (Vec::with_capacity(text.len()), 0);
    for end in memmem::find_iter(text, LABEL).map(|start| start + LABEL.len()) {
        kept.extend(&text[from..end]);
        from = end
            + text[end..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
    }
    kept.extend(&text[from..]);
    kept
}

/// Words and punctuation, without comments, strings and commas.
#[derive(Clone)]
struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

impl Iterator for Tokens<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$%.".contains(byte);
        loop {
            let (start, rest) = (self.at, &self.text[self.at..]);
            let through = |from: usize, end: &[u8]| {
                memmem::find(&rest[from..], end).map_or(rest.len(), |len| from + len + end.len())
            };
            self.at += match rest {
                [] => return None,
                [b'/', b'/', ..] => through(2, b"\n"),
                [b'/', b'*', ..] => through(2, b"*/"),
                [b'"', ..] => through(1, b"\""),
                [byte, ..] if byte.is_ascii_whitespace() || *byte == b',' => 1,
                _ => {
                    self.at += rest.iter().take_while(in_word).count().max(1);
                    return Some(start..self.at);
                }
            };
        }
    }
}

impl<'a> Tokens<'a> {
    fn next_word(&mut self) -> Option<&'a str> {
        let token = self.next()?;
        Some(str::from_utf8(&self.text[token]).unwrap_or_default())
    }

    /// The next token, which is empty at the end.
    fn word(&mut self) -> &'a str {
        self.next_word().unwrap_or_default()
    }

    /// Takes the next token only if it is a number.
    fn number(&mut self) -> Option<u32> {
        let mut ahead = self.clone();
        let number = ahead.word().parse().ok()?;
        *self = ahead;
        Some(number)
    }

    /// Reads the rest of a declaration such as `.align 4 .b8 name[512];` as a name and a size.
    fn variable(&mut self) -> Option<(&'a str, u64)> {
        let (mut name, mut size) = (None, 1_u64);
        loop {
            let factor = match self.next_word()? {
                ";" => return Some((name?, size)),
                ".align" => self.number().map(|_| 1)?,
                // An array without a length is sized at launch.
                "[" => self.number().unwrap_or(0),
                "]" => 1,
                word => match word.split_at_checked(2) {
                    Some((".v", lanes)) => lanes.parse().ok()?,
                    Some((".b" | ".u" | ".s" | ".f", bits)) => bits.parse::<u32>().ok()? / 8,
                    _ if name.replace(word).is_none() => 1,
                    _ => return None,
                },
            };
            size = size.saturating_mul(factor.into());
        }
    }
}
