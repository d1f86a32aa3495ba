//! Compiling a model, and getting its IR in the generic form.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io, thread};

use super::flags::Flags;
use super::{Result, Running, Target, Tool, Toolchain};

/// How the name of the phase that says what each kernel reads and writes ends.
const PHASE_FILE: &str = "executable-sources.mlir";
/// Likewise for the last phase in which equal kernels are not merged yet.
const UNMERGED_PHASE_FILE: &str = "dispatch-creation.mlir";
/// Likewise for the phase in which functions get their final arguments, and for the next one.
const ABI_PHASE_FILE: &str = ".abi.mlir";
const AFTER_ABI_PHASE_FILE: &str = ".preprocessing.mlir";
/// How often to look for a phase's file.
const PHASE_POLL_INTERVAL: Duration = Duration::from_millis(10);

const FIRST_HALF: &str = "--compile-to=executable-sources";

/// The compiler puts constants of up to this many bytes into kernels, unless a flag says otherwise.
const INLINED_CONSTANT_BYTES: u64 = 256;
/// What a resource's text has besides its data: quotes, `0x` and the alignment.
const RESOURCE_OVERHEAD: u64 = 16;

/// Prefixes of the flags with which the compiler prints IR for the user. With any of them, our IR
/// takes a run of its own: our print options would hold for the user's dumps too, and so change the
/// source lines in the executable that point into those dumps.
const PRINTING_FLAGS: [&str; 7] = [
    "dump-compilation-phases-to",
    "iree-hal-dump-",
    "iree-hal-executable-debug-level",
    "iree-vm-bytecode-source-listing",
    "iree-hal-preprocess-executables-with",
    "mlir-elide-",
    "mlir-print-",
];

/// What the compiler made. The files last as long as the [`Toolchain`].
#[derive(Debug)]
pub struct Compiled {
    /// The `.vmfb`.
    pub module: PathBuf,
    /// The phase `executable-sources` in the generic form and without weights, unless it was not
    /// asked for or the flags made the compiler skip it.
    pub ir: Option<PathBuf>,
    /// The phase `dispatch-creation`, likewise. There each use of a kernel has its own lines.
    pub unmerged_ir: Option<PathBuf>,
    /// What the compiler printed.
    pub log: String,
}

/// A compiler at work. If it is not [finished](Self::finish), it ends with the [`Toolchain`].
pub struct Compilation<'t> {
    toolchain: &'t Toolchain,
    running: Running,
    /// The real compilation, if the running one only dumps the IR.
    second_run: Option<Command>,
    phases: PathBuf,
    module: PathBuf,
    /// Whether the phase `abi` is dumped, and has all the functions that the module will have.
    has_final_abi: bool,
}

impl Compilation<'_> {
    /// Waits for the phase `abi`, which is among the first and says what each function takes. Gives
    /// its file, unless the compiler ends without it.
    pub fn abi(&mut self) -> Result<Option<PathBuf>> {
        if !self.has_final_abi {
            return Ok(None);
        }
        loop {
            let has_ended = self.running.has_ended()?;
            // A phase's file is complete once the next one's exists.
            if !files_that_end(AFTER_ABI_PHASE_FILE, &self.phases)?.is_empty() {
                return Ok(files_that_end(ABI_PHASE_FILE, &self.phases)?.pop());
            }
            if has_ended {
                return Ok(None);
            }
            thread::sleep(PHASE_POLL_INTERVAL);
        }
    }

    /// Waits for the module.
    pub fn finish(self) -> Result<Compiled> {
        let mut exit = self.toolchain.wait(self.running)?;
        if let Some(command) = self.second_run {
            exit = self.toolchain.execute(command)?;
        }
        Ok(Compiled {
            log: exit.made(Tool::Compile, &self.module)?,
            module: self.module,
            ir: phase_files(&self.phases)?.pop(),
            unmerged_ir: unmerged_file(&self.phases)?,
        })
    }
}

impl Toolchain {
    /// Starts to compile `model`, to the bytes that `flags` and those of the target give by
    /// themselves. If `flags` say where the module goes, it goes there.
    pub fn compile(
        &self,
        model: &Path,
        target: &Target,
        flags: &[OsString],
        wants_ir: bool,
    ) -> Result<Compilation<'_>> {
        let given = Flags::new(flags);
        let compiler = || -> Result<Command> {
            let mut command = self.command(Tool::Compile)?;
            command.arg(model).args(&target.added_flags).args(flags);
            Ok(command)
        };
        let phases = self.scratch("phases");
        fs::create_dir_all(&phases)?;

        let mut command = compiler()?;
        let module = given.value("o").map(PathBuf::from).unwrap_or_else(|| {
            let module = self.scratch("module.vmfb");
            command.arg("-o").arg(&module);
            module
        });
        let prints_ir = (PRINTING_FLAGS.iter()).any(|start| given.any_starts_with(start));
        let mut second_run = None;
        if wants_ir && prints_ir {
            // The real compilation goes second, so that the user's dumps are its own. It also
            // reports whatever fails in the first.
            second_run = Some(command);
            command = compiler()?;
            command.args([FIRST_HALF, "-o"]);
            command.arg(self.scratch("first-half.mlir"));
        }
        if wants_ir {
            command.args(dump_flags(&given)).arg(&phases);
        }
        Ok(Compilation {
            toolchain: self,
            running: self.start(command)?,
            second_run,
            phases,
            module,
            has_final_abi: wants_ir && !given.any_starts_with("iree-flow-export-benchmark-funcs"),
        })
    }

    /// Has `iree-opt` print a file of MLIR, text or bytecode, in the generic form and without
    /// weights. The result lasts until the next call.
    ///
    /// `has_locations` must be false for text that has none. Each operation would otherwise get its
    /// place in that text, which would pass for a line of the model.
    pub fn generic_form(&self, ir: &Path, has_locations: bool) -> Result<PathBuf> {
        let output = self.scratch("generic.mlir");
        let mut command = self.command(Tool::Opt)?;
        command.arg(ir).arg("-o").arg(&output);
        command.args(has_locations.then_some("--mlir-print-debuginfo"));
        command.args(print_flags(&Flags::new(&[])));
        self.make(Tool::Opt, command, &output)?;
        Ok(output)
    }
}

/// The flags with which the compiler only dumps its IR, into the folder that follows them.
pub fn ir_flags() -> Vec<String> {
    [vec![FIRST_HALF.to_owned()], dump_flags(&Flags::new(&[]))].concat()
}

fn dump_flags(given: &Flags) -> Vec<String> {
    let last = ["--mlir-print-debuginfo", "--dump-compilation-phases-to"].map(str::to_owned);
    print_flags(given).into_iter().chain(last).collect()
}

/// The flags that print the generic form, with only the constants that a kernel may hold.
fn print_flags(given: &Flags) -> [String; 3] {
    let raised = given.value("iree-flow-inline-constants-max-byte-length");
    let raised: Option<u32> = raised.and_then(|bytes| bytes.to_str()?.parse().ok());
    let bytes = INLINED_CONSTANT_BYTES.max(raised.unwrap_or(0).into());
    // The compiler counts at least a byte for each element, and a resource is in hexadecimal.
    let (elements, characters) = (bytes, 2 * bytes + RESOURCE_OVERHEAD);
    [
        "--mlir-print-op-generic".to_owned(),
        format!("--mlir-elide-elementsattrs-if-larger={elements}"),
        format!("--mlir-elide-resource-strings-if-larger={characters}"),
    ]
}

/// The files of the phase `executable-sources` in a folder of phases, in name order.
pub fn phase_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    files_that_end(PHASE_FILE, folder)
}

/// The file of the phase `dispatch-creation` in a folder of one model's phases.
pub fn unmerged_file(folder: &Path) -> io::Result<Option<PathBuf>> {
    Ok(files_that_end(UNMERGED_PHASE_FILE, folder)?.pop())
}

fn files_that_end(ending: &str, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files =
        (fs::read_dir(folder)?.map(|entry| Ok(entry?.path()))).collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| path.to_string_lossy().ends_with(ending));
    files.sort();
    Ok(files)
}
