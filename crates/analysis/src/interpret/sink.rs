//! Handing events to a consumer that may fail with an error of any type.

use crate::{Event, Objects};

/// Whatever takes the events. It is a trait object so that the interpreter is compiled only once.
pub(super) type Sink<'s, 'a> = &'s mut dyn FnMut(Event<'_, 'a>, &Objects<'a>) -> Delivery;

/// Whether the sink took the events, so that the interpreter may go on.
pub(super) type Delivery = Result<(), Stopped>;

/// The sink has failed, and has kept its error.
pub(super) struct Stopped;

/// Runs `work` with a sink of any error type.
pub(super) fn with_sink<'a, T, E>(
    mut sink: impl FnMut(Event<'_, 'a>, &Objects<'a>) -> Result<(), E>,
    work: impl FnOnce(Sink<'_, 'a>) -> Result<T, Stopped>,
) -> Result<T, E> {
    let mut failure = None;
    let result = work(&mut |event, objects| {
        sink(event, objects).map_err(|error| {
            failure = Some(error);
            Stopped
        })
    });
    result.map_err(|Stopped| failure.expect("only the sink stops the interpreter"))
}
