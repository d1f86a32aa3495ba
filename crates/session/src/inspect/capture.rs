//! A capture, seen as a container of executables.

use std::ops::Range;

use halscope_artifact::iree::{Code, Executable, Executables, Kernel};
use halscope_artifact::{Artifact, Error, Finding, Reader, Tree};
use halscope_capture::payload::PrepareExecutable;
use halscope_capture::{Capture, Payload};

use crate::Input;
use crate::files::is_plain_capture;

/// Reads the executables in a capture. `None` if `data` does not start as a capture does.
pub fn parse_capture(data: &Input) -> Option<Artifact<'_>> {
    is_plain_capture(data).then(|| {
        Artifact::read("ireereplay", "IREE capture", |tree| {
            let mut executables = Executables::default();
            if let Err(damage) = collect(data, &mut executables, tree) {
                let record = damage.record().map(|record| format!("record {record}: "));
                let message = format!("{}{}", record.unwrap_or_default(), damage.reason());
                tree.report(Error::at(damage.offset() as usize, message));
            }
            Ok(Box::new(executables))
        })
    })
}

fn collect<'a>(
    data: &'a Input,
    executables: &mut Executables<'a>,
    tree: &mut Tree,
) -> Result<(), halscope_capture::Error> {
    let release = |passed: Range<usize>| data.release(&data[passed]);
    let capture = Capture::parse(data)?.on_progress(&release);
    if !capture.version().is_decoded() {
        tree.report(Finding::warning(
            0,
            format!("format {} is not decoded", capture.version()),
        ));
    }
    for record in capture.records() {
        let record = record?;
        let Payload::PrepareExecutable(prepare) = record.payload() else {
            continue;
        };
        let offset = prepare.data.as_ptr().addr() - data.as_ptr().addr();
        let bytes =
            Reader::new(data).clamped("executable", offset as u64, prepare.data.len() as u64);
        let name = format!("executable {}", executables.count());
        if !tree.group(name, |tree| executables.add(bytes, tree)) {
            let message = "the executable is of no known kind, so its kernels are as recorded";
            tree.report(Finding::warning(offset, message));
            executables.push(as_recorded(&prepare, bytes));
        }
    }
    Ok(())
}

/// What the capture itself says of an executable: a Mach-O or Windows library, say.
fn as_recorded<'a>(prepare: &PrepareExecutable<'_>, bytes: Reader<'a>) -> Executable<'a> {
    let kernels = prepare
        .functions()
        .into_iter()
        .flatten()
        .map(|function| Kernel {
            name: String::from_utf8_lossy(function.name).into(),
            workgroup_size: Some(function.workgroup_size).filter(|size| *size != [0; 3]),
            bindings: u8::try_from(function.binding_count)
                .ok()
                .map(|count| vec![None; count.into()]),
            constant_count: Some(function.constant_count.into()),
            ..Kernel::default()
        });
    Executable {
        format: "unknown",
        title: "unknown",
        range: bytes.range(),
        name: None,
        target: String::from_utf8_lossy(prepare.format).into(),
        kernels: kernels.collect(),
        code: vec![Code {
            name: None,
            extension: "bin",
            bytes: bytes.data(),
        }],
    }
}
