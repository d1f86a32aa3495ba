//! The port's record, its section, and the addresses after it.

use halscope_artifact::apple::hwx::{Direction, Hwx, Port, Segment};

use super::{Editor, Geometry, Result, unsupported};

/// Segments take whole pages of this size.
const PAGE: u64 = 16 << 10;

pub(super) fn retype(
    hwx: &Hwx<'_>,
    port: &Port,
    (old, new): (Geometry, Geometry),
    type_number: u32,
    editor: &mut Editor,
) -> Result<()> {
    editor.number("port record: dtype", port.type_number, type_number.into())?;
    for ((axis, field), stride) in "NCHW".chars().zip(port.strides).zip(new.strides) {
        editor.number(format!("port record: stride of {axis}"), field, stride)?;
    }
    editor.number("port record: size", port.size, new.size)?;

    // Where the rows have no padding, the end of the last element is also the size.
    let used = port.used_size.value;
    let is_end = Some(used) == old.end() && (used != old.size || stores_end(hwx, port));
    let used = if is_end {
        new.end()
    } else {
        (used == old.size).then_some(new.size)
    };
    if let Some(used) = used {
        editor.number("port record: used size", port.used_size, used)?;
    }

    for segment in &hwx.segments {
        if let [section] = &segment.sections[..]
            && section.data.is_none()
            && Some(section.address.value) == port.address
        {
            editor.number("section: size", section.size, new.size)?;
            return resize(hwx, segment, (section.size.value, new.size), editor);
        }
    }
    if old.size == new.size {
        Ok(())
    } else {
        Err(unsupported(format!(
            "`{}` has no segment of its own to resize",
            port.name
        )))
    }
}

/// Whether the record's second size is the end of the last element, as in the outputs of
/// compilers 4 and 5. Those are the compilers that write addresses of 32 bits.
fn stores_end(hwx: &Hwx<'_>, port: &Port) -> bool {
    port.direction == Direction::Output
        && hwx.bindings.iter().any(|binding| binding.address.len == 4)
}

/// Gives `segment` the pages that its new contents need, and moves all that lies after it.
fn resize(
    hwx: &Hwx<'_>,
    segment: &Segment,
    (old, new): (u64, u64),
    editor: &mut Editor,
) -> Result<()> {
    let moved = |value: u64| {
        let grown = value.checked_add(new.checked_next_multiple_of(PAGE)?)?;
        grown.checked_sub(old.checked_next_multiple_of(PAGE)?)
    };
    let moved =
        |value| moved(value).ok_or_else(|| unsupported("the port does not fit the address space"));
    editor.number("segment: size", segment.size, moved(segment.size.value)?)?;

    let segments = hwx
        .segments
        .iter()
        .map(|it| (format!("address of segment {}", it.name), it.address));
    let sections = hwx
        .sections()
        .map(|it| (format!("address of section {}", it.name), it.address));
    let bindings = hwx
        .bindings
        .iter()
        .map(|it| (format!("address of port {}", it.name), it.address));
    let procedures = hwx.procedures.iter().flat_map(|procedure| {
        let slots = procedure
            .slots
            .iter()
            .enumerate()
            .map(|(index, &slot)| (format!("address in slot {index}"), slot));
        slots.chain([("address of tasks".to_owned(), procedure.tasks_address)])
    });
    let symbols = hwx.symbols.iter().flat_map(|table| &table.symbols);
    let symbols = symbols.map(|it| (format!("address of symbol {}", it.name.value), it.value));
    let end = segment
        .address
        .value
        .saturating_add(segment.size.value.max(1));
    for (what, address) in segments
        .chain(sections)
        .chain(bindings)
        .chain(procedures)
        .chain(symbols)
    {
        if address.value >= end {
            editor.hex(what, address, moved(address.value)?)?;
        }
    }
    Ok(())
}
