use std::fs;
use std::path::{Path, PathBuf};

use halscope_testkit::capture::{Builder, UNORDERED, mutate, range};
use halscope_testkit::{Folder, Program, testdata};
use serde_json::{Value, json};

use crate::halscope;

fn capture(name: &str) -> PathBuf {
    testdata(format!("captures/{name}.ireereplay"))
}

fn diff(a: impl AsRef<Path>, b: impl AsRef<Path>) -> Program {
    halscope().arg("diff").args([a.as_ref(), b.as_ref()])
}

/// The text and the JSON for two captures, which must exit with `code`.
#[track_caller]
fn compare(a: &[u8], b: &[u8], code: i32) -> (String, Value) {
    let folder = Folder::default();
    let (a, b) = (folder.write("a", a), folder.write("b", b));
    let json = diff(&a, &b).arg("--json").exits(code).json();
    assert_eq!(json["equal"], code == 0);
    (diff(a, b).exits(code).stdout, json)
}

/// The changes that are not incidental.
fn causes(json: &Value) -> Vec<&Value> {
    let steps = json["steps"].as_array().unwrap().iter();
    steps.filter(|step| step["incidental"] == false).collect()
}

/// A chain of operations as the compiler makes it: numbered kernels, each of which writes to the
/// next place in one scratch buffer. `rounds` times over, after `spare_ids` other objects.
fn chain(operations: &[&str], rounds: usize, spare_ids: usize) -> Vec<u8> {
    let mut builder = Builder::default();
    (0..spare_ids).for_each(|_| _ = builder.semaphore());
    let names = (operations.iter().enumerate()).map(|(i, op)| format!("main_dispatch_{i}_{op}"));
    let names: Vec<_> = names.collect();
    let kernels: Vec<_> = names.iter().map(|name| (&**name, 2, 1)).collect();
    let executable = builder.executable(&kernels);
    let size = 64 * (operations.len() as u64 + 1);
    for _ in 0..rounds {
        let scratch = builder.alloca(size, UNORDERED);
        let commands = builder.begin(true, 0);
        for ordinal in 0..operations.len() as u32 {
            let (offsets, all) = ([64 * ordinal, 64 * ordinal + 64], range(scratch, 0, size));
            builder.dispatch(commands, (executable, ordinal), &offsets, &[all]);
            builder.barrier(commands);
        }
        builder.end(commands);
        builder.execute(commands, &[], UNORDERED);
        builder.dealloca(scratch, UNORDERED);
    }
    builder.finish()
}

/// One dispatch over two inputs of the same size, which are bound in this order.
fn binary(inputs: [&[u8; 4]; 2], order: [usize; 2], constant: u32) -> Vec<u8> {
    let mut builder = Builder::default();
    let executable = builder.executable(&[("subtract", 1, 2)]);
    let buffers = inputs.map(|data| {
        let buffer = builder.allocate(4);
        builder.host_write(buffer, 0, data);
        buffer
    });
    let commands = builder.begin(true, 0);
    let bindings = order.map(|index| range(buffers[index], 0, 4));
    builder.dispatch(commands, (executable, 0), &[constant], &bindings);
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.finish()
}

/// Reads two weights of a file in this order, and dispatches over them.
fn loader(path: &Path, order: [usize; 2]) -> Vec<u8> {
    let mut builder = Builder::default();
    let executable = builder.executable(&[("apply", 0, 2)]);
    let file = builder.external_file(path.to_str().unwrap(), 8);
    let mut weights = [range(0, 0, 0); 2];
    for index in order {
        weights[index] = range(builder.allocate(4), 0, 4);
        builder.file_read(file, 4 * index as u64, weights[index], UNORDERED);
    }
    let commands = builder.begin(true, 0);
    builder.dispatch(commands, (executable, 0), &[], &weights);
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.finish()
}

#[test]
fn recordings_of_one_program_are_equal() {
    for other in ["task", "direct", "v1", "v3.12.0", "v3.13.0"] {
        diff(capture("mlp"), capture(&format!("mlp-{other}"))).exits(0);
    }
    for other in ["params-ref", "params-ranges", "params-digest"] {
        diff(capture("params-all"), capture(other)).exits(0);
    }
    compare(&chain(&["a", "b"], 3, 0), &chain(&["a", "b"], 3, 5), 0);
}

#[test]
fn releases_are_left_out_where_one_side_has_none() {
    let pair = || diff(capture("loop"), capture("loop-task"));
    let text = pair().exits(0).stdout;
    assert!(text.contains("A records no releases"), "{text}");
    let json = pair().arg("--json").exits(0).json();
    assert_eq!(json["releases_compared"], false);
    assert_eq!(json["b"]["peak_bytes"], json!(null));
}

#[test]
fn an_inserted_dispatch_is_one_line() {
    let (a, b) = (["a", "b", "c", "d", "b"], ["a", "new", "b", "c", "d", "b"]);
    for rounds in [1, 1000] {
        let (text, json) = compare(&chain(&a, rounds, 0), &chain(&b, rounds, 1), 1);
        let lines: Vec<_> = text.lines().filter(|l| l.contains("  kernel ")).collect();
        assert!(
            matches!(lines[..], [l] if l.contains("dispatch 1  kernel main_dispatch_1_new")),
            "{text}"
        );
        assert_eq!(causes(&json).len(), rounds);
        assert_eq!(
            [&json["a"]["peak_bytes"], &json["b"]["peak_bytes"]],
            [384, 448]
        );
    }
}

#[test]
fn a_new_kernel_is_told_from_its_namesakes_by_its_neighbours() {
    let (a, b) = (["a", "b", "add", "c"], ["a", "add", "b", "add", "c"]);
    let (_, json) = compare(&chain(&a, 1, 0), &chain(&b, 1, 0), 1);
    let kernels = json["kernels"].as_array().unwrap().iter();
    let added: Vec<_> = kernels.filter(|k| k["change"] == "added").collect();
    assert!(
        matches!(added[..], [k] if k["b"]["name"] == "main_dispatch_1_add"),
        "{json}"
    );
}

#[test]
fn a_changed_input_constant_or_binding_is_named() {
    let base = binary([b"left", b"rite"], [0, 1], 7);
    let (_, json) = compare(&base, &binary([b"left", b"RITE"], [0, 1], 7), 1);
    let fingerprint = halscope_hash::fingerprint(b"RITE").to_string();
    assert_eq!(json["data"].as_array().unwrap().len(), 1);
    assert_eq!(json["data"][0]["kind"], "input");
    assert_eq!(json["data"][0]["b"]["fingerprint"], fingerprint);

    let (text, _) = compare(&base, &binary([b"left", b"rite"], [0, 1], 9), 1);
    assert!(
        text.contains("dispatch 0  kernel subtract: constant 0 7 -> 9"),
        "{text}"
    );

    let (_, json) = compare(&base, &binary([b"left", b"rite"], [1, 0], 7), 1);
    assert!(matches!(causes(&json)[..], [step] if step["fields"][1]["field"] == "binding"));
}

#[test]
fn external_weights_are_compared_by_content_in_any_order() {
    let folder = Folder::default();
    let first = loader(&folder.write("first", "aaaabbbb"), [0, 1]);
    compare(
        &first,
        &loader(&folder.write("copy", "aaaabbbb"), [1, 0]),
        0,
    );

    let (_, json) = compare(&first, &loader(&folder.write("new", "aaaaBBBB"), [0, 1]), 1);
    assert!(matches!(&json["data"].as_array().unwrap()[..], [d] if d["a"]["step"] == 3));

    let lost = loader(&folder.join("lost"), [0, 1]);
    let (text, _) = compare(&first, &lost, 0);
    assert!(text.contains("its contents are not compared"), "{text}");
    assert!(!text.contains("equal in meaning"), "{text}");
    let [old, new] = ["lost", "new"].map(|name| folder.join(name).display().to_string());
    diff(folder.write("a", &first), folder.write("b", &lost))
        .args(["--remap", &format!("{old}={new}")])
        .exits(1);
}

#[test]
fn data_written_just_after_a_read_is_compared_if_the_device_uses_it() {
    let token_loop = |token: u8, is_staged: bool| {
        let mut builder = Builder::default();
        let [result, input] = [4, 4].map(|size| builder.allocate(size));
        let staging = builder.allocate_staging(4);
        builder.host_read(result, 0, 4);
        builder.host_write(if is_staged { staging } else { input }, 0, &[token; 4]);
        let commands = builder.begin(true, 0);
        builder.copy(commands, range(staging, 0, 4), range(result, 0, 4));
        builder.end(commands);
        builder.execute(commands, &[], UNORDERED);
        builder.finish()
    };
    for is_staged in [false, true] {
        let (_, json) = compare(&token_loop(1, is_staged), &token_loop(2, is_staged), 1);
        assert_eq!(json["data"][0]["kind"], "input");
    }
}

#[test]
fn a_recording_that_ended_in_a_failed_call_differs_from_one_that_did_not() {
    const OUT_OF_RANGE: u32 = 11;
    let mut builder = Builder::default();
    let finished = builder.finish();
    builder.allocate(4);
    builder.fail_last(OUT_OF_RANGE);
    let (text, json) = compare(&finished, &builder.finish(), 1);
    assert!(
        text.contains("in B, the recorded run failed with OUT_OF_RANGE"),
        "{text}"
    );
    assert_eq!(json["b"]["recorded_failure"]["status"], "OUT_OF_RANGE");
}

/// One dispatch over the first four bytes of the buffer that `load` makes.
fn with_weights(load: impl FnOnce(&mut Builder) -> u64) -> Vec<u8> {
    let mut builder = Builder::default();
    let executable = builder.executable(&[("apply", 0, 1)]);
    let weights = range(load(&mut builder), 0, 4);
    let commands = builder.begin(true, 0);
    builder.dispatch(commands, (executable, 0), &[], &[weights]);
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.finish()
}

#[test]
fn constants_are_the_same_whether_imported_or_read() {
    let imported = |data: &[u8]| with_weights(|builder| builder.import_constant(data));
    let read = with_weights(|builder| {
        let buffer = builder.allocate_constant(8);
        let file = builder.embedded_file(b"aaaabbbb");
        builder.file_read(file, 0, range(buffer, 0, 8), UNORDERED);
        buffer
    });
    compare(&imported(b"aaaabbbb"), &read, 0);
    let (_, json) = compare(&imported(b"aaaaBBBB"), &read, 1);
    assert!(matches!(&json["data"].as_array().unwrap()[..], [d] if d["kind"] == "weights"));
}

#[test]
fn what_follows_a_preloaded_parameter_in_memory_does_not_count() {
    let preloaded = |memory: &[u8]| {
        with_weights(|builder| {
            builder.embedded_file(b"IRPAaaaa");
            builder.import_constant(memory)
        })
    };
    compare(&preloaded(b"aaaa1234"), &preloaded(b"aaaa5678"), 0);
    compare(&preloaded(b"aaaa1234"), &preloaded(b"aaab1234"), 1);
}

#[test]
fn changed_code_is_laid_to_its_kernel() {
    let json = diff(capture("mlp"), capture("mlp-dt"))
        .arg("--json")
        .exits(1)
        .json();
    assert_eq!([&json["a"]["dispatches"], &json["b"]["dispatches"]], [3, 6]);
    let kernels = json["kernels"].as_array().unwrap();
    let count = |change| kernels.iter().filter(|k| k["change"] == change).count();
    assert_eq!(["added", "removed", "changed"].map(count), [5, 2, 1]);

    let stripped = diff(capture("mlp"), capture("mlp-stripped")).exits(1);
    assert!(stripped.stdout.contains("the same code"), "{stripped:?}");
}

#[test]
fn every_planted_defect_is_a_difference() {
    for (name, expected) in [
        ("barrier-removed", "barrier before in A only"),
        ("copy-past-end", "source b10[0..128] -> b10[64..192]"),
        ("never-signalled", "Faults     0 -> 1"),
        ("undefined-buffer", "binding 0 b6[0..256] -> unbound"),
        ("use-after-dealloca", "source b10[0..128] -> b12[0..128]"),
        ("crash", "Dispatches 3 -> 0"),
    ] {
        let damaged = testdata(format!("damaged/{name}.ireereplay"));
        let text = diff(capture("mlp-task"), damaged).exits(1).stdout;
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn odd_captures_equal_themselves_and_compare_with_anything() {
    let every = fs::read(testdata("synthetic/every-record-v2.ireereplay")).unwrap();
    let twodev = fs::read(capture("twodev")).unwrap();
    let folder = Folder::default();
    for seed in 0..40 {
        let odd = folder.write("odd", mutate([&every, &twodev][seed as usize % 2], seed));
        let itself = diff(&odd, &odd).arg("--json").run();
        assert!(
            itself.code == Some(2) || itself.json()["equal"] == true,
            "seed {seed}"
        );
        let other = diff(capture("twodev"), &odd).run();
        assert!(matches!(other.code, Some(0..=2)), "seed {seed}: {other:?}");
    }
}

#[test]
fn names_cannot_drive_the_terminal() {
    let awkward = testdata("synthetic/awkward-names.ireereplay");
    let text = diff(capture("mlp"), awkward).arg("--all").exits(1).stdout;
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
}

#[test]
fn one_side_may_be_standard_input() {
    let bytes = fs::read(capture("mlp")).unwrap();
    diff("-", capture("mlp")).stdin(bytes.clone()).exits(0);
    diff("-", "-").stdin(bytes).exits(2);
}

mod with_corpus {
    use halscope_testkit::corpus;

    use super::*;

    #[test]
    #[ignore = "needs the corpus"]
    fn two_compiler_settings_of_a_real_model_fit_on_a_screen() {
        let [a, b] = ["cpu", "cpu-data-tiled"].map(|n| corpus(format!("minilm/{n}.ireereplay")));
        let text = diff(a, b).exits(1).stdout;
        assert!(text.contains("Dispatches 102 -> 187"), "{text}");
        assert!(
            text.lines().count() < 40 && !text.contains("Data"),
            "{text}"
        );
    }
}
