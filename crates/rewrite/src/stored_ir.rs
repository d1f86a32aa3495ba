//! The compiler's IR as a capture stores it. `docs/record.md` gives the layout.
//!
//! IREE's recorder opens each capture with an empty `SESSION` record, whose payload no reader looks
//! at. The IR goes there: a capture that is torn anywhere later still has it, finding it takes no
//! pass over the file, and no record changes its number.
//!
//! Users keep captures, so version 1 must stay readable. The format grows by new sections, which
//! an older reader skips. The version changes only if skipping would give a wrong answer.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use halscope_analysis::Call;
use halscope_capture::{Capture, Payload, PayloadType, Record, RecordHeader, RecordType, Writer};

use crate::emit::{self, Start};

const MAGIC: &[u8] = b"HALSCOIR";
const VERSION: u32 = 1;

type Tag = [u8; 4];
const TEXT: Tag = *b"MLIR";
const SOURCE_NAME: Tag = *b"NAME";
const SOURCE: Tag = *b"SRCE";
const NODE_NAMES: Tag = *b"NODE";
const CALL: Tag = *b"CALL";
const MODULES: Tag = *b"MODS";
const RESULTS: Tag = *b"RSLT";

/// The most that the sections may hold together, decompressed.
pub const MAX_IR_BYTES: u64 = 256 << 20;
/// Each module costs a pass over the capture.
const MAX_MODULES: usize = 1024;
const COMPRESSION_LEVEL: i32 = 9;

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
        held_by(&capture.records().next()?.ok()?)
    }

    /// The IR of a capture, if it has any.
    pub fn find(capture: &Capture<'_>) -> Decoded<Option<Self>> {
        Self::bytes_in(capture).map(Self::decode).transpose()
    }

    /// The [results](Self::results) of a capture, without the cost of its text. Damage to them is
    /// for [`find`](Self::find) to report.
    pub fn results_in(capture: &Capture<'_>) -> Vec<StoredResult> {
        let decode = |payload| Self::decode_sections(payload, |tag| tag == RESULTS).ok();
        (Self::bytes_in(capture).and_then(decode)).map_or_else(Vec::new, |ir| ir.results)
    }

    /// The text of each module.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let several = self.modules.iter().map(|module| &*module.text);
        ([&*self.text].into_iter().chain(several)).filter(|text| !text.is_empty())
    }

    /// The payload of the record that stores this.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let mut node_names = Vec::new();
        for (line, name) in &self.node_names {
            node_names.extend(line.to_le_bytes());
            write_sized(&mut node_names, name.as_bytes());
        }
        let call = self.call.as_ref().map(encode_call).unwrap_or_default();
        let (mut modules, mut results) = (Vec::new(), Vec::new());
        for module in &self.modules {
            write_numbers(&mut modules, &module.executables);
            write_sized(&mut modules, module.text.as_bytes());
        }
        for result in &self.results {
            results.extend(result.buffer.to_le_bytes());
            write_sized(&mut results, result.ty.as_bytes());
        }
        let sections = [
            (TEXT, self.text.as_bytes()),
            (SOURCE_NAME, self.source_name.as_bytes()),
            (SOURCE, self.source.as_bytes()),
            (NODE_NAMES, &node_names),
            (CALL, &call),
            (MODULES, &modules),
            (RESULTS, &results),
        ];
        let size: usize = sections.iter().map(|(_, contents)| contents.len()).sum();
        if size as u64 > MAX_IR_BYTES {
            let message = format!("cannot store the IR: {}", StoredIrError::TooLarge);
            return Err(io::Error::other(message));
        }
        let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
        compressor.include_checksum(true)?;
        let mut payload = [MAGIC, &VERSION.to_le_bytes()].concat();
        for (tag, contents) in sections {
            if tag == TEXT || !contents.is_empty() {
                payload.extend(tag);
                write_sized(&mut payload, &compressor.compress(contents)?);
            }
        }
        Ok(payload)
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(payload: &[u8]) -> Decoded<Self> {
        Self::decode_sections(payload, |_| true)
    }

    fn decode_sections(payload: &[u8], is_wanted: fn(Tag) -> bool) -> Decoded<Self> {
        let mut rest =
            (payload.strip_prefix(MAGIC)).ok_or_else(|| damaged("the magic is wrong"))?;
        match u32::from_le_bytes(take(&mut rest)?) {
            VERSION => {}
            0 => return Err(damaged("its version is 0")),
            later => return Err(StoredIrError::LaterVersion(later)),
        }
        let (mut ir, mut seen, mut room) = (Self::default(), Vec::new(), MAX_IR_BYTES);
        while !rest.is_empty() {
            let (tag, frame) = (take(&mut rest)?, take_sized(&mut rest)?);
            if seen.contains(&tag) {
                return Err(damaged("a section comes twice"));
            }
            match tag {
                _ if !is_wanted(tag) => continue,
                TEXT => ir.text = text(decompress(frame, &mut room)?)?,
                SOURCE_NAME => ir.source_name = text(decompress(frame, &mut room)?)?,
                SOURCE => ir.source = text(decompress(frame, &mut room)?)?,
                NODE_NAMES => ir.node_names = node_names(&decompress(frame, &mut room)?)?,
                CALL => ir.call = Some(decode_call(&decompress(frame, &mut room)?)?),
                MODULES => ir.modules = modules(&decompress(frame, &mut room)?)?,
                RESULTS => ir.results = results(&decompress(frame, &mut room)?)?,
                _ => continue,
            }
            seen.push(tag);
        }
        match seen.contains(&TEXT) || !is_wanted(TEXT) {
            true => Ok(ir),
            false => Err(damaged("the section `MLIR` is missing")),
        }
    }
}

/// Copies a capture, with `ir` as [encoded](StoredIr::encode) if that is given.
///
/// A capture that its recorder never closed stays so, since that is the only sign of the crash.
pub fn copy_with_ir(capture: &Capture<'_>, ir: Option<&[u8]>, out: impl Write) -> io::Result<()> {
    let records = || capture.records().map_while(Result::ok);
    let first = ir.map(session_record);
    let kept = || records().filter(|record| ir.is_none() || !makes_way_for_ir(record));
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
pub(crate) fn makes_way_for_ir(record: &Record<'_>) -> bool {
    is_first_session(record) && (record.payload() == Payload::None || held_by(record).is_some())
}

fn is_first_session(record: &Record<'_>) -> bool {
    record.index() == 0 && record.header().kind == RecordType::SESSION
}

fn held_by<'a>(record: &Record<'a>) -> Option<&'a [u8]> {
    match record.payload() {
        Payload::Other(_, bytes) if is_first_session(record) && bytes.starts_with(MAGIC) => {
            Some(bytes)
        }
        _ => None,
    }
}

fn write_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u64).to_le_bytes());
    out.extend(bytes);
}

fn write_numbers(out: &mut Vec<u8>, numbers: &[u64]) {
    let bytes = numbers.iter().flat_map(|number| number.to_le_bytes());
    write_sized(out, &Vec::from_iter(bytes));
}

fn damaged(why: impl ToString) -> StoredIrError {
    StoredIrError::Damaged(why.to_string())
}

fn take<const N: usize>(rest: &mut &[u8]) -> Decoded<[u8; N]> {
    let (field, after) = (rest.split_first_chunk()).ok_or_else(|| damaged("it ends early"))?;
    *rest = after;
    Ok(*field)
}

fn take_sized<'a>(rest: &mut &'a [u8]) -> Decoded<&'a [u8]> {
    let length = usize::try_from(u64::from_le_bytes(take(rest)?)).unwrap_or(usize::MAX);
    (rest.split_off(..length)).ok_or_else(|| damaged("it ends early"))
}

fn take_numbers(rest: &mut &[u8]) -> Decoded<Vec<u64>> {
    let (numbers, []) = take_sized(rest)?.as_chunks() else {
        return Err(damaged("a list ends within a number"));
    };
    Ok(numbers.iter().copied().map(u64::from_le_bytes).collect())
}

/// Streams the frame, so that the size which its header claims allocates nothing.
fn decompress(frame: &[u8], room: &mut u64) -> Decoded<Vec<u8>> {
    let mut contents = Vec::new();
    let size = zstd::Decoder::with_buffer(frame)
        .and_then(|decoder| decoder.take(*room + 1).read_to_end(&mut contents))
        .map_err(damaged)?;
    *room = (room.checked_sub(size as u64)).ok_or(StoredIrError::TooLarge)?;
    Ok(contents)
}

fn text(bytes: Vec<u8>) -> Decoded<String> {
    String::from_utf8(bytes).map_err(damaged)
}

fn node_names(mut rest: &[u8]) -> Decoded<BTreeMap<u32, String>> {
    let mut names = BTreeMap::new();
    while !rest.is_empty() {
        let line = u32::from_le_bytes(take(&mut rest)?);
        names.insert(line, text(take_sized(&mut rest)?.to_vec())?);
    }
    Ok(names)
}

fn modules(mut rest: &[u8]) -> Decoded<Vec<StoredModule>> {
    let mut modules = Vec::new();
    while !rest.is_empty() {
        if modules.len() == MAX_MODULES {
            return Err(damaged(format!("it has more than {MAX_MODULES} modules")));
        }
        modules.push(StoredModule {
            executables: take_numbers(&mut rest)?,
            text: text(take_sized(&mut rest)?.to_vec())?,
        });
    }
    Ok(modules)
}

fn results(mut rest: &[u8]) -> Decoded<Vec<StoredResult>> {
    let mut results = Vec::new();
    while !rest.is_empty() {
        results.push(StoredResult {
            buffer: u64::from_le_bytes(take(&mut rest)?),
            ty: text(take_sized(&mut rest)?.to_vec())?,
        });
    }
    Ok(results)
}

fn encode_call(call: &Call) -> Vec<u8> {
    let mut out = Vec::new();
    write_sized(&mut out, call.function.as_bytes());
    for (&position, shape) in &call.result_shapes {
        out.extend((position as u32).to_le_bytes());
        write_numbers(&mut out, shape);
    }
    out
}

fn decode_call(mut rest: &[u8]) -> Decoded<Call> {
    let mut call = Call {
        function: text(take_sized(&mut rest)?.to_vec())?,
        ..Default::default()
    };
    while !rest.is_empty() {
        let position = u32::from_le_bytes(take(&mut rest)?) as usize;
        call.result_shapes
            .insert(position, take_numbers(&mut rest)?);
    }
    Ok(call)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> StoredIr {
        StoredIr {
            text: "\"builtin.module\"() ({}) : () -> ()".into(),
            source_name: "modèle.mlir".into(),
            source: "module {\n}\n".into(),
            node_names: [(2, "/layer.0/Add".into()), (7, "a\nb".into())].into(),
            call: Some(Call {
                function: "main".into(),
                result_shapes: [(0, vec![2, 0, 1 << 40]), (2, vec![])].into(),
            }),
            modules: vec![StoredModule {
                executables: vec![3, 1 << 40],
                text: "module".into(),
            }],
            results: vec![StoredResult {
                buffer: 9,
                ty: "2x0xf32".into(),
            }],
        }
    }

    #[test]
    fn what_is_encoded_is_decoded_and_an_unknown_section_is_skipped() {
        for ir in [sample(), StoredIr::default()] {
            let mut payload = ir.encode().unwrap();
            assert_eq!(StoredIr::decode(&payload).as_ref(), Ok(&ir));
            payload.extend(b"NEXT");
            write_sized(&mut payload, b"need not be zstd");
            assert_eq!(StoredIr::decode(&payload), Ok(ir));
        }
    }

    #[test]
    fn no_changed_byte_gives_other_text() {
        let payload = sample().encode().unwrap();
        for at in 0..payload.len() {
            let mut changed = payload.clone();
            changed[at] ^= 0x10;
            for bytes in [&changed[..], &payload[..at]] {
                assert!(StoredIr::decode(bytes).map_or(true, |ir| ir.text == sample().text));
            }
        }
    }

    #[test]
    fn decompression_is_bounded() {
        let frame = zstd::encode_all(&[b' '; 5000][..], 1).unwrap();
        assert_eq!(decompress(&frame, &mut 4999), Err(StoredIrError::TooLarge));
        let mut room = 5001;
        assert_eq!(decompress(&frame, &mut room).unwrap().len(), 5000);
        assert_eq!(room, 1);
    }
}
