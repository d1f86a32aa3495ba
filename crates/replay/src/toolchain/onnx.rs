//! Importing an ONNX model. `import_onnx.py` does the work, and says why IREE's command cannot.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::{Result, Tool, Toolchain};

const SCRIPT: &str = include_str!("import_onnx.py");
const MAX_SHEBANG: u64 = 4096;

/// An ONNX model as MLIR.
#[derive(Debug)]
pub struct Imported {
    /// The file to compile, which lasts as long as the [`Toolchain`].
    pub bytecode: PathBuf,
    /// The file name that its locations give to `source`.
    pub source_name: String,
    /// Its text without the weights.
    pub source: String,
    /// The name of the node on each line of that text.
    pub node_names: BTreeMap<u32, String>,
    /// The model's inputs, in the order of its function's arguments.
    pub inputs: Vec<ModelInput>,
    /// What the importer printed.
    pub log: String,
}

/// What an ONNX model calls one of its inputs.
#[derive(Clone, Debug, Deserialize)]
pub struct ModelInput {
    /// Its name.
    pub name: String,
    /// The name of each axis that has one, such as `batch`.
    pub axes: Vec<Option<String>>,
}

/// The names that the import drops, as the script writes them.
#[derive(Deserialize)]
struct Names {
    nodes: BTreeMap<u32, String>,
    inputs: Vec<ModelInput>,
}

impl Toolchain {
    /// Imports `model`, which keeps its weights inline and its dynamic axes.
    pub fn import_onnx(&self, model: &Path) -> Result<Imported> {
        let stem = model.file_stem().unwrap_or_default().to_string_lossy();
        let source_name = format!("{stem}.mlir");
        let [script, bytecode, source, names] =
            ["import_onnx.py", "model.mlirbc", "model.mlir", "names.json"]
                .map(|name| self.scratch(name));
        // As a file, unlike with `-c`, the script imports nothing from the working folder.
        fs::write(&script, SCRIPT)?;
        let mut command = Command::new(interpreter(&self.paths.find(Tool::ImportOnnx)?)?);
        command.arg(script).arg(std::path::absolute(model)?);
        command.arg(&source_name).args([&bytecode, &source, &names]);
        let log = self.make(Tool::ImportOnnx, command, &bytecode)?;
        let names: Names = serde_json::from_slice(&fs::read(names)?).map_err(io::Error::from)?;
        Ok(Imported {
            bytecode,
            source_name,
            source: fs::read_to_string(source)?,
            node_names: names.nodes,
            inputs: names.inputs,
            log,
        })
    }
}

/// The Python that has IREE: the one that its launcher names. Where the path of that is too long
/// or has spaces, pip names a shell instead, and the Python is beside the launcher.
pub(super) fn interpreter(launcher: &Path) -> io::Result<PathBuf> {
    let mut line = Vec::new();
    BufReader::new(File::open(launcher)?.take(MAX_SHEBANG)).read_until(b'\n', &mut line)?;
    let line = String::from_utf8_lossy(&line);
    let named = (line.strip_prefix("#!")).filter(|program| program.contains("python"));
    let beside = launcher.canonicalize()?.with_file_name("python3");
    let mut candidates = (named.map(|path| PathBuf::from(path.trim())).into_iter()).chain([beside]);
    Ok((candidates.find(|path| path.is_file())).unwrap_or_else(|| "python3".into()))
}
