//! The results for programs, as docs/json.md describes them.

use halscope_hash::{Backend, Device};
use serde_json::{Value, json};

use super::measure::{Measurement, best};
use super::shape::Shape;

pub(super) fn document(
    devices: &[(Backend, Device)],
    shape: Shape,
    seed: u64,
    results: &[Measurement],
) -> Value {
    let devices = devices.iter().map(|(backend, device)| {
        json!({
            "backend": backend.name(),
            "name": device.name,
            "cores": device.cores,
            "execution_width": device.execution_width,
            "max_width": device.max_width,
        })
    });
    json!({
        "seed": seed,
        "record_size": shape.record_len(),
        "tree": shape == Shape::Tree,
        "devices": Value::from_iter(devices),
        "results": Value::from_iter(results.iter().map(result)),
        "best": best(results).map(result),
    })
}

fn result(result: &Measurement) -> Value {
    let (setting, on_cpu) = (result.setting, result.backend == Backend::Cpu);
    let mismatches = result.mismatches.first.iter().map(|mismatch| {
        json!({
            "index": mismatch.index,
            "expected": mismatch.expected.to_string(),
            "actual": mismatch.actual.to_string(),
        })
    });
    json!({
        "backend": result.backend.name(),
        "variant": setting.variant.name(),
        "memory": setting.memory.name(),
        "count": result.count,
        "width": (!on_cpu).then_some(setting.width),
        "threads": on_cpu.then_some(setting.width),
        "hashes_per_second": result.hashes_per_second(),
        "bytes_per_second": result.bytes_per_second(),
        "spread": result.spread,
        "runs": result.runs,
        "mismatches": result.mismatches.count,
        "first_mismatches": Value::from_iter(mismatches),
    })
}
