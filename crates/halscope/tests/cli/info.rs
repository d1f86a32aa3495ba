//! `info`.

use halscope_testkit::capture::{Builder, UNORDERED, range};
use halscope_testkit::{Folder, testdata};
use serde_json::{Value, json};

use crate::halscope;

fn info(name: &str) -> Value {
    let file = format!("{name}.ireereplay");
    halscope()
        .args(["info", "--json", &file])
        .cwd(testdata("captures"))
        .exits(0)
        .json()
}

/// The text and the JSON for a capture.
fn describe(capture: Vec<u8>) -> (String, Value) {
    let info = || halscope().args(["info", "-"]).stdin(capture.clone());
    (info().exits(0).stdout, info().arg("--json").exits(0).json())
}

#[test]
fn kernels_are_counted_as_executed_not_as_recorded() {
    let info = info("loop");
    assert_eq!(info["dispatches"], 7);
    assert_eq!(
        info["kernels"][0]["name"],
        "main_dispatch_0_elementwise_4_f32"
    );
    assert_eq!(info["kernels"][0]["dispatches"], 7);
    assert_eq!(
        info["kernels"][0]["source_line"],
        json!({"file": "loop.mlir", "line": 2})
    );
}

#[test]
fn the_peak_is_looser_without_releases_and_says_so() {
    let (task, sync) = (info("mlp-task"), info("mlp"));
    assert_eq!(task["peak_bytes"], 256 + 2048 + 1024 + 128 + 640);
    assert_eq!(
        task["peak_buffers"][0],
        json!({"buffer": 7, "size": 2048, "step": 2})
    );
    assert_eq!(sync["peak_bytes"], 256 + 2048 + 1024 + 128 + 640 + 128);
    let text = halscope()
        .args(["info", "testdata/captures/mlp.ireereplay"])
        .exits(0)
        .stdout;
    assert!(
        text.contains("upper bound: the capture records no releases"),
        "{text}"
    );
}

#[test]
fn the_bytes_add_up_to_the_file() {
    let info = info("params-all");
    let shares = info["bytes"].as_object().unwrap().values();
    assert_eq!(
        24 + shares.map(|share| share.as_u64().unwrap()).sum::<u64>(),
        info["size"]
    );
    assert_eq!(
        (&info["bytes"]["file_data"], &info["bytes"]["unused_data"]),
        (&json!(4096), &json!(4096))
    );
}

#[test]
fn it_says_whether_the_capture_can_replay_here() {
    let digest = info("params-digest");
    assert_eq!(
        digest["files"],
        json!([{"id": 6, "path": "params.irpa", "size": 4096, "reference": "external_path", "validation": "digest"}])
    );
    assert_eq!(digest["can_replay"], true);
    for (name, why) in [
        ("params-ref", "has been copied"),
        ("mlp-v1", "--upgrade"),
        ("../damaged/never-signalled", "hangs"),
    ] {
        let info = info(name);
        assert_eq!(info["can_replay"], false);
        assert!(
            info["obstacles"][0].as_str().unwrap().contains(why),
            "{info}"
        );
    }
}

#[test]
fn imported_constants_are_not_inputs() {
    let mut builder = Builder::default();
    builder.import_constant(&[1; 64]);
    let input = builder.allocate(4);
    builder.host_write(input, 0, b"data");
    let (text, json) = describe(builder.finish());
    assert!(text.contains("Inputs     1 host write (4 B)"), "{text}");
    assert!(text.contains("Constants  1 host write (64 B)"), "{text}");
    assert_eq!(json["inputs"]["ranges"].as_array().unwrap().len(), 1);
    assert_eq!(json["constant_writes"], json!({"count": 1, "bytes": 64}));
}

#[test]
fn the_call_that_stopped_the_program_is_named() {
    let mut builder = Builder::default();
    builder.import_constant(&[1; 64]);
    builder.fail_last(11);
    assert_eq!(describe(builder.finish()).1["failed_calls"], json!(null));

    let record = builder.next_record();
    builder.alloca(u64::MAX - 383, UNORDERED);
    builder.fail_last(8);
    let (text, json) = describe(builder.finish());
    assert!(text.contains("returned RESOURCE_EXHAUSTED"), "{text}");
    assert_eq!(
        json["failed_calls"],
        json!({"count": 1, "record": record, "operation": "device.queue_alloca", "status": "RESOURCE_EXHAUSTED"})
    );
}

#[test]
fn external_weights_on_vulkan_need_embedding() {
    let folder = Folder::default();
    let mut builder = Builder::default();
    builder.executable(&[("apply", 0, 1)]);
    let file = builder.external_file(folder.write("weights", "aaaa").to_str().unwrap(), 4);
    let weights = builder.allocate(4);
    builder.file_read(file, 0, range(weights, 0, 4), UNORDERED);
    let mut capture = builder.finish();
    assert_eq!(describe(capture.clone()).1["can_replay"], true);

    let (cpu, vulkan) = (b"embedded-elf-x86_64", b"vulkan-spirv-fb-ptr");
    let at = capture.windows(cpu.len()).position(|w| w == cpu).unwrap();
    capture[at..at + cpu.len()].copy_from_slice(vulkan);
    let (text, json) = describe(capture);
    assert!(text.contains("--embed-files"), "{text}");
    assert_eq!(json["can_replay"], false);
}

mod with_corpus {
    use halscope_testkit::corpus;

    use crate::halscope;

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn a_real_model() {
        for (name, dispatches) in [("cpu", 102), ("cuda", 102), ("cpu-20-iterations", 2002)] {
            let capture = corpus(format!("minilm/{name}.ireereplay"));
            let info = halscope()
                .args(["info", "--json"])
                .arg(capture)
                .exits(0)
                .json();
            assert_eq!(info["dispatches"], dispatches);
            assert_eq!(info["kernels"].as_array().unwrap().len(), 15);
        }
    }
}
