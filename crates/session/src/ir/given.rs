//! Reading IR that the compiler dumped, and bringing it into the form in which it is stored.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use halscope_capture::Capture;
use halscope_ir::Module;
use halscope_replay::toolchain::{Toolchain, phase_files};
use halscope_rewrite::StoredIr;

use super::IrError;
use crate::files::PlainFile;
use crate::replaying::on_signal;
use crate::{Error, Input, Result, ToolError, ToolPaths};

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";
/// The operation that holds kernels, from the phase `executable-sources` on.
const EXECUTABLE: &str = "hal.executable";
const GENERIC_EXECUTABLE: &str = "\"hal.executable\"(";

/// IR from outside a capture.
#[derive(Clone)]
pub(crate) struct GivenIr {
    /// What to call it in a message.
    pub(crate) name: String,
    /// The files that it was read from.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) stored: StoredIr,
}

impl GivenIr {
    /// Reads an `executable-sources` file, a folder of phases, a folder of dumped sources, or the
    /// IR of another capture.
    pub(crate) fn read(path: &Path, tools: &ToolPaths) -> Result<Self> {
        let reader = Reader {
            name: Input::name(path),
            tools,
        };
        let unreadable = |source| Error::Read {
            path: path.to_owned(),
            source,
        };
        let mut files = match path.is_dir() {
            true => phase_files(path).map_err(unreadable)?,
            false => vec![path.to_owned()],
        };
        let stored = match &files[..] {
            [file] => reader.file(file)?,
            [] => {
                files = dumped_sources(path).map_err(unreadable)?;
                reader.stored_form(&reader.sources(&files)?)?
            }
            _ => return Err(reader.refuse(IrError::SeveralModels(files))),
        };
        Ok(Self {
            name: reader.name,
            files,
            stored,
        })
    }
}

struct Reader<'a> {
    name: String,
    tools: &'a ToolPaths,
}

impl Reader<'_> {
    fn refuse(&self, error: IrError) -> Error {
        let name = self.name.clone();
        Error::Ir { name, error }
    }

    fn parse(&self, text: &str) -> Result<Module> {
        Module::parse(text).map_err(|error| self.refuse(error.into()))
    }

    fn stored_form(&self, module: &Module) -> Result<StoredIr> {
        // Later phases export the same names, but have lowered the functions.
        if module.kernels().all(|kernel| kernel.function().is_none()) {
            return Err(self.refuse(IrError::NoKernels));
        }
        Ok(StoredIr {
            text: module.without_weights(),
            ..Default::default()
        })
    }

    fn file(&self, path: &Path) -> Result<StoredIr> {
        let file = PlainFile::open(path)?;
        let Ok(capture) = Capture::parse(&file.bytes) else {
            return self.stored_form(&self.module(&file)?);
        };
        let found = StoredIr::find(&capture).map_err(|error| self.refuse(error.into()))?;
        let found = found.filter(|stored| stored.texts().next().is_some());
        let stored = found.ok_or_else(|| self.refuse(IrError::NoKernels))?;
        // The call and its results belong to that other capture's run, not to the build.
        Ok(StoredIr {
            call: None,
            results: Vec::new(),
            ..stored
        })
    }

    fn module(&self, file: &PlainFile) -> Result<Module> {
        let has_locations = match str::from_utf8(&file.bytes) {
            _ if file.bytes.starts_with(BYTECODE_MAGIC) => true,
            Ok(text) if text.contains(GENERIC_EXECUTABLE) => return self.parse(text),
            Ok(text) if text.contains(EXECUTABLE) => has_locations(text),
            _ => return Err(self.refuse(IrError::NoKernels)),
        };
        self.convert(has_locations, |_| Ok(file.path.clone()))
    }

    /// Each dumped source is one operation that uses no alias, so they can be joined.
    fn sources(&self, files: &[PathBuf]) -> Result<Module> {
        let mut text = String::new();
        for path in files {
            text += &String::from_utf8_lossy(&Input::open(path)?);
            text.push('\n');
        }
        if text.is_empty() {
            return Err(self.refuse(IrError::NothingInFolder));
        }
        if text.starts_with(GENERIC_EXECUTABLE) {
            return self.parse(&format!("\"builtin.module\"() ({{\n{text}}}) : () -> ()\n"));
        }
        self.convert(has_locations(&text), |toolchain| {
            let joined = toolchain.scratch("sources.mlir");
            fs::write(&joined, &text).map(|()| joined)
        })
    }

    fn convert(
        &self,
        has_locations: bool,
        input: impl FnOnce(&Toolchain) -> io::Result<PathBuf>,
    ) -> Result<Module> {
        let convert = || -> Result<String, ToolError> {
            let toolchain = Toolchain::new(self.tools, on_signal)?;
            let generic = toolchain.generic_form(&input(&toolchain)?, has_locations)?;
            Ok(fs::read_to_string(generic)?)
        };
        self.parse(&convert().map_err(|error| Error::Tool {
            name: self.name.clone(),
            error: Box::new(error),
        })?)
    }
}

fn has_locations(text: &str) -> bool {
    text.contains(" loc(")
}

/// The files of `--iree-hal-dump-executable-sources-to`, among what other flags dump beside them.
fn dumped_sources(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !name.ends_with(".mlir") || name.starts_with("configured_") || !path.is_file() {
            continue;
        }
        let mut head = Vec::new();
        (File::open(&path)?.take(GENERIC_EXECUTABLE.len() as u64)).read_to_end(&mut head)?;
        if head.starts_with(EXECUTABLE.as_bytes()) || head == GENERIC_EXECUTABLE.as_bytes() {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
