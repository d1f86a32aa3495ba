//! A step as a line of text.

use std::fmt::{self, Display};

use halscope_session::{Action, Dispatch, Place, SourceLine, Step, StepRead, StepTensor, Transfer};

use crate::term::style::{DIM, NAME, paint};
use crate::term::{Safe, Size};

/// A dispatch as a heading, with its kernel in colour.
pub(crate) fn place_text(place: &Place, line: Option<&SourceLine>) -> impl Display {
    place.text(|kernel| paint(NAME, Safe(kernel)), line.map(Safe))
}

/// The whole line: the step's index, what it does, and where it comes from.
pub(crate) fn step_text(step: &Step) -> impl Display {
    let origin = fmt::from_fn(move |f| {
        write!(f, "(record {}", step.record)?;
        if step.has_other_devices {
            write!(f, ", device {}", step.device)?;
        }
        if let Action::Dispatch(dispatch) = &step.action
            && let Some(source) = &dispatch.source_line
        {
            write!(f, ", {}", Safe(source))?;
        }
        f.write_str(")")
    });
    fmt::from_fn(move |f| {
        match &step.action {
            Action::Dispatch(it) => write!(f, "{:>5}  dispatch {}  ", step.index, it.index)?,
            _ => write!(f, "{:>5}  {:<10}  ", step.index, step.kind.name())?,
        }
        write_action(f, &step.action)?;
        write!(f, "  {}", paint(DIM, &origin))
    })
}

fn write_action(f: &mut fmt::Formatter<'_>, action: &Action) -> fmt::Result {
    match action {
        Action::Buffer {
            buffer,
            size,
            memory_type,
        } => {
            write!(f, "b{buffer}  {}", Size(*size))?;
            (memory_type.iter()).try_for_each(|names| {
                f.write_str(" ")?;
                names.iter().try_for_each(|name| write!(f, " {name}"))
            })
        }
        Action::Transfer(transfer) => write_transfer(f, transfer),
        Action::Dispatch(dispatch) => write_dispatch(f, dispatch),
    }
}

fn write_transfer(f: &mut fmt::Formatter<'_>, transfer: &Transfer) -> fmt::Result {
    match (transfer.source, transfer.target, &transfer.file) {
        (Some(source), Some(target), _) => write!(f, "{source} -> {target}")?,
        (Some(source), None, Some(file)) => write!(f, "{source} -> {}", Safe(file))?,
        (None, Some(target), Some(file)) => write!(f, "{} -> {target}", Safe(file))?,
        (Some(span), None, None) | (None, Some(span), None) => write!(f, "{span}")?,
        (None, None, _) => {}
    }
    if let Some(name) = &transfer.parameter {
        write!(f, "  {}", paint(NAME, Safe(name)))?;
    }
    (transfer.pattern.iter()).try_for_each(|pattern| write!(f, " with {pattern}"))
}

fn write_dispatch(f: &mut fmt::Formatter<'_>, dispatch: &Dispatch) -> fmt::Result {
    write!(f, "kernel {}", paint(NAME, Safe(&dispatch.kernel)))?;
    if let Some([x, y, z]) = dispatch.workgroups {
        write!(f, "  workgroups {x}x{y}x{z}")?;
    }
    if let Some(span) = dispatch.workgroups_from {
        write!(f, "  workgroups from {span}")?;
    }
    for (index, constant) in dispatch.constants.iter().enumerate() {
        let before = if index == 0 { "  constants " } else { "," };
        write!(f, "{before}{constant}")?;
    }
    f.write_str(" ")?;
    let (Some(reads), Some(writes)) = (&dispatch.reads, &dispatch.writes) else {
        return (dispatch.bindings.iter()).try_for_each(|span| write!(f, " {span}"));
    };
    for (index, read) in reads.iter().enumerate() {
        f.write_str(if index == 0 { " " } else { ", " })?;
        write_read(f, read)?;
    }
    for (index, write) in writes.iter().enumerate() {
        f.write_str(if index == 0 { " -> " } else { ", " })?;
        write_tensor(f, write)?;
    }
    Ok(())
}

fn write_read(f: &mut fmt::Formatter<'_>, read: &StepRead) -> fmt::Result {
    if let Some(name) = &read.parameter {
        write!(f, "{} ", paint(NAME, Safe(name)))?;
    }
    write_tensor(f, &read.tensor)?;
    for (index, step) in read.from.iter().enumerate() {
        write!(f, "{}{step}", if index == 0 { " from step " } else { "+" })?;
    }
    Ok(())
}

fn write_tensor(f: &mut fmt::Formatter<'_>, tensor: &StepTensor) -> fmt::Result {
    (tensor.shape.iter()).try_for_each(|extent| write!(f, "{extent}x"))?;
    let layout = match (&tensor.tiling, tensor.is_dense) {
        (Some(_), _) => " tiled in",
        (None, false) => " strided in",
        (None, true) => "",
    };
    write!(f, "{}{layout} {}", tensor.dtype, tensor.span)
}
