//! What is wrong with a capture as a file.

use std::fmt;

use halscope_capture::{Capture, Error};

/// One way in which a file is not a whole, closed capture.
#[derive(Clone, Debug)]
pub enum Damage {
    /// The records stop being readable.
    Broken {
        /// Where and why.
        error: Error,
        /// The bytes from there to the end of the file.
        unreadable: u64,
        /// The bytes that the header counts and the file lacks.
        missing: u64,
    },
    /// The recorder never put the file's length in its header.
    NeverClosed,
    /// The file goes on after the length in its header.
    Trailing {
        /// That length.
        end: u64,
        /// How many bytes follow.
        bytes: u64,
    },
}

impl Damage {
    /// Everything that is wrong, given the error that ended the records, if one did.
    pub fn of(capture: &Capture<'_>, error: Option<&Error>) -> Vec<Self> {
        let size = capture.bytes().len() as u64;
        let declared = capture.declared_length();
        let broken = error.map(|error| Self::Broken {
            error: error.clone(),
            unreadable: size - error.offset(),
            missing: declared.unwrap_or(0).saturating_sub(size),
        });
        let ending = match declared {
            None => Some(Self::NeverClosed),
            Some(end) => (end < size).then(|| Self::Trailing {
                end,
                bytes: size - end,
            }),
        };
        broken.into_iter().chain(ending).collect()
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Broken {
                error,
                unreadable,
                missing,
            } => {
                let lost = unreadable + missing;
                write!(f, "damaged {error}; {lost} bytes are lost from there on")?;
                match missing {
                    0 => Ok(()),
                    _ => write!(f, ", {missing} of them cut off the file"),
                }
            }
            Self::NeverClosed => f.write_str(
                "never closed: the recording process was killed or is still running, and its last \
                 operations may not have reached the file",
            ),
            Self::Trailing { end, bytes } => write!(
                f,
                "{bytes} trailing bytes after the end of the capture, at byte {end}, are ignored"
            ),
        }
    }
}
