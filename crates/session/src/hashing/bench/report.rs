//! The results in the shape of their JSON.

use halscope_hash::{Backend, Device, Digest};
use serde::Serialize;

use super::{Measurement, Shape, best};
use crate::as_text;

/// All that a benchmark measured.
#[derive(Serialize)]
pub struct Report {
    seed: u64,
    record_size: usize,
    tree: bool,
    devices: Vec<DeviceReport>,
    results: Vec<ResultReport>,
    best: Option<ResultReport>,
}

#[derive(Serialize)]
struct DeviceReport {
    backend: &'static str,
    name: String,
    cores: Option<u32>,
    execution_width: u32,
    max_width: Option<u32>,
}

#[derive(Serialize)]
struct ResultReport {
    backend: &'static str,
    variant: &'static str,
    memory: &'static str,
    count: usize,
    width: Option<u32>,
    threads: Option<u32>,
    hashes_per_second: f64,
    bytes_per_second: f64,
    spread: f64,
    runs: usize,
    mismatches: usize,
    first_mismatches: Vec<MismatchReport>,
}

#[derive(Serialize)]
struct MismatchReport {
    index: usize,
    #[serde(serialize_with = "as_text")]
    expected: Digest,
    #[serde(serialize_with = "as_text")]
    actual: Digest,
}

impl Report {
    /// The report on `results`, which were measured on `devices`.
    pub fn new(
        devices: &[(Backend, Device)],
        shape: Shape,
        seed: u64,
        results: &[Measurement],
    ) -> Self {
        let devices = devices.iter().map(|(backend, device)| DeviceReport {
            backend: backend.name(),
            name: device.name.clone(),
            cores: device.cores,
            execution_width: device.execution_width,
            max_width: device.max_width,
        });
        Self {
            seed,
            record_size: shape.record_len(),
            tree: shape == Shape::Tree,
            devices: devices.collect(),
            results: results.iter().map(ResultReport::new).collect(),
            best: best(results).map(ResultReport::new),
        }
    }
}

impl ResultReport {
    fn new(result: &Measurement) -> Self {
        let (setting, on_cpu) = (result.setting, result.backend == Backend::Cpu);
        let mismatches = result.mismatches.first.iter().map(|it| MismatchReport {
            index: it.index,
            expected: it.expected,
            actual: it.actual,
        });
        Self {
            backend: result.backend.name(),
            variant: setting.variant.name(),
            memory: setting.memory.name(),
            count: result.count,
            width: (!on_cpu).then_some(setting.width),
            threads: on_cpu.then_some(setting.width),
            hashes_per_second: result.hashes_per_second(),
            bytes_per_second: result.bytes_per_second(),
            spread: result.spread,
            runs: result.runs,
            mismatches: result.mismatches.count,
            first_mismatches: mismatches.collect(),
        }
    }
}
