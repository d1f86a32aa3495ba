//! An input for another program, which reads only plain files.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::unpack::{decoder_for, peek};
use super::{Input, Scratch};
use crate::{Error, OpenOptions, Result, cleanup};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The file itself, or a scratch copy of one that is a pipe, is compressed or has a byte order mark.
pub(crate) struct PlainFile {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Input,
    _scratch: Option<Scratch>,
}

impl PlainFile {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let unreadable = |source| Error::Read {
            path: path.to_owned(),
            source,
        };
        let file = Input::open_stream(path)?;
        let mapped = Input::map(&file).filter(|_| path != "-");
        let (head, stream) = peek(file).map_err(unreadable)?;
        let (name, stream) = match (decoder_for(&head, stream).map_err(unreadable)?, mapped) {
            (Err(_), Some(bytes)) if !head.starts_with(BYTE_ORDER_MARK) => {
                return Ok(Self {
                    path: path.to_owned(),
                    bytes,
                    _scratch: None,
                });
            }
            (Err(plain), _) => (path.file_name(), Box::new(plain) as Box<dyn Read>),
            (Ok(decoder), _) => (path.file_stem(), decoder),
        };

        let scratch = Scratch::create(&env::temp_dir()).map_err(Error::TemporaryFile)?;
        let copy = scratch.path().join(name.unwrap_or("input".as_ref()));
        let file = cleanup::uninterrupted(|| File::create_new(&copy));
        let mut file = file.map_err(Error::TemporaryFile)?;
        let (head, mut stream) = peek(stream).map_err(unreadable)?;
        if head.starts_with(BYTE_ORDER_MARK) {
            (stream.read_exact(&mut [0; BYTE_ORDER_MARK.len()])).map_err(unreadable)?;
        }
        let limit = OpenOptions::default().max_decompressed;
        if io::copy(&mut stream.take(limit), &mut file).map_err(unreadable)? == limit {
            return Err(unreadable(io::ErrorKind::FileTooLarge.into()));
        }
        Ok(Self {
            bytes: Input::open(&copy)?,
            path: copy,
            _scratch: Some(scratch),
        })
    }
}
