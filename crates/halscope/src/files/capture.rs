//! Opening a capture, however it was sent: a file or a pipe, plain, gzip or zstd.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use halscope_analysis::check::Damage;
use halscope_artifact::Format;
use halscope_capture::{Capture, Error};
use halscope_rewrite::{Locator, Remap};
use indicatif::{ProgressBar, WeakProgressBar};

use super::Input;
use crate::Outcome;
use crate::term::{self, Out, Size, parse_size, progress};

const CAPTURE_MAGIC: &[u8] = b"IRRP";

/// Threads that read side by side touch pages a little behind those last given back.
const RELEASE_OVERLAP: usize = 8 << 20;

const MAX_DECOMPRESSED: &str = "8GiB";

/// The flags of every command that reads a capture.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct ReadOptions {
    /// Refuse a gzip or zstd capture that unpacks to more than this
    #[arg(long, value_name = "SIZE", default_value = MAX_DECOMPRESSED, value_parser = parse_size)]
    #[arg(display_order = 100)]
    max_decompressed: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        let max_decompressed = parse_size(MAX_DECOMPRESSED).expect("the default is a size");
        Self { max_decompressed }
    }
}

/// Says what a file is instead.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NotACapture(String);

/// A file that starts as a capture does. Reading its records keeps resident memory bounded.
pub(crate) struct CaptureFile {
    path: PathBuf,
    input: Arc<Input>,
    /// Why decompression stopped early, if it did.
    broken_stream: Option<io::Error>,
    bar: Arc<Mutex<WeakProgressBar>>,
    passed: Box<dyn Fn(Range<usize>) + Send + Sync>,
}

impl CaptureFile {
    pub(crate) fn open(path: &Path, options: ReadOptions) -> Result<Self> {
        let file = Input::open_stream(path)?;
        let (input, broken_stream) = match Input::map(&file) {
            Some(mapped) if mapped.starts_with(CAPTURE_MAGIC) => (mapped, None),
            mapped => unpack(file, mapped.as_deref(), options).with_context(|| name(path))?,
        };
        let input = Arc::new(input);
        let bar = Arc::<Mutex<WeakProgressBar>>::default();
        let passed = Box::new({
            let (input, bar) = (input.clone(), bar.clone());
            move |range: Range<usize>| {
                input.release(&input[range.start.saturating_sub(RELEASE_OVERLAP)..range.end]);
                if let Some(bar) = bar.lock().ok().and_then(|bar| bar.upgrade()) {
                    bar.set_position(range.end as u64);
                }
            }
        });
        Ok(Self {
            path: path.to_owned(),
            input,
            broken_stream,
            bar,
            passed,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Finds its external files, some of which may have moved.
    pub(crate) fn locator(&self, remaps: &[Remap]) -> Locator {
        Locator {
            remaps: remaps.to_vec(),
            beside: self.path.parent().map(Path::to_owned),
        }
    }

    /// What to call it in a message.
    pub(crate) fn name(&self) -> String {
        name(&self.path)
    }

    pub(crate) fn input(&self) -> &Input {
        &self.input
    }

    /// The capture, which is of a version that we decode.
    pub(crate) fn capture(&self) -> Result<Capture<'_>> {
        let capture = self.capture_of_any_version()?;
        ensure!(
            capture.version().is_decoded(),
            "{}; `halscope dump` lists its records",
            self.foreign_version(&capture)
        );
        Ok(capture)
    }

    pub(crate) fn capture_of_any_version(&self) -> Result<Capture<'_>> {
        let capture = Capture::parse(&self.input)
            .map_err(|error| anyhow!("{}: damaged {error}; no record can be read", self.name()))?;
        Ok(capture.on_progress(&*self.passed))
    }

    /// Says that the capture's version is not one of ours.
    pub(crate) fn foreign_version(&self, capture: &Capture<'_>) -> String {
        let (name, version) = (self.name(), capture.version());
        format!("{name}: the capture is of format {version}, and halscope decodes 1.0 and 2.0")
    }

    /// A bar that follows each pass over the records, until it is dropped.
    pub(crate) fn progress(&self, label: &'static str) -> ProgressBar {
        let bar = progress::bytes(label, self.input.len() as u64);
        *self.bar.lock().unwrap_or_else(PoisonError::into_inner) = bar.downgrade();
        bar
    }

    /// Says so if decompression stopped early.
    pub(crate) fn warn_of_broken_stream(&self) {
        if let Some(error) = &self.broken_stream {
            let (name, length) = (self.name(), self.input.len());
            term::warn(format_args!(
                "{name}: decompression fails after {length} bytes: {error}"
            ));
        }
    }

    /// Tells the user all that is wrong with the file, after the results so far. `error` is what
    /// ended its records. Every command that reads a capture ends with this.
    pub(crate) fn report_damage(&self, out: &mut Out, error: Option<&Error>) -> Result<Outcome> {
        out.flush()?;
        let name = self.name();
        let damage = Damage::of(&self.capture_of_any_version()?, error);
        self.warn_of_broken_stream();
        for damage in &damage {
            term::warn(format_args!("{name}: {damage}"));
        }
        Ok(Outcome::found_if(
            !damage.is_empty() || self.broken_stream.is_some(),
        ))
    }
}

fn name(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard input".to_owned(),
        _ => path.display().to_string(),
    }
}

/// If `bytes` are a compressed capture, the capture and why decompression stopped early, if it did.
pub(crate) fn decompress_capture(
    bytes: &[u8],
    options: ReadOptions,
) -> Result<Option<(Input, Option<io::Error>)>> {
    if bytes.starts_with(CAPTURE_MAGIC) {
        return Ok(None);
    }
    match unpack(bytes, None, options) {
        Err(error) if error.is::<NotACapture>() => Ok(None),
        unpacked => unpacked.map(Some),
    }
}

/// Reads a stream that may be compressed. `whole` is the same bytes, if they could be mapped.
fn unpack(
    file: impl Read,
    whole: Option<&[u8]>,
    options: ReadOptions,
) -> Result<(Input, Option<io::Error>)> {
    let (head, stream) = peek(file)?;
    let (stream, limit): (Box<dyn Read>, u64) = match head[..] {
        [0x1f, 0x8b, ..] => (
            Box::new(flate2::read::MultiGzDecoder::new(stream)),
            options.max_decompressed,
        ),
        // A frame, or the skippable frame that `pzstd` starts with.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(stream)?;
            // `zstd --long=31` suits captures, whose weights repeat far apart.
            decoder.window_log_max(31)?;
            (Box::new(decoder), options.max_decompressed)
        }
        _ if head.starts_with(CAPTURE_MAGIC) => return Ok((Input::drain(stream)?, None)),
        _ => bail!(NotACapture(not_a_capture(whole.unwrap_or(&head)))),
    };

    let mut stream = UpToError {
        stream,
        error: None,
    };
    let (head, unpacked) = peek(&mut stream)?;
    if !head.starts_with(CAPTURE_MAGIC) {
        drop(unpacked);
        bail!(NotACapture(match stream.error {
            Some(error) if head.is_empty() => format!("it cannot be decompressed: {error}"),
            _ => format!("once decompressed, {}", not_a_capture(&head)),
        }));
    }
    let input = Input::drain(unpacked.take(limit.saturating_add(1)))?;
    ensure!(
        input.len() as u64 <= limit,
        "it decompresses to more than {}; --max-decompressed raises that limit",
        Size(limit)
    );
    Ok((input, stream.error))
}

/// The start of a stream, and the whole stream again.
fn peek(mut stream: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    stream.by_ref().take(4096).read_to_end(&mut head)?;
    Ok((head.clone(), io::Cursor::new(head).chain(stream)))
}

/// Ends a stream at its first error, so that what came before is kept.
struct UpToError<R> {
    stream: R,
    error: Option<io::Error>,
}

impl<R: Read> Read for UpToError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.error.is_some() {
            return Ok(0);
        }
        self.stream.read(buffer).or_else(|error| {
            self.error = Some(error);
            Ok(0)
        })
    }
}

/// Says what a file is instead, and what to do with it.
fn not_a_capture(bytes: &[u8]) -> String {
    const RECORD: &str = "`iree-run-module --device_replay_output=FILE` records a capture";
    let starts = |magic: &[u8]| bytes.starts_with(magic);
    let (what, way_out) = match Format::of(bytes) {
        Some(format) if format.id == "vmfb" => (
            "it is a compiled IREE module (.vmfb)".to_owned(),
            format!("`halscope inspect` reads it, and {RECORD} of it"),
        ),
        Some(format) => (
            format!("its format is {}", format.title),
            "`halscope inspect` reads it".to_owned(),
        ),
        None => {
            let (what, way_out) = match bytes {
                [] => ("it is empty", RECORD),
                _ if CAPTURE_MAGIC.starts_with(bytes) => {
                    ("it ends within its first 4 bytes", RECORD)
                }
                _ if starts(b"IRPA") => (
                    "it is an IREE parameter archive",
                    "iree-dump-parameters reads it",
                ),
                _ if starts(b"\x93NUMPY") => ("it is a NumPy array", "numpy.load reads it"),
                _ if starts(b"IREE HAL replay") || starts(b"{\"kind\":\"file\"") => (
                    "it is the text of a dump",
                    "give the .ireereplay file itself",
                ),
                _ if starts(b"version https://git-lfs") => {
                    ("it is a Git LFS pointer", "`git lfs pull` fetches the file")
                }
                _ if starts(b"\xfd7zXZ")
                    || starts(b"BZh")
                    || starts(b"PK")
                    || bytes.get(257..262) == Some(b"ustar") =>
                {
                    (
                        "it is an archive",
                        "unpack it first (gzip and zstd alone are read as they are)",
                    )
                }
                _ => (
                    "it does not start with `IRRP`",
                    "`halscope inspect` shows any file",
                ),
            };
            (what.to_owned(), way_out.to_owned())
        }
    };
    format!("not an IREE capture: {what}; {way_out}")
}
