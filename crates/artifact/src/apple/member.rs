//! Reading one file of a bundle.

use crate::{FileData, Finding, Folder, Location, Tree};

/// The bytes of `member`; or `None`, after reporting why it cannot be read.
pub(super) fn read_member(folder: &Folder<'_>, member: &str, tree: &mut Tree) -> Option<FileData> {
    let finding =
        |error| Finding::error(Location::Whole, format!("cannot be read: {error}")).in_file(member);
    folder
        .read(member)
        .map_err(|error| tree.report(finding(error)))
        .ok()
}
