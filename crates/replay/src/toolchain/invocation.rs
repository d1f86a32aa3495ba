//! The inputs and parameters of a call, as `iree-run-module` spells them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use halscope_tensor::ShapedType;

/// One call of a function, in the words of `iree-run-module`.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// Its arguments: `2x2xf32=1,2,3,4` or `@input.npy`.
    pub inputs: Vec<OsString>,
    /// Its parameter archives, each `FILE` or `SCOPE=FILE`.
    pub parameters: Vec<OsString>,
}

/// What the text of one input says.
#[derive(Clone, Debug, PartialEq)]
pub enum Spelling<'a> {
    /// `@x.npy`: the first array of a file.
    FirstArray(&'a Path),
    /// `+x.npy`: the array after the last that was read from a file.
    NextArray(&'a Path),
    /// `*x.npy`: all arrays of a file, an input each.
    AllArrays(&'a Path),
    /// `x.npy`, which the runtime does not take.
    UnmarkedFile(&'a Path),
    /// `2xf32=1,2`, `2xf32=@x.bin` or `2xf32`.
    Tensor(ShapedType),
    /// `7` or `0.5`.
    Number,
    /// Anything else, which is left to the runtime.
    Other,
}

impl<'a> Spelling<'a> {
    /// Reads the text of an input.
    pub fn of(input: &'a OsStr) -> Self {
        let (text, path) = (input.to_string_lossy(), Path::new(input));
        let before_values = text.split('=').next().unwrap_or_default();
        match (input.as_bytes(), before_values.parse()) {
            _ if text.parse::<f64>().is_ok() => Self::Number,
            ([b'@', file @ ..], _) => Self::FirstArray(as_path(file)),
            ([b'+', file @ ..], _) => Self::NextArray(as_path(file)),
            ([b'*', file @ ..], _) => Self::AllArrays(as_path(file)),
            (_, Ok(ty)) => Self::Tensor(ty),
            _ if !text.contains('@') && path.extension().is_some_and(|it| it == "npy") => {
                Self::UnmarkedFile(path)
            }
            _ => Self::Other,
        }
    }
}

impl Invocation {
    /// The files that the inputs and the parameters name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let inputs = self.inputs.iter().filter_map(|it| match Spelling::of(it) {
            Spelling::NextArray(file) | Spelling::AllArrays(file) => Some(file),
            _ => (it.as_bytes().splitn(2, |&byte| byte == b'@').nth(1)).map(as_path),
        });
        inputs.chain(self.parameters.iter().map(|value| split_scope(value).1))
    }
}

/// The scope of `SCOPE=FILE`, which is empty for a bare `FILE`, and the file.
pub(super) fn split_scope(parameters: &OsStr) -> (&OsStr, &Path) {
    let bytes = parameters.as_bytes();
    let (scope, path) = match bytes.iter().position(|&byte| byte == b'=') {
        Some(at) => (&bytes[..at], &bytes[at + 1..]),
        None => (&[][..], bytes),
    };
    (OsStr::from_bytes(scope), as_path(path))
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
