//! Recognising a runner that the machine stopped. Such a death may well repeat, so running again
//! would not tell it from a fault of the program.

use std::io::{ErrorKind, Write};
use std::path::Path;

use signal_hook::consts::{
    SIGALRM, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
};

use crate::{Ending, MachineFault};

/// A shell exits with this plus the signal that killed its command.
const SHELL_SIGNAL_BASE: i32 = 128;
/// A disk that has no room for this many bytes counts as full.
const TRIAL_WRITE: usize = 64 << 10;

/// What the C library, IREE and the GPU drivers print, in lower case.
const MESSAGES: [(&str, MachineFault); 11] = [
    ("no space left on device", MachineFault::DiskFull),
    ("quota exceeded", MachineFault::DiskFull),
    ("file too large", MachineFault::FileSizeLimit),
    ("file size limit exceeded", MachineFault::FileSizeLimit),
    ("cannot allocate memory", MachineFault::OutOfMemory),
    ("out of memory", MachineFault::OutOfMemory),
    ("out_of_memory", MachineFault::OutOfMemory),
    ("outofmemory", MachineFault::OutOfMemory),
    ("error_out_of_device_memory", MachineFault::OutOfMemory),
    ("error_out_of_host_memory", MachineFault::OutOfMemory),
    ("failed to map segment", MachineFault::OutOfMemory),
];

/// What the machine did to a runner that worked in `folder`, if there is a sign of anything.
pub(super) fn fault(ending: Ending, log: &str, folder: &Path) -> Option<MachineFault> {
    let signal = match ending {
        Ending::Signal(signal) => signal,
        Ending::Status(status) => status - SHELL_SIGNAL_BASE,
        Ending::Timeout(_) => return None,
    };
    (from_signal(signal))
        .or_else(|| is_full(folder).then_some(MachineFault::DiskFull))
        .or_else(|| from_log(log))
}

fn from_signal(signal: i32) -> Option<MachineFault> {
    Some(match signal {
        SIGKILL => MachineFault::Killed,
        SIGXFSZ => MachineFault::FileSizeLimit,
        SIGXCPU => MachineFault::CpuTimeLimit,
        SIGTERM | SIGINT | SIGHUP | SIGQUIT | SIGALRM | SIGPIPE | SIGUSR1 | SIGUSR2 => {
            MachineFault::Signalled(signal)
        }
        _ => return None,
    })
}

fn from_log(log: &str) -> Option<MachineFault> {
    let log = log.to_ascii_lowercase();
    let known = MESSAGES.iter().find(|(message, _)| log.contains(message));
    // IREE gives the same status to a kernel that asks for too much workgroup-local memory.
    let is_exhausted = log.contains("resource_exhausted") && !log.contains("local memory");
    (known.map(|&(_, fault)| fault)).or(is_exhausted.then_some(MachineFault::OutOfMemory))
}

fn is_full(folder: &Path) -> bool {
    let written = tempfile::tempfile_in(folder).and_then(|mut f| f.write_all(&[1; TRIAL_WRITE]));
    written.is_err_and(|e| matches!(e.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}

#[cfg(test)]
mod tests {
    use signal_hook::consts::{SIGABRT, SIGSEGV};

    use super::*;

    #[test]
    fn only_what_no_kernel_can_cause_is_the_machines() {
        use {Ending::*, MachineFault::*};
        for (ending, log, expected) in [
            (Signal(SIGKILL), "", Some(Killed)),
            (Status(137), "Killed", Some(Killed)),
            (Signal(SIGTERM), "", Some(Signalled(SIGTERM))),
            (Signal(SIGXFSZ), "", Some(FileSizeLimit)),
            (Status(1), "write: No space left on device", Some(DiskFull)),
            (
                Signal(SIGABRT),
                "CUDA_ERROR_OUT_OF_MEMORY",
                Some(OutOfMemory),
            ),
            (Status(1), "RESOURCE_EXHAUSTED; malloc", Some(OutOfMemory)),
            (Status(1), "RESOURCE_EXHAUSTED; 9b of local memory", None),
            (Signal(SIGSEGV), "", None),
            (Status(139), "Segmentation fault", None),
            (Status(1), "OUT_OF_RANGE", None),
        ] {
            let found = fault(ending, log, &std::env::temp_dir());
            assert_eq!(found, expected, "{ending:?} {log}");
        }
    }
}
