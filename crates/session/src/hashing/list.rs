//! Lists of digests, as `b2sum` writes and reads them.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;

use super::DIGEST_LEN;
use super::other_hash::OtherHash;
use crate::{Error, Input, Result};

/// A byte that would break a line or an escape, and the letter that stands for it after a
/// backslash. A line whose name has any starts with a backslash.
const ESCAPES: [(u8, u8); 3] = [(b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r')];

/// One line of a list.
#[derive(Debug, PartialEq)]
pub struct Entry {
    /// In lower-case hex.
    pub digest: String,
    /// The name of the file, or of the tensor.
    pub path: PathBuf,
}

impl Entry {
    /// The file, and the length of its digest in bytes.
    pub(super) fn file(&self) -> (&Path, usize) {
        (&self.path, self.digest.len() / 2)
    }

    /// Drops the spaces that end the line, unless something `exists` whose name really has them.
    pub(super) fn trim_name(&mut self, exists: impl FnOnce(&Path) -> bool) {
        let name = self.path.as_os_str().as_bytes();
        let trimmed = name.trim_ascii_end();
        if (1..name.len()).contains(&trimmed.len()) && !exists(&self.path) {
            self.path = OsString::from_vec(trimmed.to_vec()).into();
        }
    }
}

/// A list that has been read.
#[derive(Default)]
pub struct List {
    /// Its well-formed lines.
    pub entries: Vec<Entry>,
    /// How many other lines it has, apart from comments and blank ones.
    pub malformed: usize,
    /// The first of those, counted from 1.
    pub first_malformed: Option<usize>,
    /// What made the malformed lines, if they tell.
    pub other_hash: Option<OtherHash>,
}

impl List {
    /// Reads a list, which must have at least one entry.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = Input::open(path)?;
        let path = path.to_owned();
        let list = read(&bytes[..]).map_err(|source| Error::Read {
            path: path.clone(),
            source,
        })?;
        match (list.entries.is_empty(), list.other_hash) {
            (true, Some(hash)) => Err(Error::OtherDigests { path, hash }),
            (true, None) => Err(Error::NoDigests(path)),
            _ if path == *"-" && list.entries.iter().any(|entry| entry.path == path) => {
                Err(Error::ListNamesItself)
            }
            _ => Ok(list),
        }
    }
}

/// One line of a list, without its newline.
pub fn list_line(digest: &str, path: &Path) -> Vec<u8> {
    let raw = path.as_os_str().as_bytes();
    let mut name = Vec::new();
    for &byte in raw {
        match ESCAPES.iter().find(|escape| escape.0 == byte) {
            Some(&(_, letter)) => name.extend([b'\\', letter]),
            None => name.push(byte),
        }
    }
    let mark = if name.len() > raw.len() { "\\" } else { "" };
    [mark.as_bytes(), digest.as_bytes(), b"  ", &name].concat()
}

fn read(file: impl Read) -> io::Result<List> {
    // Windows PowerShell redirects output as UTF-16. Any other list stays bytes, as its names are.
    let text = BufReader::new(DecodeReaderBytes::new(file));
    let mut list = List::default();
    for (line, number) in text.split(b'\n').zip(1..) {
        let line = line?;
        let line = line.strip_suffix(b"\r").unwrap_or(&line).trim_ascii_start();
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        match parse_line(line) {
            Some(entry) => list.entries.push(entry),
            None => {
                list.malformed += 1;
                list.first_malformed.get_or_insert(number);
                list.other_hash = list.other_hash.or_else(|| other_hash(line));
            }
        }
    }
    Ok(list)
}

/// The hash that a line which is not ours gives away, by its tag or by the length of its digest.
fn other_hash(line: &[u8]) -> Option<OtherHash> {
    let line = line.strip_prefix(b"\\").unwrap_or(line);
    let first_word = line.split(|byte| b" \t(".contains(byte)).next()?;
    let is_hex = first_word.iter().all(u8::is_ascii_hexdigit);
    OtherHash::ALL.into_iter().find(|hash| {
        hash.has_tag(first_word)
            || is_hex && first_word.len() == 2 * hash.len && hash.len < DIGEST_LEN
    })
}

fn parse_line(line: &[u8]) -> Option<Entry> {
    let escaped = line.strip_prefix(b"\\");
    let line = escaped.unwrap_or(line);
    let (digest, name) = match line.strip_prefix(b"BLAKE2b") {
        Some(rest) => split_tagged(rest.trim_ascii_end())?,
        None => split_plain(line)?,
    };
    // BLAKE2b has shorter digests too, but here one is likelier a damaged line than meant.
    let is_digest = (64..=128).contains(&digest.len())
        && digest.len() % 2 == 0
        && digest.iter().all(u8::is_ascii_hexdigit);
    if !is_digest || name.is_empty() {
        return None;
    }
    let name = if escaped.is_some() {
        unescape(name)?
    } else {
        name.to_vec()
    };
    Some(Entry {
        digest: str::from_utf8(digest).ok()?.to_ascii_lowercase(),
        path: OsString::from_vec(name).into(),
    })
}

/// `DIGEST  NAME`, where the second space may be `*` or missing.
fn split_plain(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (digest, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    match rest {
        [_, b' ' | b'*', name @ ..] | [_, name @ ..] => Some((digest, name)),
        [] => None,
    }
}

/// What follows `BLAKE2b` in `BLAKE2b-256 (NAME) = DIGEST`.
fn split_tagged(rest: &[u8]) -> Option<(&[u8], &[u8])> {
    let open = rest.iter().position(|&byte| byte == b'(')?;
    let close = rest.iter().rposition(|&byte| byte == b')')?;
    let digest = rest[close..].strip_prefix(b") = ")?;
    let bits = match rest[..open].trim_ascii_end() {
        b"" => b"512",
        length => length.strip_prefix(b"-")?,
    };
    (bits == (4 * digest.len()).to_string().as_bytes())
        .then_some((digest, rest.get(open + 1..close)?))
}

fn unescape(name: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut plain) = (name.iter(), Vec::new());
    while let Some(&byte) = bytes.next() {
        plain.push(match byte {
            b'\\' => {
                let letter = *bytes.next()?;
                ESCAPES.iter().find(|escape| escape.1 == letter)?.0
            }
            _ => byte,
        });
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &[u8]) -> List {
        read(text).unwrap()
    }

    fn entry(name: &str) -> Entry {
        Entry {
            digest: "ab".repeat(32),
            path: name.into(),
        }
    }

    #[test]
    fn any_name_survives_a_round_trip() {
        for name in ["a", " a b ", "*a", "a\\n", "a\nb\r", "#", "(a) = b"] {
            let line = list_line(&"ab".repeat(32), Path::new(name));
            assert_eq!(parse(&line).entries, [entry(name)]);
        }
    }

    #[test]
    fn reads_every_form_of_line() {
        let hex = "AB".repeat(32);
        let text =
            format!("\u{feff}{hex} *a\r\n\r\n# note\n  {hex} b\nBLAKE2b-256 (c (1)) = {hex}");
        let list = parse(text.as_bytes());
        assert_eq!(list.entries, ["a", "b", "c (1)"].map(entry));
        assert_eq!(list.malformed, 0);
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let utf16: Vec<u8> = text.encode_utf16().flat_map(order).collect();
            assert_eq!(parse(&utf16).entries, list.entries);
        }
    }

    #[test]
    fn a_name_that_is_not_utf8_keeps_its_bytes() {
        let line = ["ab".repeat(32).as_bytes(), b"  caf\xe9"].concat();
        let path = &parse(&line).entries[0].path;
        assert_eq!(path.as_os_str().as_bytes(), b"caf\xe9");
    }

    #[test]
    fn counts_malformed_lines() {
        let hex = "ab".repeat(32);
        let short = &hex[2..];
        let text = format!(
            "{hex}  a\n{hex}\n{hex}  \n{short}  a\n{hex}a  a\n\\{hex}  a\\x\nBLAKE2b) = (\n\
             BLAKE2bp (a) = {hex}\nBLAKE2b-512 (a) = {hex}\n"
        );
        let list = parse(text.as_bytes());
        assert_eq!(
            (list.entries.len(), list.malformed, list.first_malformed),
            (1, 8, Some(2))
        );
    }
}
