//! Opening a capture from the command line: its flags, its progress bar and its warnings.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError};

use anyhow::Result;
use halscope_session::{Damage, OpenOptions, Session, ToolPaths};
pub(crate) use halscope_session::{Input, OutputFile, OutputFolder, Scratch};
use indicatif::{ProgressBar, WeakProgressBar};

use crate::Outcome;
use crate::term::{self, Out, parse_size, progress};

/// The flags of every command that reads a capture.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct ReadFlags {
    /// Refuse a gzip or zstd capture that unpacks to more than this
    #[arg(long, value_name = "SIZE", default_value = "8GiB", value_parser = parse_size)]
    #[arg(display_order = 100)]
    pub(crate) max_decompressed: u64,
}

impl Default for ReadFlags {
    fn default() -> Self {
        Self {
            max_decompressed: OpenOptions::default().max_decompressed,
        }
    }
}

/// Where IREE's compiler is.
#[derive(clap::Args)]
pub(crate) struct CompilerFlag {
    /// IREE's iree-compile, beside which are its other tools [default: the one beside halscope, or
    /// on PATH]
    #[arg(
        long,
        value_name = "PATH",
        env = "HALSCOPE_COMPILER",
        hide_env_values = true
    )]
    #[arg(display_order = 99)]
    compiler: Option<OsString>,
}

impl CompilerFlag {
    pub(crate) fn tools(&self) -> ToolPaths {
        ToolPaths {
            compiler: named_program(self.compiler.as_deref()),
            runner: None,
        }
    }
}

/// An environment variable that is set but empty names no program.
pub(crate) fn named_program(value: Option<&OsStr>) -> Option<PathBuf> {
    value.filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The flags of every command that reads steps.
#[derive(clap::Args)]
pub(crate) struct StepsFlags {
    /// The compiler's IR, for a capture that holds none: an executable-sources file, a folder of
    /// phases or of dumped sources, or another capture of the same build
    #[arg(long, value_name = "PATH", display_order = 97)]
    ir: Option<PathBuf>,
    #[command(flatten)]
    compiler: CompilerFlag,
    #[command(flatten)]
    read: ReadFlags,
}

/// The IR of the second of two captures.
#[derive(clap::Args)]
pub(crate) struct OtherIrFlag {
    /// The IR of the second capture; --ir is that of the first, and of both if they are one file
    #[arg(long, value_name = "PATH", display_order = 98)]
    pub(crate) ir_b: Option<PathBuf>,
}

impl StepsFlags {
    /// Opens a capture with its IR.
    pub(crate) fn open(&self, path: &Path) -> Result<CaptureFile> {
        self.open_with(path, self.ir.as_deref())
    }

    pub(crate) fn tools(&self) -> ToolPaths {
        self.compiler.tools()
    }

    /// Opens the second of two captures.
    pub(crate) fn open_other(
        &self,
        [a, b]: [&Path; 2],
        other: &OtherIrFlag,
    ) -> Result<CaptureFile> {
        let shared = self.ir.as_deref().filter(|_| a == b);
        self.open_with(b, other.ir_b.as_deref().or(shared))
    }

    fn open_with(&self, path: &Path, ir: Option<&Path>) -> Result<CaptureFile> {
        let file = CaptureFile::open_with_ir(path, self.read, ir, self.tools())?;
        file.ir()?;
        file.ir_warning().into_iter().for_each(term::warn);
        Ok(file)
    }
}

/// A [`Session`] whose passes over the records can move a progress bar.
pub(crate) struct CaptureFile {
    session: Session,
    bar: Arc<Mutex<WeakProgressBar>>,
}

impl CaptureFile {
    pub(crate) fn open(path: &Path, flags: ReadFlags) -> Result<Self> {
        Self::open_with_ir(path, flags, None, ToolPaths::default())
    }

    pub(crate) fn open_with_ir(
        path: &Path,
        flags: ReadFlags,
        ir: Option<&Path>,
        tools: ToolPaths,
    ) -> Result<Self> {
        let bar = Arc::<Mutex<WeakProgressBar>>::default();
        let shared_bar = bar.clone();
        let options = OpenOptions {
            max_decompressed: flags.max_decompressed,
            on_progress: Some(Arc::new(move |position| {
                if let Some(bar) = shared_bar.lock().ok().and_then(|bar| bar.upgrade()) {
                    bar.set_position(position);
                }
            })),
            ir: ir.map(Path::to_owned),
            tools,
        };
        let session = Session::open(path, &options)?;
        Ok(Self { session, bar })
    }

    /// A bar that follows each pass over the records, until it is dropped.
    pub(crate) fn progress(&self, label: &'static str) -> ProgressBar {
        let bar = progress::bytes(label, self.input().len() as u64);
        *self.bar.lock().unwrap_or_else(PoisonError::into_inner) = bar.downgrade();
        bar
    }

    /// A callback for the bytes that are written. From its first call on, `bar` shows those and no
    /// longer the records that are read.
    pub(crate) fn follow_writing(&self, bar: &ProgressBar) -> impl Fn(u64, u64) + Sync {
        let started = Once::new();
        move |done, total| {
            started.call_once(|| {
                *self.bar.lock().unwrap_or_else(PoisonError::into_inner) = WeakProgressBar::new();
                bar.set_message("writing");
                bar.set_length(total);
            });
            bar.set_position(done);
        }
    }

    /// Tells the user all that is wrong with the file, after the results so far. Every command
    /// that reads a capture ends with this.
    pub(crate) fn warn_of_damage(&self, out: &mut Out, damage: &[Damage]) -> Result<Outcome> {
        out.flush()?;
        for damage in damage {
            term::warn(format_args!("{}: {damage}", self.name()));
        }
        Ok(Outcome::found_if(!damage.is_empty()))
    }

    /// [`warn_of_damage`](Self::warn_of_damage), given the error that ended the records.
    pub(crate) fn report_damage(
        &self,
        out: &mut Out,
        error: Option<&halscope_capture::Error>,
    ) -> Result<Outcome> {
        self.warn_of_damage(out, &self.damage(error)?)
    }
}

impl Deref for CaptureFile {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}
