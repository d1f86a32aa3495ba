//! The port's record, its section, and the addresses after it.

use std::collections::HashSet;

use halscope_artifact::apple::hwx::{Direction, Hwx, PAGE, Port, Segment};

use super::{Editor, Geometry, Result, unsupported};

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
    let batch_size = old
        .resized(port.batch_size.value, new)
        .unwrap_or(new.strides[0]);
    editor.number("port record: size", port.batch_size, batch_size)?;

    // Where the rows have no padding, the end of the last element is also the size.
    let used = port.used_size.value;
    let is_end = Some(used) == old.end() && (used != old.size || stores_end(hwx, port));
    let used = if is_end {
        new.end()
    } else {
        old.resized(used, new)
    };
    if let Some(used) = used {
        editor.number("port record: used size", port.used_size, used)?;
    }

    for segment in &hwx.segments {
        if let [section] = &segment.sections[..]
            && section.data.is_none()
            && Some(section.address.value) == port.address
        {
            let size = section_size(hwx, section.size.value, (old, new));
            editor.number("section: size", section.size, size)?;
            return resize(hwx, segment, (old.size, new.size), editor);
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

/// The new size of a section, computed as the file's compiler did: it may count one batch or all,
/// and may be rounded up to pages.
fn section_size(hwx: &Hwx<'_>, size: u64, (old, new): (Geometry, Geometry)) -> u64 {
    let pages = |size: u64| size.checked_next_multiple_of(PAGE).unwrap_or(size);
    // All the ports' sections are looked at, since one port may fill whole pages by chance.
    let sections = || {
        hwx.sections()
            .filter(|it| matches!(it.purpose(), Some("input" | "output")))
    };
    let exact: HashSet<_> = (hwx.ports.iter())
        .flat_map(|port| [port.size(), port.batch_size.value].map(|size| (port.address, size)))
        .collect();
    let is_rounded = sections().all(|it| it.size.value.is_multiple_of(PAGE))
        && !sections().all(|it| exact.contains(&(Some(it.address.value), it.size.value)));
    if !is_rounded {
        old.resized(size, new).unwrap_or(new.size)
    } else if size < pages(old.size) {
        pages(new.strides[0])
    } else {
        pages(new.size)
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
    // A segment that was too small for its port is made large enough.
    let old = old.min(segment.size.value);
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
