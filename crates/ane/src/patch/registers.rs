//! The registers of the tasks that read or write the port.

use halscope_artifact::apple::hwx::{Channel, Hwx, Port, Transfer};
use halscope_tensor::DType;

use super::geometry::LINE;
use super::{Editor, Geometry, Refusal};

/// The error says what is not known.
pub(super) fn retype(
    hwx: &Hwx<'_>,
    port: &Port,
    geometries: (Geometry, Geometry),
    dtype: DType,
    editor: &mut Editor,
) -> Result<(), String> {
    let counted: u64 = hwx
        .procedures
        .iter()
        .map(|procedure| u64::from(procedure.task_count.value))
        .sum();
    if port.transfers.is_empty() || counted != hwx.tasks.len() as u64 {
        return Err(format!("it is not known which tasks use `{}`", port.name));
    }
    port.transfers
        .iter()
        .try_for_each(|&transfer| retype_transfer(hwx, transfer, geometries, dtype, editor))
}

fn retype_transfer(
    hwx: &Hwx<'_>,
    Transfer {
        task: index,
        channel,
    }: Transfer,
    (old, new): (Geometry, Geometry),
    dtype: DType,
    editor: &mut Editor,
) -> Result<(), String> {
    let task = &hwx.tasks[index];
    let name = |what: &str, address: u32| {
        format!("task {index}: {} {what} ({address:#06x})", channel.name)
    };
    let explain = |refusal: Refusal| refusal.to_string();

    let format = (task.register(channel.format.address))
        .ok_or_else(|| format!("task {index} does not write its {} format", channel.name))?;
    let word = channel.with_dtype(format.value, dtype).ok_or_else(|| {
        let chip = hwx.chip.target().unwrap_or("this chip");
        format!("no encoding of {dtype} is known for the task registers of {chip}")
    })?;
    let held = (channel.dtype_in(format.value)).ok_or_else(|| {
        format!(
            "the {} format {:#010x} of task {index} is not understood",
            channel.name, format.value
        )
    })?;
    editor
        .hex(name("format", channel.format.address), format, word.into())
        .map_err(explain)?;

    let (bits, engine_format) = (channel.engine_format, Channel::engine_format_of(dtype));
    if engine_format != Channel::engine_format_of(held) {
        let word = task.register(bits.address).ok_or_else(|| {
            format!(
                "task {index} does not write its {} engine format, which {dtype} needs",
                channel.name
            )
        })?;
        // Both sources and the destination share the register, and may be one port.
        let current = editor.current(word);
        editor
            .hex(
                name("engine format", bits.address),
                current,
                bits.set(current.value, engine_format).into(),
            )
            .map_err(explain)?;
    }

    if let Some(bits) = channel.l2_width
        && let Some(word) = task
            .register(bits.address)
            .filter(|word| bits.get(word.value) == Channel::l2_width_of(held))
    {
        let changed = bits.set(word.value, Channel::l2_width_of(dtype));
        editor
            .hex(name("L2 width", bits.address), word, changed.into())
            .map_err(explain)?;
    }

    // After a patch of the descriptor alone, the task still has the strides of its own format.
    let old = old.with_element(held).map_err(explain)?;
    for (what, address) in channel.strides().chain([("offset", channel.base)]) {
        let Some(word) = task.register(address).filter(|_| old != new) else {
            continue;
        };
        let distance = old
            .translate(word.value.into(), new)
            .filter(|distance| distance.is_multiple_of(LINE));
        let distance = distance.ok_or_else(|| {
            format!(
                "the {} {what} {} of task {index} has no counterpart for {dtype}",
                channel.name, word.value
            )
        })?;
        editor
            .number(name(what, address), word, distance)
            .map_err(explain)?;
    }
    Ok(())
}
