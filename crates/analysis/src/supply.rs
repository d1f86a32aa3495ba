//! The data that a program is given from outside.

use crate::{Action, Objects, Span, Step};

/// What data is to the program. A capture does not say, so this goes by how the data arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The host writes it into a buffer, or has the device do so.
    Input,
    /// It is read from a file, or goes into a buffer that is declared constant.
    Weights,
}

impl Role {
    /// Its name in text and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Weights => "weights",
        }
    }
}

/// Data that a step brings into a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Supply<'a> {
    /// What it is to the program.
    pub role: Role,
    /// Where it goes.
    pub target: Span,
    /// The data, if the capture embeds it.
    pub bytes: Option<&'a [u8]>,
    /// The id of the file that it is read from, and the offset in that.
    pub file: Option<(u64, u64)>,
}

impl<'a> Supply<'a> {
    /// What `step` brings in, if anything.
    #[inline]
    pub fn of(step: &Step<'_, 'a>, objects: &Objects<'a>) -> Option<Self> {
        let (role, target, bytes, file) = match step.action {
            Action::HostWrite { target, data } | Action::Update { target, data } => {
                let buffer = objects.buffer(target.buffer);
                let role = match buffer.is_some_and(|buffer| buffer.constant) {
                    true => Role::Weights,
                    false => Role::Input,
                };
                (role, target, Some(data), None)
            }
            Action::FileRead {
                file,
                offset,
                target,
                data,
            } => (Role::Weights, target, data, Some((file, offset))),
            _ => return None,
        };
        Some(Self {
            role,
            target,
            bytes,
            file,
        })
    }
}
