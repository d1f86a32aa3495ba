//! The file that IREE's recorder wrote, and how it becomes the user's capture.

use std::io::{self, BufWriter, Write};

use halscope_analysis::walk;
use halscope_replay::Ending;
use halscope_replay::toolchain::Ran;
use halscope_rewrite::{copy_with_ir, reshape};

use super::{FailureKind, RecordFailure};
use crate::files::WRITE_BUFFER;
use crate::ir::GivenIr;
use crate::{Error, OpenOptions, Result, Session, ToolError};

/// A capture as the recorder left it: without IR, and with inline weights up to three times.
pub(super) struct RawCapture {
    pub(super) session: Session,
    pub(super) steps: u64,
    pub(super) dispatches: u64,
    pub(super) failure: Option<RecordFailure>,
}

impl RawCapture {
    /// It is an error if the run left no capture, or gave up before its first dispatch. Such a
    /// capture would show nothing, and be in the way of the next try.
    pub(super) fn open(name: &str, ran: &Ran, ir: Option<GivenIr>) -> Result<Self> {
        let nothing_recorded = || Error::Tool {
            name: name.to_owned(),
            error: Box::new(ToolError::NothingRecorded {
                ending: ran.failure.unwrap_or(Ending::Status(0)),
                log: ran.log.clone(),
            }),
        };
        let session = Session::open_with(&ran.capture, &OpenOptions::default(), ir)
            .map_err(|_| nothing_recorded())?;
        let capture = session.capture().map_err(|_| nothing_recorded())?;
        let failure = RecordFailure::of(ran, capture.declared_length().is_some());
        let run = walk(&capture, |_, _| {});
        let (steps, dispatches) = (run.steps, run.dispatches);
        drop(run);
        if dispatches == 0
            && (failure.as_ref()).is_some_and(|it| it.kind == FailureKind::DuringWork)
        {
            return Err(nothing_recorded());
        }
        Ok(Self {
            session,
            steps,
            dispatches,
            failure,
        })
    }

    /// Whether the run came to its end.
    pub(super) fn is_complete(&self) -> bool {
        (self.failure.as_ref()).is_none_or(|failure| failure.kind == FailureKind::AtExit)
    }

    /// Writes it with this encoded IR. A complete run is compacted on the way. Any other keeps
    /// every record, since a failed call or a missing end is evidence of what went wrong.
    pub(super) fn write(&self, ir: Option<Vec<u8>>, out: &mut impl Write) -> Result<()> {
        let capture = self.session.capture()?;
        let stream = self.session.input().streaming(out);
        let mut stream = BufWriter::with_capacity(WRITE_BUFFER, stream);
        if self.is_complete() {
            let options = reshape::Options {
                compact: true,
                ir,
                ..Default::default()
            };
            // With these options only the output can fail.
            (reshape::Plan::new(&capture, &options))
                .and_then(|plan| plan.write(&mut stream))
                .map_err(io::Error::other)?;
        } else {
            copy_with_ir(&capture, ir.as_deref(), &mut stream)?;
        }
        Ok(stream.flush()?)
    }
}
