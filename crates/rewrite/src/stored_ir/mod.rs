//! The compiler's IR as a capture stores it. `docs/record.md` gives the layout.
//!
//! IREE's recorder opens each capture with an empty `SESSION` record, whose payload no reader looks
//! at. The IR goes there: a capture that is torn anywhere later still has it, finding it takes no
//! pass over the file, and no record changes its number.

mod encoding;

use std::collections::BTreeMap;
use std::io::{self, Write};

use halscope_analysis::Call;
use halscope_capture::{Capture, Payload, PayloadType, Record, RecordHeader, RecordType, Writer};

use self::encoding::{MAGIC, VERSION};
use crate::emit::{self, Start};

/// The most that the sections may hold together, decompressed.
pub const MAX_IR_BYTES: u64 = 256 << 20;

/// What a capture keeps of the compilation that made its executables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredIr {
    /// The phase `executable-sources` in MLIR's generic form, without the weights. It is empty if
    /// the IR is in `modules`, or if there is none.
    pub text: String,
    /// For a model that was imported, the file name that locations give to `source`.
    pub source_name: String,
    /// For a model that was imported, its MLIR without the weights. No file holds this text.
    pub source: String,
    /// The name of the model's node on each line of `source`.
    pub node_names: BTreeMap<u32, String>,
    /// The call that the capture holds, if halscope made it.
    pub call: Option<Call>,
    /// For a capture of several modules, those that have IR.
    pub modules: Vec<StoredModule>,
    /// For a capture of a script, what its calls returned, in order.
    pub results: Vec<StoredResult>,
}

/// The IR of one module among several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredModule {
    /// The ids of the executables that it loads.
    pub executables: Vec<u64>,
    /// As [`StoredIr::text`].
    pub text: String,
}

/// A value that a call returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredResult {
    /// The id of the buffer in which the host reads it.
    pub buffer: u64,
    /// Its type, such as `2x8xf32`.
    pub ty: String,
}

/// Why stored IR cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoredIrError {
    /// A later halscope wrote it.
    #[error("it is stored in version {0} of the format, and this halscope reads version {VERSION}")]
    LaterVersion(u32),
    /// It is over [`MAX_IR_BYTES`].
    #[error("it has more than {} MiB of text", MAX_IR_BYTES >> 20)]
    TooLarge,
    /// Its bytes have changed.
    #[error("it is damaged: {0}")]
    Damaged(String),
}

type Decoded<T> = Result<T, StoredIrError>;

impl StoredIr {
    /// The encoded IR of a capture. Only the first record is looked at.
    pub fn bytes_in<'a>(capture: &Capture<'a>) -> Option<&'a [u8]> {
        ir_in(&capture.records().next()?.ok()?)
    }

    /// The IR of a capture, if it has any.
    pub fn find(capture: &Capture<'_>) -> Decoded<Option<Self>> {
        Self::bytes_in(capture).map(Self::decode).transpose()
    }

    /// The [results](Self::results) of a capture, without the cost of its text. Damage to them is
    /// for [`find`](Self::find) to report.
    pub fn results_in(capture: &Capture<'_>) -> Vec<StoredResult> {
        let decode = |payload| Self::decode_results(payload).ok();
        Self::bytes_in(capture).and_then(decode).unwrap_or_default()
    }

    /// The text of each module.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let several = self.modules.iter().map(|module| &*module.text);
        ([&*self.text].into_iter().chain(several)).filter(|text| !text.is_empty())
    }
}

/// Copies a capture, with `ir` as [encoded](StoredIr::encode) if that is given.
///
/// A capture that its recorder never closed stays so, since that is the only sign of the crash.
pub fn copy_with_ir(capture: &Capture<'_>, ir: Option<&[u8]>, out: impl Write) -> io::Result<()> {
    let records = || capture.records().map_while(Result::ok);
    let first = ir.map(session_record);
    let kept = || records().filter(|record| ir.is_none() || !is_replaced_by_ir(record));
    if capture.declared_length().is_none() {
        let mut writer = Writer::like(out, capture)?;
        (first.iter()).try_for_each(|(header, payload)| writer.write(header, payload))?;
        return kept().try_for_each(|record| writer.copy(&record));
    }
    emit::stream(out, Start::Like(capture), |emitter| {
        (first.iter()).try_for_each(|(header, payload)| emitter.write(header, payload))?;
        kept().try_for_each(|record| emitter.copy(&record))
    })
}

/// The first record of a capture, with this encoded IR or with none if that is empty.
pub(crate) fn session_record(ir: &[u8]) -> (RecordHeader, Payload<'_>) {
    let header = RecordHeader {
        kind: RecordType::SESSION,
        ..Default::default()
    };
    (header, Payload::Other(PayloadType::NONE, ir))
}

/// Whether a new [`session_record`] replaces this one. Another tool's payload is kept.
pub(crate) fn is_replaced_by_ir(record: &Record<'_>) -> bool {
    is_first_session(record) && (record.payload() == Payload::None || ir_in(record).is_some())
}

fn is_first_session(record: &Record<'_>) -> bool {
    record.index() == 0 && record.header().kind == RecordType::SESSION
}

fn ir_in<'a>(record: &Record<'a>) -> Option<&'a [u8]> {
    match record.payload() {
        Payload::Other(_, bytes) if is_first_session(record) && bytes.starts_with(MAGIC) => {
            Some(bytes)
        }
        _ => None,
    }
}
