//! An error as the terminal shows it.

use halscope_session::Error;
use halscope_session::advice::describe;

use crate::term;

/// Prints what one of IREE's programs said, if it failed, and then the error with its way out.
pub(crate) fn print(error: &anyhow::Error) {
    match error.downcast_ref() {
        Some(tool @ Error::Tool { .. }) => term::pass_on(tool.log()),
        Some(runner) => {
            for line in runner.log().lines().filter(|line| !line.trim().is_empty()) {
                term::note(format_args!("the runner says: {line}"));
            }
        }
        None => {}
    }
    term::error(describe(error.as_ref()));
}
