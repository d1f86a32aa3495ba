//! The result of each node of an ONNX model, from ONNX Runtime. `onnx_layers.py` does the work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use halscope_tensor::ShapedType;
use serde_json::json;

use super::onnx::interpreter;
use super::{Exit, Result, Tool, ToolError, Toolchain};
use crate::runner::find;

const SCRIPT: &str = include_str!("onnx_layers.py");
/// The command that pip installs with ONNX Runtime, and that so names a Python which has it.
const LAUNCHER: &str = "onnxruntime_test";

/// An argument of the recorded call.
#[derive(Clone, Debug)]
pub struct OnnxInput<'a> {
    /// What the host put in its buffer.
    pub bytes: &'a [u8],
    /// How a dispatch reads all of that. It settles what the model and the size leave open.
    pub ty: Option<ShapedType>,
}

/// What ONNX Runtime computed.
#[derive(Debug)]
pub struct OnnxLayers {
    /// The results in the order of the nodes. The file lasts as long as the [`Toolchain`].
    pub npz: PathBuf,
    /// What had to be assumed or left out.
    pub notes: Vec<String>,
}

impl Toolchain {
    /// Runs `model` on a capture's `inputs`, which are in the order of its arguments. The shapes
    /// of the recorded call's results, by their places, settle extents that the model leaves open.
    pub fn onnx_layers(
        &self,
        model: &Path,
        inputs: &[OnnxInput],
        result_shapes: &BTreeMap<usize, Vec<u64>>,
    ) -> Result<OnnxLayers> {
        let [script, request, npz, notes] =
            ["onnx_layers.py", "call.json", "layers.npz", "notes.json"]
                .map(|name| self.scratch(name));
        let mut described = Vec::new();
        for (index, OnnxInput { bytes, ty }) in inputs.iter().enumerate() {
            let file = format!("input-{index}");
            fs::write(self.scratch(&file), bytes)?;
            described.push(json!({
                "file": file,
                "dtype": ty.as_ref().map(|ty| ty.dtype().to_string()),
                "shape": ty.as_ref().map(ShapedType::shape),
            }));
        }
        let call = json!({"inputs": described, "result_shapes": result_shapes});
        fs::write(&request, call.to_string())?;
        fs::write(&script, SCRIPT)?;

        let mut command = Command::new(self.python_with_onnx_runtime()?);
        command.arg(script).arg(std::path::absolute(model)?);
        command.args([&request, &npz, &notes]);
        let Exit { failure, log } = self.execute(command)?;
        if let Some(ending) = failure {
            let last_words = log.lines().next_back().map(String::from);
            let reason = last_words.unwrap_or_else(|| format!("it {ending}"));
            return Err(ToolError::OnnxRuntime(reason));
        }
        let notes = serde_json::from_slice(&fs::read(notes)?).map_err(io::Error::from)?;
        Ok(OnnxLayers { npz, notes })
    }

    /// Where no Python is known to have it, the likeliest one gets to say what it lacks.
    fn python_with_onnx_runtime(&self) -> io::Result<PathBuf> {
        let importer = self.paths.find(Tool::ImportOnnx).ok();
        let launcher = (importer.as_ref().map(|it| it.with_file_name(LAUNCHER)))
            .filter(|beside| find::is_executable(beside))
            .or_else(|| find::program(LAUNCHER, None))
            .or(importer);
        match launcher {
            Some(launcher) => interpreter(&launcher),
            None => Ok(find::program("python3", None).unwrap_or_else(|| "python3".into())),
        }
    }
}

#[cfg(test)]
mod tests;
