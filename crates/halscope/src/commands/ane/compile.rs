//! `halscope ane compile`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, bail};
use halscope_ane::check::Checker;
use halscope_ane::compile::{Compiler, MIL_FILE, Source};

use super::check;
use crate::Outcome;
use crate::commands::inspect;
use crate::files::{Input, OutputFolder, Scratch};
use crate::term::Out;

pub(super) const DEFAULT_TARGET: &str = "h13";
/// The subfolder of the output that keeps the compiler's working folder.
const WORKING_FOLDER: &str = "working";

/// Compile MIL with Apple's compiler and inspect the result (macOS only)
///
/// DIR gets model.hwx from ANECCompile and, in working/, the folder that the system's compiler
/// leaves for a program that is about to run. If the program is not compiled, the findings of `ane
/// check` are shown. This uses private frameworks, and has not yet been run on a Mac.
#[derive(clap::Args)]
#[command(
    after_help = "Example, on macOS:\n  halscope ane compile matmul/model.mil -o compiled --target h16"
)]
pub(super) struct Args {
    /// MIL text, or a folder that has a model.mil; weights are looked for beside it
    mil: PathBuf,

    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,

    /// The chip to compile for, such as h13 (M1) or h16 (M4)
    #[arg(long, default_value = DEFAULT_TARGET)]
    target: String,

    /// Replace files that are in the way
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) fn run(self, out: &mut Out) -> Result<Outcome> {
        let path = if self.mil.is_dir() {
            self.mil.join(MIL_FILE)
        } else {
            self.mil
        };
        let mil = Input::open(&path)?;
        with_check(&path, &mil, &self.target, out, |out| {
            let compiler = Compiler::load()?;
            let source = Source::load(&mil, path.parent().unwrap_or(Path::new("")))
                .with_context(|| path.display().to_string())?;
            let folder = OutputFolder::create(&self.out, self.force, &[&path])?;
            run(&compiler, &source, &self.target, folder, out)
        })
    }
}

/// Checks `mil`, and shows the findings if `compile` then fails. Apple's compiler has the last
/// word, so it is asked whatever they are.
pub(super) fn with_check(
    path: &Path,
    mil: &[u8],
    target: &str,
    out: &mut Out,
    compile: impl FnOnce(&mut Out) -> Result<Outcome>,
) -> Result<Outcome> {
    let checker = Checker {
        // The compiler may know chips that the check does not.
        target: target.parse().unwrap_or_default(),
        ..Checker::default()
    };
    let report = checker.file(path, mil);
    let compiled = compile(out);
    if let (Err(_), Ok(report)) = (&compiled, report)
        && !report.findings.is_empty()
    {
        check::print(out, path, &report)?;
        out.flush()?;
    }
    compiled
}

/// Compiles both ways, and keeps and inspects whatever they leave, even if one of them fails.
pub(super) fn run(
    compiler: &Compiler,
    source: &Source,
    target: &str,
    mut folder: OutputFolder,
    out: &mut Out,
) -> Result<Outcome> {
    let scratch = Scratch::inside(&env::temp_dir())?;
    let (sources, results) = (scratch.path().join("source"), scratch.path().join("result"));
    source.write_to(&sources)?;
    fs::create_dir(&results)?;
    let attempts = [
        compiler.write_hwx(&sources, target, &results),
        compiler.compile_in_memory(source, &results.join(WORKING_FOLDER)),
    ];
    let kept = keep(&results, Path::new(""), &mut folder)?;
    folder.commit()?;
    let outcome = inspect::Args::plain(kept).run(out)?;

    let failures: Vec<_> = attempts
        .iter()
        .filter_map(|attempt| Some(attempt.as_ref().err()?.to_string()))
        .collect();
    if !failures.is_empty() {
        bail!("{}", failures.join("; "));
    }
    Ok(outcome)
}

/// Adds the files under `root/relative` to `folder`, and returns the paths that they will have.
fn keep(root: &Path, relative: &Path, folder: &mut OutputFolder) -> Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(root.join(relative))?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut kept = Vec::new();
    for entry in entries {
        let name = relative.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            kept.extend(keep(root, &name, folder)?);
        } else {
            kept.push(folder.add(name, |to| {
                io::copy(&mut File::open(entry.path())?, to).map(drop)
            })?);
        }
    }
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use halscope_testkit::Folder;

    use super::*;

    #[test]
    fn everything_that_the_compiler_leaves_is_kept_in_name_order() -> Result<()> {
        let (left, to) = (Folder::default(), Folder::default());
        let names = [
            "model.hwx",
            "working/net.plist",
            "working/weights/weight.bin",
        ];
        for name in names {
            left.write(name, name);
        }
        let mut folder = OutputFolder::create(to.path(), false, &[])?;
        assert_eq!(
            keep(left.path(), Path::new(""), &mut folder)?,
            names.map(|name| to.join(name))
        );
        folder.commit()?;
        assert_eq!(fs::read_to_string(to.join(names[2]))?, names[2]);
        Ok(())
    }
}
