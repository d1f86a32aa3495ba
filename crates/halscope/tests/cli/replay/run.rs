//! `halscope run`.

use std::fs;

use halscope_testkit::capture::{Builder, UNORDERED, range};
use halscope_testkit::{Folder, Program, testdata, tool};
use serde_json::json;

use super::programs::{SYNC, TASK, VMVX, matmul_then};
use super::{cpu_samples, name_of, npy_data, replay, results, sample};

#[test]
#[ignore = "needs IREE's runner"]
fn results_are_the_bytes_that_the_program_returned() {
    for capture in cpu_samples() {
        let name = name_of(&capture).replace("mlp-v1", "mlp");
        let paths = (0..).map(|index| testdata(format!("captures/{name}.out{index}.npy")));
        let expected: Vec<_> = paths
            .take_while(|path| path.exists())
            .map(npy_data)
            .collect();
        let found = results(&capture, &[]);
        // The loop also reads its condition, eight times.
        let conditions = if name.starts_with("loop") { 8 } else { 0 };
        assert_eq!(found[conditions..], expected, "{name}");
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn programs_give_what_iree_gives_on_each_driver() {
    for target in [SYNC, TASK, VMVX] {
        let source = matmul_then("f32", "math.absf", "f32");
        let recorded = target.record(&source, &["4x8xf32=0.3", "8x4xf32=-1.7"]);
        let found = results(&recorded.capture, &["--device", target.1]);
        assert_eq!(found, [recorded.output]);
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn results_are_typed_by_their_kernels_or_by_a_flag() {
    let found = replay("run", sample("types")).arg("--json").exits(0).json();
    let types =
        [0, 1, 2].map(|n| json!([found["results"][n]["shape"], found["results"][n]["dtype"]]));
    assert_eq!(
        json!(types),
        json!([[[4, 4], "i32"], [[4, 4], "f16"], [[6], "i64"]])
    );

    let folder = Folder::default();
    let typed = replay("run", sample("types")).args(["--output", "1", "--as", "4x4xfloat16", "-o"]);
    typed.arg(folder.path()).exits(0);
    assert_eq!(
        folder.names(),
        ["result-0.bin", "result-1.npy", "result-2.bin"]
    );
    let saved = fs::read(folder.join("result-1.npy")).unwrap();
    assert_eq!(
        saved,
        fs::read(testdata("captures/types.out1.npy")).unwrap()
    );

    let wrong = replay("run", sample("types"))
        .args(["--as", "4x4xi32"])
        .exits(2);
    assert!(wrong.stderr.contains("--output 0"), "{}", wrong.stderr);
    replay("run", sample("types"))
        .args(["--output", "3"])
        .exits(2);
}

#[test]
#[ignore = "needs IREE's runner"]
fn expect_says_where_a_result_differs() {
    let expect = |array: &str| {
        let array = testdata(format!("captures/{array}.out0.npy"));
        replay("run", sample("nan"))
            .args(["--json", "--expect"])
            .arg(array)
    };
    expect("nan").exits(0);
    let found = &expect("nan_hidden").exits(1).json()["results"][0]["expected"];
    assert_eq!(found["differing"], 8);
    assert_eq!(
        found["worst"],
        json!({"index": [5, 0], "reference": 0.0, "value": "NaN"})
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_benchmark_has_no_results() {
    let recorded = SYNC.record(
        &matmul_then("f32", "math.absf", "f32"),
        &["4x8xf32=1", "8x4xf32=1"],
    );
    Program::new(tool("iree-benchmark-module"))
        .args([
            "--module=main.vmfb",
            "--function=main",
            "--device=local-task",
        ])
        .args([
            "--input=4x8xf32=1",
            "--input=8x4xf32=1",
            "--benchmark_min_time=300x",
        ])
        .arg("--device_replay_output=benchmark.ireereplay")
        .cwd(recorded.folder.path())
        .exits(0);
    let capture = recorded.folder.join("benchmark.ireereplay");
    assert!(
        replay("run", &capture)
            .exits(0)
            .stdout
            .contains("reads nothing back")
    );
    let lines = super::trace(&capture, &["--scratch-limit", "400KiB"]);
    assert!(lines.len() >= 300 && lines.iter().all(|line| line["writes"][0]["max"] == 8.0));
    assert!(
        replay("shake", &capture)
            .exits(0)
            .stderr
            .contains("last dispatch")
    );
}

#[test]
#[ignore = "needs IREE's runner"]
fn torn_and_compressed_captures_run() {
    let folder = Folder::default();
    let whole = fs::read(sample("mlp")).unwrap();
    let torn = folder.write("torn", &whole[..whole.len() - 50]);
    let run = replay("run", torn).arg("--json").exits(1);
    assert_eq!(run.json()["results"][0]["length"], 128);
    assert!(run.stderr.contains("damaged"), "{}", run.stderr);

    let compressed = zstd::encode_all(&whole[..], 1).unwrap();
    let expected = testdata("captures/mlp.out0.npy");
    replay("run", "-")
        .arg("--expect")
        .arg(expected)
        .stdin(compressed)
        .exits(0);
}

#[test]
#[ignore = "needs IREE's runner"]
fn weights_are_found_where_they_have_moved() {
    let (folder, elsewhere) = (Folder::default(), Folder::default());
    let capture = folder.write("c.ireereplay", fs::read(sample("params-digest")).unwrap());
    let lost = replay("run", &capture).exits(2).stderr;
    assert!(
        lost.contains("params.irpa") && lost.contains("--remap"),
        "{lost}"
    );

    let mut weights = fs::read(testdata("captures/params.irpa")).unwrap();
    let moved = elsewhere.write("moved.irpa", &weights);
    let remap = format!("--replay_file_remap=params.irpa={}", moved.display());
    let expected = [npy_data(testdata("captures/params-digest.out0.npy"))];
    assert_eq!(results(&capture, &[&remap]), expected);
    assert_eq!(results(&capture, &["--", &remap]), expected);

    weights[300] ^= 1;
    elsewhere.write("params.irpa", weights);
    let changed = replay("run", &capture).cwd(elsewhere.path()).exits(2);
    assert!(changed.stderr.contains("digest"), "{}", changed.stderr);
}

#[test]
#[ignore = "needs IREE's runner"]
fn writes_to_external_files_go_to_a_copy() {
    let folder = Folder::default();
    let precious = folder.write("precious", b"abcdefgh");
    let absent = folder.join("absent");
    let mut builder = Builder::default();
    let [file, other] =
        [&precious, &absent].map(|path| builder.external_file(path.to_str().unwrap(), 8));
    let [source, target] = [(); 2].map(|()| builder.allocate(8));
    builder.host_write(source, 0, b"WXYZ");
    builder.file_write(range(source, 0, 4), file, 2, UNORDERED);
    builder.file_write(range(source, 0, 4), other, 0, UNORDERED);
    builder.file_read(file, 0, range(target, 0, 8), UNORDERED);
    builder.host_read(target, 0, 8);
    let capture = folder.write("c.ireereplay", builder.finish());

    assert_eq!(results(&capture, &[]), [b"abWXYZgh"]);
    assert_eq!(fs::read(precious).unwrap(), b"abcdefgh");
    assert!(!absent.exists());
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn large_embedded_weights_give_the_same_from_a_file_and_from_a_pipe() {
    let weights: String = (0..1 << 19_u32)
        .map(|n: u32| format!("{:08x}", n.swap_bytes()))
        .collect();
    let source = format!(
        "func.func @main(%x: tensor<524288xi32>) -> tensor<524288xi32> {{
          %w = arith.constant dense<\"0x{weights}\"> : tensor<524288xi32>
          %r = arith.addi %x, %w : tensor<524288xi32>
          return %r : tensor<524288xi32>
        }}"
    );
    let recorded = TASK.record(&source, &["524288xi32=1"]);
    assert!(results(&recorded.capture, &[]) == [recorded.output]);
    let piped = replay("run", "-").stdin(fs::read(&recorded.capture).unwrap());
    assert_eq!(
        piped.exits(0).stdout,
        replay("run", &recorded.capture).exits(0).stdout
    );
}
