//! `halscope profile` on CUDA. Without a GPU, a script stands in for the driver and for CUPTI.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use halscope_testkit::{Folder, Program, tool};
use serde_json::{Value, json};

use super::{replay, sample, script};

fn profile(command: Program) -> Value {
    command.args(["--json", "--repeat=2"]).exits(0).json()
}

fn times(found: &Value) -> Vec<u64> {
    let dispatches = found["dispatches"].as_array().unwrap().iter();
    Vec::from_iter(dispatches.map(|it| it["nanoseconds"].as_u64().unwrap()))
}

/// Profiles a CPU's capture as if on CUDA. Before the runner, `driver` runs with `$capture` set.
fn pretending(driver: &str) -> Value {
    let folder = Folder::default();
    let lines = format!(
        "for capture; do :; done\n\
         if [ -n \"$CUDA_INJECTION64_PATH\" ]; then {driver}; fi\n\
         exec \"$RUNNER\" --device=local-sync \"$capture\""
    );
    let command = replay("profile", sample("mlp"))
        .env("RUNNER", tool("iree-run-replay"))
        .env("HALSCOPE", env!("CARGO_BIN_EXE_halscope"))
        .args(["--device=cuda", "--runner"]);
    profile(command.arg(script(&folder, &lines)))
}

/// Records for the capture's dispatches, last first, in which the three take 1, 2 and 3 ms.
fn recording(edit: &str) -> String {
    format!(
        r#"("$HALSCOPE" steps "$capture" | awk '$2 == "dispatch" {{ n++; start = n * 10000000
             print "kernel", n, 0, start, start + ((n - 1) % 3 + 1) * 1000000, $5 }}' |
           tac | sed '{edit}'; echo end) > "$HALSCOPE_CUPTI_RECORDS""#
    )
}

fn assert_repeated(found: &Value, reason: &str) {
    assert_eq!(found["source"], "repeated", "{found}");
    assert_eq!(times(found).len(), 3);
    let notes = found["notes"].to_string();
    assert!(
        notes.contains(reason) && notes.contains("warm caches"),
        "{notes}"
    );
}

#[test]
#[ignore = "needs IREE's runner"]
fn each_record_is_given_to_its_dispatch() {
    let found = pretending(&recording(""));
    assert_eq!(found["source"], "cupti", "{found}");
    assert_eq!(
        json!(times(&found)),
        json!([1_000_000, 2_000_000, 3_000_000])
    );
}

#[test]
#[ignore = "needs IREE's runner"]
fn records_that_do_not_fit_are_not_used() {
    assert_repeated(&pretending(&recording("1d")), "saw 5 dispatches of 6");
    assert_repeated(&pretending(&recording("2s/$/_other/")), "another kernel");
    assert_repeated(&pretending(":"), "did not load");
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_injected_library_loads_and_says_how_to_get_cupti() {
    let load = "import ctypes, os; \
        ctypes.CDLL(os.environ[\"CUDA_INJECTION64_PATH\"]).InitializeInjection()";
    let driver = format!("HALSCOPE_CUPTI_CANDIDATES=absent.so python3 -c '{load}'");
    assert_repeated(&pretending(&driver), "pip install nvidia-cuda-cupti");
}

mod with_gpu {
    use super::*;

    #[test]
    #[ignore = "needs an NVIDIA GPU, CUPTI and IREE's runner"]
    fn cupti_times_every_kernel_with_streams_and_with_graphs() {
        let folder = Folder::default();
        for streams in [true, false] {
            let lines = format!("exec \"$RUNNER\" --cuda_use_streams={streams} \"$@\"");
            let command = replay("profile", sample("mlp-cuda"))
                .env("RUNNER", tool("iree-run-replay"))
                .env("HALSCOPE_RUNNER", script(&folder, &lines));
            let found = profile(command);
            assert_eq!(found["source"], "cupti", "{found}");
            assert_eq!(found["untimed"], json!([]));
            assert_eq!(times(&found).iter().filter(|&&time| time > 0).count(), 3);
            assert!(
                found["transfer_nanoseconds"].as_u64().unwrap() > 0,
                "{found}"
            );
        }
    }
}
