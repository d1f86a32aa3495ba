//! An open capture.

use std::fmt;
use std::fs::Metadata;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use halscope_analysis::check::{self, Findings};
use halscope_analysis::overview::Overview;
use halscope_analysis::{Code, Ir, Place, external};
use halscope_capture::{Capture, FileReference, Payload};
use halscope_rewrite::{Locator, Remap};

use crate::files::{Unpacked, is_plain_capture, unpack};
use crate::ir::{GivenIr, SessionIr};
use crate::{Damage, Error, Input, OutputFile, OutputFolder, Result, ToolPaths};

/// Each release of pages reaches this far back, since a slower thread may have touched them again.
const RELEASE_OVERLAP: usize = 8 << 20;

/// How to open a capture.
#[derive(Clone)]
pub struct OpenOptions {
    /// A gzip or zstd capture that unpacks to more bytes than this is refused.
    pub max_decompressed: u64,
    /// Told every few megabytes how far a pass over the records has come.
    pub on_progress: Option<Arc<dyn Fn(u64) + Send + Sync>>,
    /// The compiler's IR, in place of any that the capture stores: an `executable-sources` file, a
    /// folder of phases or a folder of dumped sources.
    pub ir: Option<PathBuf>,
    /// Where `iree-opt` is, which that IR needs unless it is text in the generic form.
    pub tools: ToolPaths,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            max_decompressed: 8 << 30,
            on_progress: None,
            ir: None,
            tools: ToolPaths::default(),
        }
    }
}

/// A capture and its bytes, however it came: a file or a pipe, plain, gzip or zstd.
///
/// Clones share the bytes. Reading the records keeps resident memory bounded.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    path: PathBuf,
    input: Arc<Input>,
    /// The file that `input` maps, unless that came from a pipe or was compressed.
    mapped: Option<Metadata>,
    compression_damage: Option<Damage>,
    ir: SessionIr,
    /// Called with each stretch of the file that a pass leaves behind.
    on_passed: Box<dyn Fn(Range<usize>) + Send + Sync>,
}

impl Session {
    /// Opens a file that starts as a capture does; `-` is standard input.
    pub fn open(path: impl AsRef<Path>, options: &OpenOptions) -> Result<Self> {
        let read = |ir| GivenIr::read(ir, &options.tools);
        let given = options.ir.as_deref().map(read).transpose()?;
        Self::open_with(path.as_ref(), options, given)
    }

    /// Opens a capture whose IR has been read already.
    pub(crate) fn open_with(
        path: &Path,
        options: &OpenOptions,
        ir: Option<GivenIr>,
    ) -> Result<Self> {
        let file = Input::open_stream(path)?;
        let (mapped, unpacked) = match Input::map(&file) {
            Some(input) if is_plain_capture(&input) => {
                let damage = None;
                (file.metadata().ok(), Unpacked { input, damage })
            }
            packed => {
                let limit = options.max_decompressed;
                (None, unpack(path, file, packed.as_deref(), limit)?)
            }
        };
        let input = Arc::new(unpacked.input);
        let on_passed = Box::new({
            let (input, on_progress) = (input.clone(), options.on_progress.clone());
            move |range: Range<usize>| {
                input.release(&input[range.start.saturating_sub(RELEASE_OVERLAP)..range.end]);
                if let Some(on_progress) = &on_progress {
                    on_progress(range.end as u64);
                }
            }
        });
        Ok(Self(Arc::new(Shared {
            path: path.to_owned(),
            input,
            mapped,
            compression_damage: unpacked.damage,
            ir: SessionIr::new(ir),
            on_passed,
        })))
    }

    pub(crate) fn ir_state(&self) -> &SessionIr {
        &self.0.ir
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// A path at which another program finds the capture's bytes, if there still is one. The inode
    /// is checked, since a new recording may have taken the name since the file was opened.
    pub(crate) fn plain_file(&self) -> Option<PathBuf> {
        let path = Some(self.path()).filter(|&path| path != "-")?;
        let path = path.canonicalize().ok()?;
        let (then, now) = (self.0.mapped.as_ref()?, path.metadata().ok()?);
        ((then.dev(), then.ino()) == (now.dev(), now.ino())).then_some(path)
    }

    /// What to call the capture in a message.
    pub fn name(&self) -> String {
        Input::name(self.path())
    }

    /// The capture's bytes, decompressed.
    pub fn input(&self) -> &Input {
        &self.0.input
    }

    /// The records, if their format is one that we decode. Only the file header is read for this.
    pub fn capture(&self) -> Result<Capture<'_>> {
        let capture = self.capture_of_any_version()?;
        match capture.version() {
            version if version.is_decoded() => Ok(capture),
            version => Err(Error::UnknownVersion {
                name: self.name(),
                version,
            }),
        }
    }

    /// The records, even if only their framing can be read.
    pub fn capture_of_any_version(&self) -> Result<Capture<'_>> {
        let capture = Capture::parse(self.input()).map_err(|error| Error::DamagedHeader {
            name: self.name(),
            error,
        })?;
        Ok(capture.on_progress(&*self.0.on_passed))
    }

    /// All that is wrong with the file, given the error that ended its records, if one did.
    pub fn damage(&self, error: Option<&halscope_capture::Error>) -> Result<Vec<Damage>> {
        let in_capture = check::Damage::of(&self.capture_of_any_version()?, error);
        Ok((self.compression_damage().cloned().into_iter())
            .chain(in_capture.into_iter().map(Damage::Capture))
            .collect())
    }

    /// What went wrong in decompressing the file. The records may all be readable in spite of it.
    pub(crate) fn compression_damage(&self) -> Option<&Damage> {
        self.0.compression_damage.as_ref()
    }

    /// One pass over the records, with findings that include damage to the compression.
    pub fn overview(&self) -> Result<Overview<'_>> {
        self.overview_with(self.ir()?.as_deref())
    }

    pub(crate) fn overview_with(&self, ir: Option<&Ir>) -> Result<Overview<'_>> {
        let mut overview = Overview::with_ir(&self.capture()?, ir);
        self.add_compression_finding(&mut overview.findings, overview.run.records);
        Ok(overview)
    }

    /// The checks see only the decompressed bytes, so they cannot find this themselves.
    pub(crate) fn add_compression_finding(&self, findings: &mut Findings, records: u64) {
        let finding = |damage: &Damage| halscope_analysis::Finding {
            code: Code::Damaged,
            place: Place::record(records),
            message: damage.to_string(),
            other: None,
        };
        findings.kept.extend(self.compression_damage().map(finding));
    }

    /// Finds the capture's external files, some of which may have moved.
    pub fn locator(&self, remaps: &[Remap]) -> Locator {
        Locator {
            remaps: remaps.to_vec(),
            beside: self.path().parent().map(Path::to_owned),
        }
    }

    /// The files that no output may replace: the capture, its IR, and every place where one of
    /// its external files may be. This takes a pass over the records.
    pub(crate) fn input_paths(&self, remaps: &[Remap]) -> Result<Vec<PathBuf>> {
        let locator = self.locator(remaps);
        let mut paths = vec![self.path().to_owned()];
        paths.extend_from_slice(self.0.ir.files());
        for record in self.capture()?.records().map_while(Result::ok) {
            if let Payload::FileObject(file) = record.payload()
                && file.reference_type != FileReference::INLINE_BYTES
            {
                let recorded = external::path(&file);
                paths.extend([recorded.to_owned(), locator.path(&file)]);
                paths.extend(locator.beside.as_ref().map(|folder| folder.join(recorded)));
            }
        }
        Ok(paths)
    }

    /// Starts a file that may replace neither the capture, its IR and its external files, nor any
    /// of `other_inputs`.
    pub fn create_file(
        &self,
        path: &Path,
        replace: bool,
        other_inputs: &[&Path],
    ) -> Result<OutputFile> {
        self.with_protected_inputs(path, other_inputs, |inputs| {
            OutputFile::create(path, replace, inputs)
        })
    }

    /// Starts a file likewise for a new capture, which is compressed if its name ends in `.zst`.
    pub fn create_capture(
        &self,
        path: &Path,
        replace: bool,
        other_inputs: &[&Path],
    ) -> Result<OutputFile> {
        self.create_file(path, replace, other_inputs)?
            .compressed_if_named_so()
    }

    /// Starts a folder of files likewise.
    pub fn create_folder(
        &self,
        path: &Path,
        replace: bool,
        other_inputs: &[&Path],
    ) -> Result<OutputFolder> {
        self.with_protected_inputs(path, other_inputs, |inputs| {
            OutputFolder::create(path, replace, inputs)
        })
    }

    fn with_protected_inputs<T>(
        &self,
        output: &Path,
        other_inputs: &[&Path],
        create: impl FnOnce(&[&Path]) -> Result<T>,
    ) -> Result<T> {
        // An output that is new can be no input, which saves the pass over the records.
        let own = match output.exists() {
            true => self.input_paths(&[])?,
            false => Vec::new(),
        };
        let own = own.iter().map(PathBuf::as_path);
        create(&Vec::from_iter(own.chain(other_inputs.iter().copied())))
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.path()).finish()
    }
}
