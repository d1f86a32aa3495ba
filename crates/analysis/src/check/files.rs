//! External files.

use std::collections::HashSet;

use super::Findings;
use crate::external::{self, Mismatch};
use crate::{Code, File, Finding, Place, Step};

/// How closely external files are looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileCheck {
    /// Not at all.
    Skip,
    /// By their length and identity, without opening them.
    Metadata,
    /// By their digest too, where one is recorded.
    Contents,
}

pub(super) fn check_external(files: &[File<'_>], depth: FileCheck, findings: &mut Findings) {
    let mut seen = HashSet::new();
    for file in files.iter().filter(|file| file.is_external()) {
        let object = &file.object;
        let claim = (object.reference, object.length, object.inode, object.digest);
        if depth == FileCheck::Skip || !seen.insert(claim) {
            continue;
        }
        let path = external::path(object);
        let verdict = external::verify_metadata(object, path).and_then(|()| match depth {
            FileCheck::Contents => external::verify_digest(object, path),
            _ => Ok(()),
        });
        let Err(mismatch) = verdict else { continue };
        let code = match mismatch {
            Mismatch::Missing(_) | Mismatch::Irregular => Code::MissingFile,
            _ => Code::ChangedFile,
        };
        let message = format!("`{}` {mismatch}", path.display());
        findings.add(Finding::new(code, Place::record(file.record), message));
    }
}

pub(super) fn check_write(step: &Step<'_, '_>, file: Option<&File<'_>>, findings: &mut Findings) {
    if let Some(file) = file.filter(|file| file.is_external()) {
        let path = external::path(&file.object).display();
        let message = format!("IREE's runner would write to `{path}`");
        let finding = Finding::new(Code::WritesFile, step.place(), message);
        findings.add(finding.with_other(Place::record(file.record), "it is imported"));
    }
}
