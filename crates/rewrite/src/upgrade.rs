//! From format 1.0 to 2.0. The two differ only in that 2.0 names the kernels of each executable.

use std::collections::HashSet;

use halscope_artifact::iree;
use halscope_capture::payload::{Function, PrepareExecutable};
use halscope_capture::{Payload, Record, RecordType, Status};

/// An executable whose kernels cannot be named, and which today's runner could not load.
#[derive(Debug, thiserror::Error)]
#[error(
    "record {record}: the kernels of executable {executable} ({format}) cannot be named: {why}"
)]
pub struct Unnamed {
    record: u64,
    executable: u64,
    format: String,
    why: String,
}

/// The payload that a record of format 1.0 has in 2.0. `storage` holds the bytes that are new.
pub fn upgrade<'a>(record: &Record<'a>, storage: &'a mut Vec<u8>) -> Result<Payload<'a>, Unnamed> {
    let header = record.header();
    let replayed = header.kind == RecordType::OPERATION && header.status == Status::OK;
    match record.payload() {
        Payload::PrepareExecutable(prepare) if replayed => {
            *storage = named_table(&prepare).map_err(|why| Unnamed {
                record: record.index(),
                executable: header.related,
                format: String::from_utf8_lossy(prepare.format).into_owned(),
                why,
            })?;
            Ok(Payload::PrepareExecutable(PrepareExecutable {
                metadata: storage,
                ..prepare
            }))
        }
        payload => Ok(payload),
    }
}

fn named_table(prepare: &PrepareExecutable<'_>) -> Result<Vec<u8>, String> {
    let functions = (prepare.functions()).ok_or("the capture has no readable table of them")?;
    let compiled = iree::Executable::parse(prepare.data).ok_or("it is of no known kind")?;
    let (recorded, found) = (functions.len(), compiled.kernels.len());
    if recorded != found {
        return Err(format!(
            "the capture lists {recorded}, and it holds {found}"
        ));
    }
    let mut seen = HashSet::new();
    let mut named = Vec::new();
    for (ordinal, (function, kernel)) in functions.into_iter().zip(&compiled.kernels).enumerate() {
        if kernel.name.is_empty() {
            return Err(format!("it stores no name for kernel {ordinal}"));
        }
        if !seen.insert(&kernel.name) {
            return Err(format!("two of them are called `{}`", kernel.name));
        }
        let name = kernel.name.as_bytes();
        named.push(Function { name, ..function });
    }
    PrepareExecutable::encode_metadata(&named).map_err(|error| error.to_string())
}
