//! The protobuf wire format. Generated decoders give all or nothing and no offsets; this gives
//! each field as it comes, with its place in the file.

use super::MAX_DEPTH;
use crate::{Reader, Result};

/// How many recursive messages enclose the one being read.
#[derive(Clone, Copy, Default)]
pub(super) struct Depth(usize);

impl Depth {
    pub(super) fn enter(self, message: Reader<'_>) -> Result<Self> {
        match self.0 {
            MAX_DEPTH => Err(message.error(0, format!("nested more than {MAX_DEPTH} deep"))),
            depth => Ok(Self(depth + 1)),
        }
    }
}

/// The value of a field.
#[derive(Clone, Copy)]
pub(super) enum Wire<'a> {
    Varint(u64),
    /// A message, a string or packed numbers.
    Bytes(Reader<'a>),
    Fixed,
}

/// Calls `visit` with the number and value of each field of `message`. A field that is cut short
/// is visited as far as it goes, and is then an error.
pub(super) fn fields<'a>(
    message: Reader<'a>,
    mut visit: impl FnMut(u64, Wire<'a>) -> Result<()>,
) -> Result<()> {
    let mut at = 0;
    while at < message.len() {
        let start = at;
        let key = varint(message, &mut at)?;
        let (value, size) = match key & 7 {
            0 => (Wire::Varint(varint(message, &mut at)?), 0),
            1 => (Wire::Fixed, 8),
            2 => {
                let size = varint(message, &mut at)?;
                (
                    Wire::Bytes(message.clamped("enclosing message", at, size)),
                    size,
                )
            }
            5 => (Wire::Fixed, 4),
            other => return Err(message.error(start, format!("protobuf has no wire type {other}"))),
        };
        let visited = visit(key >> 3, value);
        message.window("protobuf field", at, size)?;
        visited?;
        at += size;
    }
    Ok(())
}

/// The key and the value of an entry of a `map<string, Message>`.
pub(super) fn map_entry(entry: Reader<'_>) -> (String, Reader<'_>) {
    let (mut key, mut value) = (String::new(), entry.clamped("value", 0, 0));
    // An entry that is cut short is an error of the message that holds it.
    _ = fields(entry, |number, wire| {
        match (number, wire) {
            (1, Wire::Bytes(bytes)) => key = string(bytes),
            (2, Wire::Bytes(bytes)) => value = bytes,
            _ => {}
        }
        Ok(())
    });
    (key, value)
}

/// The last field of `message` that has this number.
fn find(message: Reader<'_>, wanted: u64) -> Result<Option<Wire<'_>>> {
    let mut found = None;
    fields(message, |number, wire| {
        found = if number == wanted { Some(wire) } else { found };
        Ok(())
    })?;
    Ok(found)
}

/// The message or string that is the field `number` of `message`.
pub(super) fn child(message: Reader<'_>, number: u64) -> Result<Option<Reader<'_>>> {
    Ok(match find(message, number)? {
        Some(Wire::Bytes(bytes)) => Some(bytes),
        _ => None,
    })
}

/// The integer field `number` of `message`, which is 0 unless it is written.
pub(super) fn integer(message: Reader<'_>, number: u64) -> Result<u64> {
    Ok(match find(message, number)? {
        Some(Wire::Varint(value)) => value,
        _ => 0,
    })
}

/// Every message or string that is the field `number` of `message`.
pub(super) fn children(message: Reader<'_>, number: u64) -> Result<Vec<Reader<'_>>> {
    let mut found = Vec::new();
    fields(message, |field, wire| {
        if let (true, Wire::Bytes(bytes)) = (field == number, wire) {
            found.push(bytes);
        }
        Ok(())
    })?;
    Ok(found)
}

/// The repeated integer field `number` of `message`, packed or not.
pub(super) fn integers(message: Reader<'_>, number: u64) -> Result<Vec<u64>> {
    let mut found = Vec::new();
    fields(message, |field, wire| {
        match wire {
            Wire::Varint(value) if field == number => found.push(value),
            Wire::Bytes(packed) if field == number => {
                let mut at = 0;
                while at < packed.len() {
                    found.push(varint(packed, &mut at)?);
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(found)
}

/// The string field `number` of `message`, which is empty unless it is written.
pub(super) fn text(message: Reader<'_>, number: u64) -> Result<String> {
    Ok(child(message, number)?.map(string).unwrap_or_default())
}

pub(super) fn string(bytes: Reader<'_>) -> String {
    String::from_utf8_lossy(bytes.data()).into_owned()
}

pub(super) fn varint(message: Reader<'_>, at: &mut u64) -> Result<u64> {
    let start = *at;
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = message.u8(*at)?.value;
        *at += 1;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(message.error(start, "a protobuf integer has more than 64 bits"))
}
