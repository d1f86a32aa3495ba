//! `halscope report`: the file and its data here, and the page in `with_browser`.

mod with_browser;

use std::fs;
use std::path::{Path, PathBuf};

use halscope_testkit::capture::{Builder, UNORDERED, mutate, range};
use halscope_testkit::{Folder, files_in, testdata, tool};
use serde_json::{Value, json};

use crate::halscope;

const HOSTILE: &str =
    "</script><img src=x onerror=alert(1)><!--<script>\"'&amp;{nonce}\u{2028}\u{202e}";

/// Writes the report of a capture into `folder`.
#[track_caller]
fn report(folder: &Folder, capture: &Path, flags: &[&str], code: i32) -> PathBuf {
    let out = folder.join("report.html");
    let command = halscope().arg("report").arg(capture).args(flags);
    command.args(["--force", "-o"]).arg(&out).exits(code);
    out
}

fn sample(name: &str) -> PathBuf {
    testdata(format!("{name}.ireereplay"))
}

/// The flag that names the pinned runner.
fn runner() -> String {
    format!("--runner={}", tool("iree-run-replay").display())
}

fn data(report: &Path) -> Value {
    let page = fs::read_to_string(report).unwrap();
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    let (json, _) = rest.split_once("</script>").unwrap();
    serde_json::from_str::<Value>(json).unwrap()["data"].take()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
#[ignore = "needs IREE's runner"]
fn verifying_no_dispatch_is_refused_as_verify_refuses_it() {
    let (folder, capture) = (Folder::default(), sample("ir/cache"));
    let out = folder.join("report.html");
    let command = halscope().arg("report").arg(capture).arg(runner());
    let command = command.args(["--verify", "--kernel=none", "-o"]).arg(&out);
    assert!(command.exits(2).stderr.contains("matches none"));
    assert!(!out.exists());
}

#[test]
#[ignore = "needs IREE's runner"]
fn against_holds_what_compare_finds() {
    let (folder, capture, runner) = (Folder::default(), sample("captures/mlp"), runner());
    let against = |other: &str, more: &[&str], code| {
        let other = format!("--against=testdata/captures/{other}.ireereplay");
        let flags = [&[&*other, &*runner], more].concat();
        data(&report(&folder, &capture, &flags, code))["against"].take()
    };
    let tiled = against("mlp-dt", &[], 0);
    assert_eq!(
        (&tiled["agrees"], &tiled["paired"]),
        (&json!(true), &json!(2))
    );
    let unpaired = "1 of A's 3 dispatches and 4 of B's 6 could not be paired.";
    assert_eq!(tiled["notes"], json!([unpaired]));

    let exact = against("mlp-vmvx", &["--atol=0", "--rtol=0"], 1);
    assert_eq!(
        (&exact["agrees"], &exact["first"]),
        (&json!(false), &json!(10))
    );
}

/// A capture in which the kernel, the scope, the file and the capture itself have hostile names.
fn hostile(folder: &Folder) -> PathBuf {
    let mut builder = Builder::default();
    let executable = builder.executable(&[(HOSTILE, 1, 1)]);
    let file = builder.external_file(HOSTILE, 64);
    builder.begin_scope(HOSTILE);
    let buffer = builder.allocate(64);
    builder.file_read(file, 0, range(buffer, 0, 64), UNORDERED);
    let commands = builder.begin(true, 0);
    builder.dispatch(commands, (executable, 0), &[7], &[range(buffer, 0, 64)]);
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.end_scope(HOSTILE);
    folder.write("<img onerror=alert(1) src=x>'.ireereplay", builder.finish())
}

/// 100,000 steps in 25,000 scopes of four: allocate, dispatch, dispatch, release. The peak is at
/// step 60,000, and step 40,003 reads past the end of its buffer instead of releasing it.
fn long(folder: &Folder) -> PathBuf {
    let mut builder = Builder::default();
    let executable = builder.executable(&[("even", 0, 1), ("odd", 0, 1)]);
    let commands = builder.begin(false, 1);
    for kernel in 0..2 {
        let slot = halscope_testkit::capture::slot(0, 0, 64);
        builder.dispatch(commands, (executable, kernel), &[], &[slot]);
    }
    builder.end(commands);
    for round in 0..25_000 {
        builder.begin_scope("round");
        let buffer = builder.alloca(if round == 15_000 { 4096 } else { 64 }, UNORDERED);
        builder.execute(commands, &[range(buffer, 0, 64)], UNORDERED);
        match round {
            10_000 => builder.host_read(buffer, 32, 64),
            _ => builder.dealloca(buffer, UNORDERED),
        }
        builder.end_scope("round");
    }
    folder.write("long.ireereplay", builder.finish())
}

#[test]
fn every_sample_has_the_steps_and_findings_that_the_other_commands_give() {
    let folder = Folder::default();
    for kind in ["captures", "damaged"] {
        for capture in files_in(testdata(kind), ".ireereplay") {
            let ask = |command| halscope().args([command, "--json"]).arg(&capture).run();
            let check = ask("check");
            let data = data(&report(&folder, &capture, &[], check.code.unwrap()));
            let steps: Vec<_> = list(&data["cells"])
                .iter()
                .map(|c| c["step"].clone())
                .collect();
            assert_eq!(steps, ask("steps").json_lines(), "{capture:?}");
            assert_eq!(data["errors"], check.json()["errors"], "{capture:?}");
            let live = list(&data["cells"])
                .iter()
                .filter_map(|cell| cell["live"].as_u64());
            assert_eq!(data["info"]["peak_bytes"], live.max().unwrap_or(0));
        }
    }
}

#[test]
fn names_never_reach_the_markup() {
    let folder = Folder::default();
    let report = report(&folder, &hostile(&folder), &[], 0);
    let page = fs::read_to_string(&report).unwrap();
    assert!(!page.contains("<img") && !page.contains("<!--"));
    assert_eq!(page.matches("</script").count(), 2);
    assert!(page.contains("default-src 'none'") && !page.contains("://"));
    assert_eq!(data(&report)["kernels"][0]["name"], HOSTILE);
}

#[test]
fn a_long_capture_is_aggregated_without_losing_a_count() {
    let folder = Folder::default();
    let data = data(&report(&folder, &long(&folder), &[], 1));
    let cells = list(&data["cells"]);
    assert!(cells.len() < 25_000 && list(&data["scopes"][0]).len() < 5000);
    assert!(
        cells
            .windows(2)
            .all(|pair| pair[0]["end"] == pair[1]["start"])
    );
    let parts = || cells.iter().flat_map(|cell| list(&cell["parts"]));
    let sum = |parts: &mut dyn Iterator<Item = &Value>| -> u64 {
        parts.map(|part| part[3].as_u64().unwrap()).sum()
    };
    assert_eq!(sum(&mut parts()), 100_000);
    assert_eq!(sum(&mut parts().filter(|part| part[2] == 1)), 25_000);
    let scopes = list(&data["scopes"][0])
        .iter()
        .filter_map(|bar| bar["count"].as_u64());
    assert_eq!(scopes.sum::<u64>(), 25_000);

    let is_in_full = |step: u64| cells.iter().any(|cell| cell["step"]["step"] == step);
    assert!(
        [0, 9999, 40_003, 60_000, 99_999]
            .into_iter()
            .all(is_in_full)
    );
    assert!(!is_in_full(50_000));
    assert_eq!(data["buffers"][0]["size"], 4096);
}

#[test]
fn the_selector_chooses_what_stays_in_full() {
    let folder = Folder::default();
    let data = data(&report(
        &folder,
        &long(&folder),
        &["--step", "50000..50010"],
        1,
    ));
    let is_in_full = |step: u64| {
        list(&data["cells"])
            .iter()
            .any(|c| c["step"]["step"] == step)
    };
    assert!(is_in_full(50_000) && is_in_full(50_009) && is_in_full(40_003));
    assert!(!is_in_full(50_010) && !is_in_full(5000));
}

#[test]
fn a_long_name_in_a_loop_does_not_swell_the_file() {
    let mut builder = Builder::default();
    let executable = builder.executable(&[(&"<".repeat(50_000), 0, 0)]);
    let commands = builder.begin(false, 0);
    builder.dispatch(commands, (executable, 0), &[], &[]);
    builder.end(commands);
    (0..2000).for_each(|_| builder.execute(commands, &[], UNORDERED));
    let folder = Folder::default();
    let report = report(&folder, &folder.write("in", builder.finish()), &[], 0);
    assert!(fs::metadata(&report).unwrap().len() < 20_000_000);
    assert_eq!(data(&report)["kernels"][0]["dispatches"], 2000);
}

#[test]
fn mutated_captures_get_a_report_or_an_error() {
    let capture = fs::read(sample("captures/twodev")).unwrap();
    for seed in 0..40 {
        for command in ["report", "export"] {
            let run = halscope()
                .args([command, "-", "-o", "-"])
                .stdin(mutate(&capture, seed))
                .run();
            assert!(matches!(run.code, Some(0 | 1)), "{seed}: {}", run.stderr);
        }
    }
}

#[test]
fn the_output_is_reproducible_and_replaces_nothing_unasked() {
    let (folder, capture) = (Folder::default(), sample("captures/mlp"));
    let out = report(&folder, &capture, &[], 0);
    let again = || halscope().arg("report").arg(&capture).arg("-o");
    assert_eq!(again().arg("-").exits(0).bytes, fs::read(&out).unwrap());
    assert!(again().arg(&out).exits(2).stderr.contains("--force"));
    assert_eq!(data(&out)["name"], json!("mlp.ireereplay"));

    let wrong = halscope().args(["report", "Cargo.toml", "-o"]);
    wrong.arg(folder.join("other.html")).exits(2);
    assert_eq!(folder.names(), ["report.html"]);
}

#[test]
fn only_values_and_against_need_a_runner_and_the_help_says_what_they_do() {
    let (folder, capture) = (Folder::default(), sample("captures/mlp"));
    report(&folder, &capture, &["--runner=/no/such/runner"], 0);
    let nothing = Folder::default();
    report(
        &nothing,
        &capture,
        &["--runner=/no/such/runner", "--values"],
        2,
    );
    assert!(nothing.names().is_empty());
    let help = halscope().args(["report", "-h"]).exits(0).stdout;
    assert!(help.contains("A capture is a program"));
}

#[test]
#[ignore = "needs IREE"]
fn values_find_a_nan_that_the_output_hides() {
    let (folder, flags) = (Folder::default(), ["--values", &runner()]);
    let hidden = data(&report(&folder, &sample("captures/nan_hidden"), &flags, 1));
    let first = &hidden["cells"][hidden["values"]["first_nan"].as_u64().unwrap() as usize];
    assert_eq!(
        json!([first["step"]["dispatch"], first["range"]["nan"]]),
        json!([2, 8])
    );

    let clean = data(&report(&folder, &sample("captures/mlp"), &flags, 0));
    assert_eq!(
        clean["values"],
        json!({"first_nan": null, "first_inf": null, "notes": []})
    );
    // The last dispatch is a softmax over rows of eight.
    let softmax = list(&clean["cells"])
        .iter()
        .rfind(|cell| cell["range"].is_object());
    assert!((softmax.unwrap()["range"]["mean"].as_f64().unwrap() - 0.125).abs() < 1e-6);
}

#[test]
#[ignore = "needs IREE"]
fn a_runner_that_fails_still_leaves_a_report() {
    let (folder, flags) = (
        Folder::default(),
        ["--values", "--device=no-such", &runner()],
    );
    let data = data(&report(&folder, &sample("captures/mlp"), &flags, 2));
    assert!(
        data["values"]["notes"][0]
            .as_str()
            .unwrap()
            .contains("the runner failed")
    );
}

#[test]
fn a_recording_that_ended_in_a_failed_call_is_told_even_after_compacting() {
    let folder = Folder::default();
    let (capture, compact) = (sample("faults/failed-call"), folder.join("compact"));
    let rewrite = halscope().args(["rewrite", "--compact"]).arg(&capture);
    rewrite.arg("-o").arg(&compact).run();
    for capture in [capture, compact] {
        let finding = &data(&report(&folder, &capture, &[], 1))["findings"][0];
        assert_eq!(finding["code"], "failed-call");
        assert!(
            finding["message"]
                .as_str()
                .unwrap()
                .contains("OUT_OF_RANGE")
        );
    }
}
