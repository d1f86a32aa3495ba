//! The commands that a rewrite moves or makes.

use halscope_analysis::{Action, Span};
use halscope_capture::payload::{BufferRef, CommandCopy, CommandFill, CommandUpdate, Dispatch};
use halscope_capture::{Operation, Payload};

/// A command whose references are direct, so that it can go in any command buffer.
#[derive(Clone, Debug)]
pub(crate) enum Command<'a> {
    Fill(Span, &'a [u8]),
    Update(Span, &'a [u8]),
    Copy(Span, Span),
    /// The command's own bindings are ignored in favour of the list.
    Dispatch(Dispatch<'a>, Vec<BufferRef>),
}

impl<'a> Command<'a> {
    /// The command that performs `action`, if a command buffer can hold one. `place` says where
    /// each of its ranges is.
    pub(crate) fn of(action: &Action<'_, 'a>, place: impl Fn(Span) -> Span) -> Option<Self> {
        Some(match *action {
            Action::Fill { target, pattern } => Self::Fill(place(target), pattern),
            Action::Update { target, data } => Self::Update(place(target), data),
            Action::Copy { source, target } => Self::Copy(place(source), place(target)),
            Action::Dispatch(launch) => {
                let dispatch = Dispatch {
                    workgroup_count_ref: (launch.workgroups_from)
                        .map_or_else(BufferRef::default, |span| direct(place(span))),
                    waits: &[],
                    signals: &[],
                    ..*launch.command
                };
                let bindings = launch.bindings.iter().map(|&span| direct(place(span)));
                Self::Dispatch(dispatch, bindings.collect())
            }
            _ => return None,
        })
    }

    pub(super) fn record(&self) -> (Operation, Payload<'_>) {
        match *self {
            Self::Fill(target, pattern) => (
                Operation::COMMAND_BUFFER_FILL_BUFFER,
                Payload::CommandFill(CommandFill {
                    target: direct(target),
                    pattern,
                    ..Default::default()
                }),
            ),
            Self::Update(target, data) => (
                Operation::COMMAND_BUFFER_UPDATE_BUFFER,
                Payload::CommandUpdate(CommandUpdate {
                    target: direct(target),
                    data,
                    ..Default::default()
                }),
            ),
            Self::Copy(source, target) => (
                Operation::COMMAND_BUFFER_COPY_BUFFER,
                Payload::CommandCopy(CommandCopy {
                    source: direct(source),
                    target: direct(target),
                    ..Default::default()
                }),
            ),
            Self::Dispatch(dispatch, ref bindings) => (
                Operation::COMMAND_BUFFER_DISPATCH,
                Payload::Dispatch(Dispatch {
                    bindings,
                    ..dispatch
                }),
            ),
        }
    }
}

pub(super) fn direct(span: Span) -> BufferRef {
    BufferRef::direct(span.buffer, span.offset, span.length)
}
