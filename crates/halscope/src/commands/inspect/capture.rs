//! A capture, seen as a container of executables.

use halscope_artifact::iree::Executables;
use halscope_artifact::{Artifact, Error, Finding, Reader, Tree};
use halscope_capture::{Capture, Payload};

use crate::files::Input;

/// The capture in `input`, if it is a compressed one.
pub(super) fn decompress(_input: &Input) -> Option<Input> {
    None
}

pub(super) fn parse(data: &[u8]) -> Option<Artifact<'_>> {
    data.starts_with(b"IRRP").then(|| {
        Artifact::read("ireereplay", "IREE capture", |tree| {
            let mut executables = Executables::default();
            if let Err(damage) = collect(data, &mut executables, tree) {
                tree.report(Error::at(
                    halscope_artifact::Location::Whole,
                    damage.to_string(),
                ));
            }
            Ok(Box::new(executables))
        })
    })
}

fn collect<'a>(
    data: &'a [u8],
    executables: &mut Executables<'a>,
    tree: &mut Tree,
) -> Result<(), halscope_capture::Error> {
    for record in Capture::parse(data)?.records() {
        let record = record?;
        let Payload::PrepareExecutable(prepare) = record.payload() else {
            continue;
        };
        let Some(offset) = prepare
            .data
            .first()
            .and_then(|first| data.element_offset(first))
        else {
            continue;
        };
        let bytes =
            Reader::new(data).clamped("executable", offset as u64, prepare.data.len() as u64);
        let name = format!("executable {}", executables.count());
        if !tree.group(name, |tree| executables.add(bytes, tree)) {
            let format = String::from_utf8_lossy(prepare.format);
            tree.report(Finding::warning(
                offset,
                format!("the {format} executable is of no known kind"),
            ));
        }
    }
    Ok(())
}
