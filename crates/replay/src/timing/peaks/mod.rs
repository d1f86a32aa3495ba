//! The most that a device can do, against which a kernel's rates are judged.

mod cpu;
#[cfg(target_os = "linux")]
mod cuda;

use std::thread;

use crate::{Replay, devices};

/// A device's greatest rates.
#[derive(Clone, Debug, PartialEq)]
pub struct Peaks {
    /// Billions of operations on `f32` a second.
    pub gflops: f64,
    /// Billions of bytes a second, read and written together.
    pub gbps: f64,
    /// Where they come from, to follow "the peaks are".
    pub basis: String,
}

impl Replay<'_> {
    /// The peaks of its device, if that is the CPU or an NVIDIA GPU under CUDA. Measuring the CPU
    /// takes about a tenth of a second, during which nothing else should be timed.
    pub fn peaks(&self) -> Option<Peaks> {
        let device = self.devices.first()?;
        if self.devices.iter().any(|other| other != device) {
            return None;
        }
        match device.split_once(':').unwrap_or((device, "")) {
            (devices::LOCAL_SYNC, _) => cpu::measure(1),
            (devices::LOCAL_TASK, _) => cpu::measure(thread::available_parallelism().ok()?.get()),
            #[cfg(target_os = "linux")]
            (devices::CUDA, path) => cuda::rated(path.trim_matches('/')),
            _ => None,
        }
    }
}
