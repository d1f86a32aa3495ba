//! What passes between a program and the outside: inputs, weights, and reads by the host.
//!
//! A capture does not say what is an input. It shows only writes and reads, and one of the host's
//! writes is no input at all: IREE 3.12 reads a result back by copying it on the host to a staging
//! buffer. To take that copy for an input would make two runs differ by their own results. To take
//! an input for such a copy would leave it uncompared. [`Traffic`] decides this for every command.

use foldhash::HashMap;
use serde::Serialize;

use crate::{Action, Objects, Span, Step};

/// What data is to the program. A capture does not say, so this goes by how the data arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The host writes it into a buffer, or has the device do so with an update.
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
    /// The step.
    pub step: u64,
    /// The record that describes the step.
    pub record: u64,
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
    #[inline]
    fn of(step: &Step<'_, 'a>, objects: &Objects<'a>) -> Option<Self> {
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
            step: step.index,
            record: step.record,
            role,
            target,
            bytes,
            file,
        })
    }
}

/// What one step is to the traffic between the program and the outside.
#[derive(Clone, Copy, Debug)]
pub enum Crossing<'a> {
    /// Data comes in.
    Supply(Supply<'a>),
    /// The host copies what it has just read to a staging buffer.
    HostCopy {
        /// The range that it read.
        source: Span,
        /// All of the staging buffer.
        target: Span,
    },
    /// The device reads a staging buffer that an earlier [`HostCopy`](Self::HostCopy) filled. A
    /// replay computes with the recorded bytes, so that earlier step is an input after all.
    FedBack(Supply<'a>),
    /// The host reads again what the step before read.
    RepeatedRead,
}

impl<'a> Crossing<'a> {
    /// The data that is now known to come in, at this step or at an earlier one.
    pub fn supply(self) -> Option<Supply<'a>> {
        match self {
            Self::Supply(supply) | Self::FedBack(supply) => Some(supply),
            Self::HostCopy { .. } | Self::RepeatedRead => None,
        }
    }
}

/// Classifies steps as they stream past.
#[derive(Debug, Default)]
pub struct Traffic<'a> {
    /// The range of the last step, if that was a host read.
    just_read: Option<Span>,
    /// By staging buffer, the host copy that last filled it and that the device has not read.
    host_copies: HashMap<u64, Supply<'a>>,
}

impl<'a> Traffic<'a> {
    /// Classifies the next step. It must be shown every step, in order.
    #[inline]
    pub fn step(&mut self, step: &Step<'_, 'a>, objects: &Objects<'a>) -> Option<Crossing<'a>> {
        let just_read = self.just_read.take();
        match step.action {
            Action::HostRead { source } => {
                self.just_read = Some(source);
                (just_read == Some(source)).then_some(Crossing::RepeatedRead)
            }
            Action::Copy { source, .. } => {
                (self.host_copies.remove(&source.buffer)).map(Crossing::FedBack)
            }
            Action::HostWrite { target, .. } => {
                let supply = Supply::of(step, objects)?;
                let Some(source) = just_read.filter(|&read| is_host_copy(read, target, objects))
                else {
                    return Some(Crossing::Supply(supply));
                };
                self.host_copies.insert(target.buffer, supply);
                Some(Crossing::HostCopy { source, target })
            }
            _ => Supply::of(step, objects).map(Crossing::Supply),
        }
    }
}

/// That a write follows a read of the same length proves nothing: a decoding loop reads one token
/// and writes the next. The evidence is that the write fills a buffer which no kernel can bind.
fn is_host_copy(source: Span, target: Span, objects: &Objects<'_>) -> bool {
    source.length == target.length
        && source.buffer != target.buffer
        && (objects.buffer(target.buffer)).is_some_and(|b| b.staging && b.size == target.length)
}
