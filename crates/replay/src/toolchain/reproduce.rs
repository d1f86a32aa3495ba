//! Compiling a function for the target that a kernel had, and running it on files.

use std::path::{Path, PathBuf};

use halscope_ir::{Attribute, Dialect};

use super::{Result, Tool, ToolError, Toolchain, flag};

/// The bytes of stack that a CPU's kernel gets unless a flag says otherwise.
const DEFAULT_STACK_LIMIT: i64 = 32768;

/// The compiler's flags that give this `#hal.executable.target`, if its back end is known.
pub fn target_flags(target: &Dialect) -> Option<Vec<String>> {
    let mut parameters = target.parameters.iter().map(|(_, value)| value);
    let (backend, format) = (parameters.next()?.as_str()?, parameters.next()?.as_str()?);
    let configuration = parameters.next();
    let entry = |name| configuration?.get(name);
    let text = |name| entry(name).and_then(Attribute::as_str);
    let of_gpu = |name| entry("iree_codegen.target_info")?.get(name)?.as_str();
    let stack_limit = entry("max_stack_allocation_size").and_then(Attribute::as_integer);
    let stack_limit =
        (stack_limit.filter(|&it| it != DEFAULT_STACK_LIMIT)).map(|it| it.to_string());
    let device = |name| ("hal-target-device", Some(name));
    let local = ("hal-local-target-device-backends", Some(backend));
    let flags = match backend {
        "llvm-cpu" => vec![
            device("local"),
            local,
            ("llvmcpu-target-triple", text("target_triple")),
            ("llvmcpu-target-cpu", text("cpu")),
            ("llvmcpu-target-cpu-features", text("cpu_features")),
            ("llvmcpu-enable-ukernels", text("ukernels")),
            (
                "llvmcpu-link-embedded",
                format.starts_with("system").then_some("false"),
            ),
            ("llvmcpu-stack-allocation-limit", stack_limit.as_deref()),
        ],
        "vmvx" => vec![device("local"), local],
        "cuda" => vec![
            device("cuda"),
            ("cuda-target", of_gpu("arch")),
            ("cuda-target-features", of_gpu("features")),
        ],
        "rocm" => vec![device("hip"), ("rocm-target", of_gpu("arch"))],
        "vulkan-spirv" => vec![device("vulkan"), ("vulkan-target", of_gpu("arch"))],
        "metal-spirv" => vec![device("metal")],
        _ => return None,
    };
    let spell = |(name, value): (&str, Option<&str>)| {
        Some(format!(
            "--iree-{name}={}",
            value.filter(|it| !it.is_empty())?
        ))
    };
    Some(flags.into_iter().filter_map(spell).collect())
}

impl Toolchain {
    /// Has `iree-opt` fold a file of MLIR's constants, and print it in the form that people read.
    pub fn usual_form(&self, ir: &Path) -> Result<PathBuf> {
        let output = self.scratch("usual.mlir");
        let mut command = self.command(Tool::Opt)?;
        command
            .arg(ir)
            .args(["--canonicalize", "--cse", "-o"])
            .arg(&output);
        self.make(Tool::Opt, command, &output)?;
        Ok(output)
    }

    /// Calls `main` of `module` on `.npy` files, and has its results written to others.
    pub fn call(
        &self,
        module: &Path,
        device: &str,
        inputs: &[PathBuf],
        outputs: &[PathBuf],
    ) -> Result<()> {
        let mut command = self.command(Tool::RunModule)?;
        command.arg(flag("--module=", module));
        command.args(["--function=main", &format!("--device={device}")]);
        command.args(inputs.iter().map(|path| flag("--input=@", path)));
        command.args(outputs.iter().map(|path| flag("--output=@", path)));
        let exit = self.execute(command)?;
        exit.failure.map_or(Ok(()), |ending| {
            let (tool, log) = (Tool::RunModule, exit.log);
            Err(ToolError::Failed { tool, ending, log })
        })
    }
}

#[cfg(test)]
mod tests {
    use halscope_ir::Module;

    use super::*;

    fn flags(target: &str) -> Option<String> {
        let text = format!("\"a\"() {{target = #hal.executable.target<{target}>}} : () -> ()");
        let module = Module::parse(&text).unwrap();
        let target = module.op(0).attribute("target").unwrap();
        Some(target_flags(target.as_dialect().unwrap())?.join(" "))
    }

    #[test]
    fn a_gpu_is_named_by_its_architecture() {
        let cuda = r#""cuda", "cuda-nvptx-fb", {iree_codegen.target_info = #iree_gpu.target<
            arch = "sm_89", features = "+ptx78", wgp = <compute = fp64|fp32, mma = []>>}"#;
        let expected = "--iree-hal-target-device=cuda --iree-cuda-target=sm_89 \
                        --iree-cuda-target-features=+ptx78";
        assert_eq!(flags(cuda).unwrap(), expected);
        assert_eq!(flags(r#""tpu", "tpu-elf""#), None);
    }
}
