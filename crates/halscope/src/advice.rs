//! An error as the terminal shows it.

use halscope_session::Error;
use halscope_session::advice::way_out;

/// The error and its causes, then the way out if there is one.
pub(crate) fn explain(error: &anyhow::Error) -> String {
    let way_out = (error.chain()).find_map(|cause| way_out(cause.downcast_ref()?));
    match way_out {
        Some(way_out) => format!("{error:#}; {way_out}"),
        None => format!("{error:#}"),
    }
}

/// All that one of IREE's tools printed, if its failure is the error.
pub(crate) fn log_of(error: &anyhow::Error) -> &str {
    match error.downcast_ref() {
        Some(Error::Tool { error, .. }) => error.log(),
        _ => "",
    }
}
