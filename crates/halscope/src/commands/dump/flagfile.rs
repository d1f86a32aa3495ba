//! IREE's `--flagfile`: a file of `--name=value` lines that stands in for its own flag.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::files::Input;

/// Files can name each other, even in a circle.
const MAX_FILES: usize = 64;
const MAX_BYTES: u64 = 1 << 20;

/// Replaces each `--flagfile` with the flags in it, so that the last flag of all wins.
pub(crate) fn expand_flagfiles(mut args: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut at, mut files) = (0, 0);
    while let Some(arg) = args.get(at).filter(|&arg| arg != "--") {
        let (path, width) = match (
            arg.as_bytes().strip_prefix(b"--flagfile="),
            args.get(at + 1),
        ) {
            (Some(path), _) => (PathBuf::from(OsStr::from_bytes(path)), 1),
            (None, Some(path)) if arg == "--flagfile" => (PathBuf::from(path), 2),
            _ => {
                at += 1;
                continue;
            }
        };
        files += 1;
        ensure!(
            files <= MAX_FILES,
            "more than {MAX_FILES} flag files; does {} include itself?",
            path.display()
        );
        args.splice(at..at + width, read(&path)?);
    }
    Ok(args)
}

fn read(path: &Path) -> Result<Vec<OsString>> {
    let mut bytes = Vec::new();
    let mut stream = Input::open_stream(path)?.take(MAX_BYTES + 1);
    (stream.read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the flag file {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_BYTES,
        "the flag file {} is over 1 MiB",
        path.display()
    );
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let lines = text.lines().map(str::trim);
    (1..)
        .zip(lines)
        .filter(|(_, line)| !(line.is_empty() || line.starts_with('#') || line.starts_with("//")))
        .map(|(number, line)| match line.split_once('=') {
            _ if !line.starts_with("--") => bail!(
                "{}:{number}: expected a flag such as --format=jsonl, found `{line}`",
                path.display()
            ),
            Some((name, value)) => {
                Ok(format!("{}={}", name.trim(), value.trim().trim_matches('"')).into())
            }
            None => Ok(line.into()),
        })
        .collect()
}
