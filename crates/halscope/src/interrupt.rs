//! Signals: the library's clean-ups run before one ends the program.

use std::sync::Arc;
use std::{fs, io, thread};

use halscope_session::cleanup;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

/// Turns the signal for exceeding `ulimit -f` into a failed write, which is cleaned up after.
pub(crate) fn survive_file_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

/// Starts the thread that cleans up on SIGINT, SIGTERM or SIGHUP.
pub(crate) fn watch_signals() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    if !ignores_hangup() {
        signals.add_signal(SIGHUP)?;
    }
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            cleanup::run_all_and(|| drop(signal_hook::low_level::emulate_default_handler(signal)));
        }
    })?;
    Ok(())
}

/// Whether the program was started under `nohup`, as far as the system says.
fn ignores_hangup() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (SIGHUP - 1) & 1 == 1)
}
