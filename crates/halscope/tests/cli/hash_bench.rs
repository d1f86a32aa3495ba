//! `halscope hash-bench`.

use std::fs;

use halscope_hash::{Backend, Hasher};
use halscope_testkit::{Folder, Program};
use serde_json::{Value, json};

use crate::halscope;

fn bench(args: &str) -> Program {
    halscope().arg("hash-bench").args(args.split_whitespace())
}

/// The values of some keys, for each result.
fn columns(document: &Value, keys: &[&str]) -> Value {
    let results = document["results"].as_array().unwrap().iter();
    results
        .map(|result| Value::from_iter(keys.iter().map(|key| result[key].clone())))
        .collect()
}

#[test]
fn measures_and_checks_every_variant_of_the_cpu() {
    let document = bench("--backend cpu --count 1001 --seed 9 --json")
        .exits(0)
        .json();
    let variants = Hasher::new(Backend::Cpu).unwrap().variants();
    let expected: Value = variants
        .iter()
        .map(|v| json!(["cpu", v.name(), "shared", 1001, 0]))
        .collect();
    assert_eq!(
        columns(
            &document,
            &["backend", "variant", "memory", "count", "mismatches"]
        ),
        expected
    );
    assert!(document["best"]["hashes_per_second"].as_f64().unwrap() > 0.0);
    assert_eq!(document["seed"], 9);
    assert!(document["devices"][0]["execution_width"].is_u64());
}

#[test]
fn lists_are_swept_in_full_and_any_count_works() {
    let document = bench("--backend portable --count 2^3,0,8 --threads 2,1 --json")
        .exits(0)
        .json();
    let expected = json!([
        ["portable", 0, 1],
        ["portable", 0, 2],
        ["portable", 8, 1],
        ["portable", 8, 2]
    ]);
    assert_eq!(
        columns(&document, &["variant", "count", "threads"]),
        expected
    );
    assert_eq!(document["results"][0]["hashes_per_second"], 0.0);
}

#[test]
fn the_report_says_what_is_timed_and_ends_with_the_best_setting() {
    let flags = "--backend cpu --variant portable --memory shared --count 2^10 --threads 1";
    let run = bench(flags).exits(0);
    for part in [
        "execution width",
        "median",
        "spread",
        "GB/s",
        "times the whole call",
    ] {
        assert!(run.stdout.contains(part), "{}", run.stdout);
    }
    let last = run.stdout.lines().last().unwrap();
    assert!(
        last.starts_with("Best: ") && last.ends_with(flags),
        "{last}"
    );
    assert_eq!(run.stderr, "");
}

#[test]
fn trees_and_records_of_any_size_are_measured_and_checked() {
    for (flag, size) in [
        ("--tree", 16384),
        ("--record-size 1", 1),
        ("--record-size 1000", 1000),
    ] {
        let flags = format!(
            "{flag} --backend cpu --variant portable --memory shared --count 9 --threads 1"
        );
        let document = bench(&flags).arg("--json").exits(0).json();
        assert_eq!(document["record_size"], size);
        assert_eq!(document["tree"], flag == "--tree");
        let rate = |key: &str| document["best"][key].as_f64().unwrap();
        let bytes_each = rate("bytes_per_second") / rate("hashes_per_second");
        assert_eq!(bytes_each.round(), f64::from(size));
        assert!(bench(&flags).exits(0).stdout.trim_end().ends_with(&flags));
    }
}

#[test]
fn the_plot_has_a_point_for_each_count_and_replaces_nothing() {
    let folder = Folder::default();
    let plot = || bench("--variant portable --count 0,1,100 --svg plot.svg").cwd(folder.path());
    plot().exits(0);
    let svg = fs::read_to_string(folder.join("plot.svg")).unwrap();
    assert!(svg.starts_with("<svg ") && svg.ends_with("</svg>\n") && !svg.contains("NaN"));
    assert_eq!(svg.matches("<circle").count(), 3);
    assert!(plot().exits(2).stderr.contains("--force"));
}

#[test]
fn a_failure_keeps_what_was_measured_before_it() {
    let run = bench("--backend portable --count 10,2^50 --json").exits(2);
    assert_eq!(columns(&run.json(), &["count"]), json!([[10]]));
}

#[test]
fn what_cannot_be_measured_is_refused() {
    let foreign_gpu = if cfg!(target_os = "macos") {
        "cuda"
    } else {
        "metal"
    };
    let foreign_cpu = if cfg!(target_arch = "x86_64") {
        "neon"
    } else {
        "avx2"
    };
    for (args, message) in [
        ("--backend cpu --width 64", "--width 64 is for a GPU"),
        ("--backend cpu --variant v2", "--variant v2 is for a GPU"),
        (
            "--backend cpu --memory device",
            "--memory device is for a GPU",
        ),
        ("--backend cuda --threads 2", "--threads 2 is for the CPU"),
        ("--backend cpu --count 2^50", "out of memory"),
        ("--backend cpu --count 2^63", "out of memory"),
        ("--tree --width 64", "--width 64 is for 32-byte messages"),
        ("--tree --record-size 64", "cannot be used"),
        ("--record-size 0", "at least one byte"),
        (
            "--backend cpu --record-size 1000000000000000",
            "out of memory",
        ),
        ("--count 2^64", "expected a count"),
        (&format!("--backend {foreign_gpu}"), "not available"),
        (&format!("--variant {foreign_cpu}"), "no variant"),
    ] {
        let run = bench(args).exits(2);
        assert!(run.stderr.contains(message), "{args}: {}", run.stderr);
    }
}

mod with_gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn measures_and_checks_every_kind_of_memory() {
        let document = bench("--variant v4 --width 64 --count 100001 --json")
            .exits(0)
            .json();
        let expected = json!([["device", 64, 0], ["shared", 64, 0], ["staged", 64, 0]]);
        assert_eq!(
            columns(&document, &["memory", "width", "mismatches"]),
            expected
        );
        assert!(bench("--width 2048").exits(2).stderr.contains("impossible"));
        for flag in ["--tree", "--record-size 100"] {
            let flags = format!("{flag} --memory device,staged --count 5001 --json");
            let results = columns(&bench(&flags).exits(0).json(), &["memory", "mismatches"]);
            assert_eq!(results, json!([["device", 0], ["staged", 0]]));
        }
    }
}
