//! Measuring the CPU. The arithmetic is in assembly, so that no compiler or build profile changes it.
#![allow(unsafe_code, reason = "this is SIMD code")]

use std::hint::black_box;
use std::sync::Mutex;
use std::time::Instant;

use super::Peaks;

/// Each round takes a few milliseconds. The best counts, since other load can only slow a round down.
const ARITHMETIC_ROUNDS: usize = 8;
const COPY_ROUNDS: usize = 3;
const ITERATIONS: u64 = 1 << 19;
/// The bytes that all threads copy within, together. That is more than most caches hold, and still quick to allocate.
const MEMORY: usize = 128 << 20;
/// A CPU with many cores has a large cache too, so the total grows with the threads.
const MIN_MEMORY_OF_THREAD: usize = 16 << 20;

pub(super) fn measure(threads: usize) -> Option<Peaks> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .ok()?;
    // `work` returns its operations or bytes. Those per nanosecond are billions per second.
    let best_rate = |rounds, work: &(dyn Fn(usize) -> u64 + Sync)| {
        let round = |_| {
            let start = Instant::now();
            let amount: u64 = pool.broadcast(|thread| work(thread.index())).iter().sum();
            amount as f64 / start.elapsed().as_nanos().max(1) as f64
        };
        Some((0..rounds).map(round).fold(0.0, f64::max)).filter(|&rate| rate > 0.0)
    };
    let gflops = best_rate(ARITHMETIC_ROUNDS, &|_| multiply_and_add())?;
    let length = (MEMORY / threads).max(MIN_MEMORY_OF_THREAD);
    let buffers = pool.broadcast(|_| Mutex::new(vec![1_u8; length]));
    let copy = |thread: usize| {
        buffers[thread].lock().map_or(0, |mut buffer| {
            black_box(&mut buffer).copy_within(..length / 2, length / 2);
            length as u64
        })
    };
    let plural = if threads == 1 { "" } else { "s" };
    Some(Peaks {
        gflops,
        gbps: best_rate(COPY_ROUNDS, &copy)?,
        basis: format!("measured on {threads} thread{plural}, for f32 and for main memory"),
    })
}

/// Keeps the widest vector units busy, and returns the number of operations. Each register is a
/// chain of its own, and there are enough of them to hide the latency of every unit.
#[cfg(target_arch = "x86_64")]
fn multiply_and_add() -> u64 {
    macro_rules! on_registers {
        ($kind:literal) => {
            std::arch::asm!(
                "vzeroall",
                "2:",
                ".irp r,0,1,2,3,4,5,6,7,8,9,10,11",
                concat!("vfmadd231ps ", $kind, r"\r, ", $kind, "14, ", $kind, "15"),
                ".endr",
                "dec rax",
                "jnz 2b",
                "vzeroupper",
                inout("rax") ITERATIONS => _,
                clobber_abi("sysv64"),
                options(nomem, nostack),
            )
        };
    }
    let lanes = if is_x86_feature_detected!("avx512f") {
        // SAFETY: the CPU has the instructions, which change only registers that are declared.
        unsafe { on_registers!("zmm") };
        16
    } else if is_x86_feature_detected!("fma") {
        // SAFETY: as above.
        unsafe { on_registers!("ymm") };
        8
    } else {
        0
    };
    ITERATIONS * 12 * lanes * 2
}

#[cfg(target_arch = "aarch64")]
fn multiply_and_add() -> u64 {
    // SAFETY: every such CPU has NEON, and only registers that are declared change.
    unsafe {
        std::arch::asm!(
            ".irp r,0,1,2,3,4,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            r"movi v\r\().4s, #0",
            ".endr",
            "2:",
            ".irp r,1,2,3,4,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            r"fmla v\r\().4s, v0.4s, v0.4s",
            ".endr",
            "subs x9, x9, #1",
            "b.ne 2b",
            inout("x9") ITERATIONS => _,
            clobber_abi("C"),
            options(nomem, nostack),
        );
    }
    ITERATIONS * 20 * 4 * 2
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn multiply_and_add() -> u64 {
    0
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rates_are_in_billions_a_second() {
        let peaks = super::measure(1).unwrap();
        // No load makes a core faster, and none makes it stand still.
        assert!(0.0 < peaks.gflops && peaks.gflops < 2000.0, "{peaks:?}");
        assert!(0.0 < peaks.gbps && peaks.gbps < 2000.0, "{peaks:?}");
    }
}
