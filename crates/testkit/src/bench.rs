//! Benchmarks of whole commands: their inputs, their time and their memory.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Instant;
use std::{env, fs};

use wait4::Wait4;

use crate::{Program, root, testdata, tool};

/// Runs the commands in turn, `turns` times after a warm-up, with their output discarded.
///
/// Prints each one's median time, how many times faster that is than the first one's, and its
/// peak resident memory. They may exit 0 or 1.
pub fn commands(title: &str, turns: usize, commands: Vec<(&str, Program)>) {
    let mut rows: Vec<_> = (commands.into_iter())
        .map(|(name, program)| (name, program.into_command(), Vec::new(), 0))
        .collect();
    for _ in 0..=turns {
        for (name, command, times, peak) in &mut rows {
            let start = Instant::now();
            let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
            let used = child.and_then(|mut child| child.wait4()).unwrap();
            times.push(start.elapsed().as_secs_f64());
            assert!(
                matches!(used.status.code(), Some(0 | 1)),
                "{name}: {}",
                used.status
            );
            *peak = used.rusage.maxrss.max(*peak);
        }
    }
    println!("\n{title}");
    let mut peer = None;
    for (name, _, times, peak) in &mut rows {
        let median = crate::race::median_after_warm_up(times);
        let (ratio, peak) = (
            *peer.get_or_insert(median) / median,
            *peak as f64 / f64::from(1 << 20),
        );
        println!(
            "  {name:40}{:10.1} ms{ratio:8.2}x{peak:8.1} MiB",
            median * 1e3
        );
    }
}

/// Runs a command once, and prints its peak resident memory without that of its children, which
/// [`commands`] includes. It needs Linux, and misses what the last millisecond adds.
pub fn own_memory(name: &str, program: Program) {
    let mut command = program.into_command();
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let (path, mut peak_kib) = (format!("/proc/{}/status", child.id()), f64::NAN);
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(&path).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let kib = line.and_then(|line| line.trim_end_matches("kB").trim().parse().ok());
        peak_kib = kib.unwrap_or(peak_kib);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    println!(
        "  {name:40}{:8.1} MiB without the runner",
        peak_kib / 1024.0
    );
}

/// A real capture of `loop.mlir` with this many iterations, recorded on first use.
/// [`MILLION`] of them give 1.14 million records.
pub fn loop_capture(iterations: u32) -> PathBuf {
    let folder = root().join("target/bench-data");
    let capture = folder.join(format!("loop-{iterations}.ireereplay"));
    if !capture.exists() {
        fs::create_dir_all(&folder).unwrap();
        Program::new(tool("iree-compile"))
            .arg(testdata("captures/loop.mlir"))
            .args([
                "--iree-hal-target-device=local",
                "--iree-hal-local-target-device-backends=llvm-cpu",
            ])
            .args(["--iree-llvmcpu-target-cpu=host", "-o", "loop.vmfb"])
            .cwd(&folder)
            .exits(0);
        Program::new(tool("iree-benchmark-module"))
            .args([
                "--device=local-sync",
                "--module=loop.vmfb",
                "--function=main",
            ])
            .arg(format!(
                "--input=@{}",
                testdata("captures/loop.in0.npy").display()
            ))
            .arg(format!("--benchmark_min_time={iterations}x"))
            .arg("--device_replay_output=unfinished")
            .cwd(&folder)
            .exits(0);
        fs::rename(folder.join("unfinished"), &capture).unwrap();
    }
    capture
}

/// The iterations of the million-record capture.
pub const MILLION: u32 = 5000;

/// A file that `scripts/models/record.py` made, in `HALSCOPE_BENCH_DATA` or else in
/// `target/bench-data`.
pub fn minilm(name: &str) -> PathBuf {
    let folder = env::var_os("HALSCOPE_BENCH_DATA").unwrap_or("target/bench-data".into());
    let path = root().join(folder).join(name);
    assert!(
        path.exists(),
        "{} is missing: see docs/performance.md",
        path.display()
    );
    path
}
