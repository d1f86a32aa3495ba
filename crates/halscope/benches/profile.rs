//! How exact `profile` is, what it costs, and whether it tells a slowed kernel from noise:
//! `cargo bench -p halscope --bench profile`. Name a capture to use another than all-MiniLM-L6-v2.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, iter};

use halscope_analysis::Program as Resolved;
use halscope_capture::{Capture, Payload, Writer};
use halscope_testkit::bench::{commands, minilm};
use halscope_testkit::{Folder, Program, tool};
use serde_json::Value;

/// The runs whose medians are held against IREE's.
const ROUNDS: usize = 9;
/// The comparisons of each kind.
const TRIALS: usize = 20;
/// How often a kernel does its work in the two captures: a third more. A short kernel
/// slows by less than that.
const LAYERS: [u32; 2] = [3, 4];

/// By kernel, the mean nanoseconds of its dispatches.
type Times = BTreeMap<String, f64>;

fn main() {
    let given = env::args().skip(1).find(|word| !word.starts_with('-'));
    let model = given.map_or_else(|| minilm("minilm.ireereplay"), PathBuf::from);
    let folder = Folder::default();

    let ours = accuracy(&model, &folder);
    let rows = vec![
        ("iree-run-replay", iree("iree-run-replay").arg(&model)),
        ("profile", profile(&[&model])),
        ("profile A B", profile(&[&model, &model])),
    ];
    commands("Cost", 5, rows);

    println!("\nOf {TRIALS} comparisons");
    let quiet = count(&model, &model, |changes| changes.is_empty());
    println!("  {quiet:2} find no change in a capture against itself");
    for kernel in victims(&ours) {
        let [before, after] = LAYERS.map(|layers| layered(&model, kernel, layers, &folder));
        let is_first =
            |changes: &[Value]| changes.first().is_some_and(|c| c["b"]["kernel"] == *kernel);
        let named = count(&before, &after, is_first);
        println!("  {named:2} name the slowed kernel first: {kernel}");
    }
}

/// Prints each kernel's time beside IREE's figures, and returns ours.
fn accuracy(model: &Path, folder: &Folder) -> Times {
    let round = || {
        let before = by_iree(model, folder);
        [by_halscope(model), before, by_iree(model, folder)]
    };
    let rounds: Vec<_> = iter::repeat_with(round).take(ROUNDS).collect();
    println!("Microseconds a dispatch: profile, then iree-profile just before and just after");
    let mut ours = Times::new();
    for kernel in rounds[0][0].keys() {
        let [own, before, after] = [0, 1, 2].map(|source| {
            let mut times: Vec<_> = rounds.iter().map(|round| round[source][kernel]).collect();
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2] / 1e3
        });
        let beside = |theirs: f64| {
            let is_near = (own - theirs).abs() <= (0.1 * theirs).max(2.0);
            let (off, verdict) = (
                100.0 * (own / theirs - 1.0),
                if is_near { "" } else { "off" },
            );
            format!("{theirs:9.1}{off:+6.0}% {verdict:3}")
        };
        println!("  {own:9.1}{}{}  {kernel}", beside(before), beside(after));
        ours.insert(kernel.clone(), own);
    }
    ours
}

fn by_halscope(model: &Path) -> Times {
    let answer = profile(&[model]).exits(0).json();
    let kernels = answer["kernels"].as_array().unwrap().iter();
    let mean = |kernel: &Value| number(&kernel["nanoseconds"]) / number(&kernel["dispatches"]);
    kernels
        .map(|kernel| (text(&kernel["name"]), mean(kernel)))
        .collect()
}

fn by_iree(model: &Path, folder: &Folder) -> Times {
    let bundle = folder.join("times.ireeprof");
    iree("iree-run-replay")
        .arg("--device_profiling_mode=host-execution")
        .arg(format!("--device_profiling_output={}", bundle.display()))
        .arg(model)
        .exits(0);
    let reader = Program::new(tool("iree-profile")).args(["dispatch", "--format=jsonl"]);
    let rows = reader.arg(bundle).exits(0).json_lines();
    let groups = rows
        .iter()
        .filter(|row| row["type"] == "host_dispatch_group");
    groups
        .map(|row| (text(&row["key"]), number(&row["avg_ns"])))
        .collect()
}

/// In how many comparisons the changes are as expected.
fn count(a: &Path, b: &Path, is_right: impl Fn(&[Value]) -> bool) -> usize {
    let trial = || profile(&[a, b]).exits(0).json();
    let answers = iter::repeat_with(trial).take(TRIALS);
    answers
        .filter(|answer| is_right(answer["changes"].as_array().unwrap()))
        .count()
}

/// The kernels with the longest, a middling and a short dispatch.
fn victims(times: &Times) -> [&String; 3] {
    let mut kernels: Vec<_> = times.keys().collect();
    kernels.sort_by(|a, b| times[*b].total_cmp(&times[*a]));
    [0, kernels.len() / 2, kernels.len() * 3 / 4].map(|at| kernels[at])
}

/// A copy in which each dispatch of a kernel has more layers of workgroups, which all compute the same.
fn layered(model: &Path, kernel: &str, layers: u32, folder: &Folder) -> PathBuf {
    let bytes = fs::read(model).unwrap();
    let capture = Capture::parse(&bytes).unwrap();
    let program = Resolved::of(&capture);
    let dispatches = program
        .dispatches()
        .filter(|d| program.kernel_name(d) == kernel);
    let records: HashSet<_> = dispatches.map(|dispatch| dispatch.record).collect();

    let path = folder.join(format!("{layers}.ireereplay"));
    let mut writer = Writer::like(File::create(&path).unwrap(), &capture).unwrap();
    for record in capture.records().map(Result::unwrap) {
        let mut payload = record.payload();
        if let Payload::Dispatch(dispatch) = &mut payload
            && records.contains(&record.index())
        {
            dispatch.workgroup_count[2] *= layers;
        }
        writer.write(&record.header(), &payload).unwrap();
    }
    writer.finish().unwrap();
    path
}

fn iree(name: &str) -> Program {
    Program::new(tool(name)).arg("--device=local-task")
}

fn profile(captures: &[&Path]) -> Program {
    Program::new(env!("CARGO_BIN_EXE_halscope"))
        .env("HALSCOPE_RUNNER", tool("iree-run-replay"))
        .args(["profile", "--json"])
        .args(captures)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
