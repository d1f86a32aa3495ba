//! The bytes of stored IR: a magic, a version, and sections that are compressed one by one.
//!
//! Users keep captures, so version 1 must stay readable. The format grows by new sections, which
//! an older reader skips. The version changes only if skipping would give a wrong answer.

use std::collections::BTreeMap;
use std::io::{self, Read};

use halscope_analysis::Call;

use super::{Decoded, MAX_IR_BYTES, StoredIr, StoredIrError, StoredModule, StoredResult};

pub(super) const MAGIC: &[u8] = b"HALSCOIR";
pub(super) const VERSION: u32 = 1;

type Tag = [u8; 4];
const TEXT: Tag = *b"MLIR";
const SOURCE_NAME: Tag = *b"NAME";
const SOURCE: Tag = *b"SRCE";
const NODE_NAMES: Tag = *b"NODE";
const CALL: Tag = *b"CALL";
const MODULES: Tag = *b"MODS";
const RESULTS: Tag = *b"RSLT";

/// Each module costs a pass over the capture.
const MAX_MODULES: usize = 1024;
const COMPRESSION_LEVEL: i32 = 9;

impl StoredIr {
    /// The payload of the record that stores this.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        if self.modules.len() > MAX_MODULES {
            return Err(io::Error::other(format!(
                "cannot store the IR of more than {MAX_MODULES} modules; record fewer at a time"
            )));
        }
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

    /// Reads the results alone, and decompresses no other section.
    pub(super) fn decode_results(payload: &[u8]) -> Decoded<Vec<StoredResult>> {
        Ok(Self::decode_sections(payload, |tag| tag == RESULTS)?.results)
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
/// `room` is how many bytes may still be decompressed.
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
    fn no_more_modules_are_encoded_than_can_be_decoded() {
        let mut ir = sample();
        ir.modules.resize(MAX_MODULES, ir.modules[0].clone());
        assert_eq!(StoredIr::decode(&ir.encode().unwrap()).as_ref(), Ok(&ir));
        ir.modules.push(ir.modules[0].clone());
        assert!(ir.encode().is_err());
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
