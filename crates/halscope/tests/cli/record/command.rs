//! `record`, against IREE's tools used by hand.

use std::fs;
use std::path::Path;

use halscope_testkit::{Folder, Program, testdata, tool};

use super::{
    GATHER, GATHER_INPUTS, GENERIC_CPU, LOCAL, Recording, compile, record, stored_text, with_iree,
};
use crate::halscope;

/// The one executable of a capture.
fn executable(capture: &Path) -> Vec<u8> {
    let folder = Folder::default();
    let extract = halscope().arg("extract").arg(capture).arg("-o");
    extract
        .arg(folder.path())
        .arg("--only=executables")
        .exits(0);
    fs::read(folder.join(&folder.names()[0])).unwrap()
}

fn holds(file: &Path, bytes: &[u8]) -> bool {
    (fs::read(file).unwrap().windows(bytes.len())).any(|window| window == bytes)
}

pub(super) fn record_in(folder: &Folder, arguments: &[&str]) -> Program {
    let command = with_iree("record").args(["-o", "out.ireereplay"]);
    command.args(arguments).cwd(folder.path())
}

#[test]
#[ignore = "needs IREE's tools"]
fn the_executable_is_that_of_the_same_flags_by_hand() {
    // The second makes the executable's source lines point into text that the compiler prints.
    for flag in [
        "--iree-opt-level=O2",
        "--iree-hal-dump-executable-sources-to=sources",
    ] {
        let recording = record(GATHER, &GATHER_INPUTS, &[LOCAL, flag]);
        let dump = || fs::read(recording.folder.join("sources/module_main_dispatch_0.mlir")).ok();
        let dumped = dump();
        let module = compile(&recording.folder, &[flag]);
        assert!(holds(&module, &executable(&recording.capture)), "{flag}");
        assert_eq!(dump(), dumped);
        let text = stored_text(&recording.capture).unwrap();
        assert!(text.contains("\"stream.cmd.dispatch\"") && text.contains("\"main.mlir\":5:"));
    }
}

#[test]
#[ignore = "needs IREE's tools"]
fn an_onnx_model_gives_the_executable_of_its_import_by_hand() {
    let (folder, model) = (Folder::default(), testdata("ir/dense.onnx"));
    fs::copy(model, folder.join("main.onnx")).unwrap();
    record_in(
        &folder,
        &["main.onnx", "--input=2x8xf32=1", "--", GENERIC_CPU],
    )
    .exits(0);
    assert_eq!(folder.names(), ["main.onnx", "out.ireereplay"]);

    let import = Program::new(tool("iree-import-onnx")).args(["main.onnx", "-o", "main.mlir"]);
    import.cwd(folder.path()).exits(0);
    let capture = folder.join("out.ireereplay");
    assert!(holds(&compile(&folder, &[]), &executable(&capture)));
}

#[test]
#[ignore = "needs IREE's tools"]
fn an_onnx_model_of_an_old_opset_keeps_its_meaning_and_its_names() {
    // Before opset 13, a softmax is over all the dimensions from its axis on.
    const WRITE_MODEL: &str = "import onnx, onnx.parser
model = onnx.parser.parse_model('<ir_version: 6, opset_import: [\"\" : 11]>'
    'old (float[1, 2, 4] x) => (float[1, 2, 4] y) { [spread] y = Softmax<axis = 1>(x) }')
onnx.save(model, 'old.onnx')";
    let folder = Folder::default();
    let python = Program::new(tool("python")).args(["-c", WRITE_MODEL]);
    python.cwd(folder.path()).exits(0);
    record_in(&folder, &["old.onnx", "--input=1x2x4xf32=3"]).exits(0);

    let capture = folder.join("out.ireereplay");
    let run = with_iree("run").arg(&capture).arg("--json").exits(0).json();
    assert_eq!(run["results"][0]["mean"], 0.125);
    let steps = halscope().arg("steps").arg(&capture).exits(0).stdout;
    assert!(steps.contains(" spread)"), "{steps}");
}

#[test]
#[ignore = "needs IREE's tools"]
fn weights_stay_out_of_the_ir_and_small_constants_stay_in() {
    let weights = String::from_iter((0..4096).map(|at| format!("{:08X}", at * 977 + 0x1234)));
    let source = format!(
        "func.func @main(%x: tensor<4096xi32>, %y: tensor<2xi32>) -> (tensor<4096xi32>, tensor<2xi32>) {{
          %w = arith.constant dense<\"0x{weights}\"> : tensor<4096xi32>
          %b = arith.constant dense<[271828, 314159]> : tensor<2xi32>
          %p = arith.muli %x, %w : tensor<4096xi32>
          %q = arith.muli %y, %b : tensor<2xi32>
          return %p, %q : tensor<4096xi32>, tensor<2xi32>
        }}"
    );
    let recording = record(&source, &["4096xi32=1", "2xi32=1"], &[]);
    let text = stored_text(&recording.capture).unwrap();
    assert!(text.contains("314159") && !text.contains(&weights[800..832]));
}

#[test]
#[ignore = "needs IREE's tools"]
fn a_capture_with_parameters_replays_from_another_folder() {
    let (folder, scratch) = (Folder::default(), Folder::default());
    let source = fs::read(testdata("captures/params.mlir")).unwrap();
    let marked = ["\u{feff}".as_bytes(), &source].concat();
    let model = folder.write(
        "a model.mlir.zst",
        zstd::encode_all(&marked[..], 1).unwrap(),
    );
    let capture = folder.join("out.ireereplay.zst");
    (with_iree("record").arg(model).arg("-o").arg(&capture))
        .args(["--parameters=model=params.irpa", "--input=@params.in0.npy"])
        .env("TMPDIR", scratch.path())
        .cwd(testdata("captures"))
        .exits(0);
    assert_eq!(scratch.names(), [""; 0]);

    let run = with_iree("run").arg(capture).arg("--expect");
    let expected = testdata("captures/params-ref.out0.npy");
    run.arg(expected).cwd(folder.path()).exits(0);
}

#[test]
#[ignore = "needs IREE's tools"]
fn a_run_that_fails_or_crashes_keeps_its_capture() {
    let folder = Folder::default();
    folder.write("main.mlir", GATHER);
    compile(&folder, &["--dump-compilation-phases-to=phases"]);
    let module = ["main.vmfb", "--force", "--input", GATHER_INPUTS[0]];
    let capture = folder.join("out.ireereplay");

    let wild = ["--input=2xi32=1,2000000000", "--ir=phases"];
    let said = record_in(&folder, &module).args(wild).exits(1).stderr;
    assert!(
        said.contains("the run crashed (SIG") && said.contains("may be missing"),
        "{said}"
    );
    let info = halscope().arg("info").arg(&capture).exits(1);
    assert!(info.stderr.contains("never closed"), "{info:?}");
    let repaired = folder.join("repaired");
    halscope()
        .arg("repair")
        .arg(&capture)
        .arg("-o")
        .arg(&repaired)
        .exits(0);
    assert!(stored_text(&repaired).is_some());

    // A run that did nothing does not replace it.
    let crashed = fs::read(&capture).unwrap();
    let wrong_shape = record_in(&folder, &module).arg("--input=3xi32=1");
    let said = wrong_shape.exits(2).stderr;
    assert!(
        said.contains("expected 2 but have 3") && said.contains("no capture is written"),
        "{said}"
    );
    assert_eq!(fs::read(&capture).unwrap(), crashed);
}

#[test]
#[ignore = "needs IREE's tools"]
fn inline_weights_are_stored_once_and_the_steps_are_those_of_a_recording_by_hand() {
    let weights = Vec::from_iter((0..1_u32 << 16).flat_map(|at| (at * 977).to_le_bytes()));
    let digits = String::from_iter(weights.iter().map(|byte| format!("{byte:02X}")));
    let source = format!(
        "func.func @main(%x: tensor<65536xi32>) -> tensor<65536xi32> {{
          %w = arith.constant dense<\"0x{digits}\"> : tensor<65536xi32>
          %p = arith.muli %x, %w : tensor<65536xi32>
          return %p : tensor<65536xi32>
        }}"
    );
    let Recording { folder, capture } = record(&source, &["65536xi32=3"], &[]);
    compile(&folder, &[]);
    Program::new(tool("iree-run-module"))
        .args([
            "--module=main.vmfb",
            "--input=65536xi32=3",
            "--output=@y.npy",
        ])
        .args(["--device=local-task", "--device_replay_output=by-hand"])
        .cwd(folder.path())
        .exits(0);
    let by_hand = folder.join("by-hand");

    let copies = |file: &Path| {
        let bytes = fs::read(file).unwrap();
        bytes.windows(64).filter(|it| *it == &weights[..64]).count()
    };
    assert_eq!(copies(&capture), 1);
    assert!(copies(&by_hand) > 1);
    let kinds_until_the_results = |file: &Path| {
        let steps = halscope().args(["steps", "--json"]).arg(file).exits(0);
        let kind = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["kind"].take();
        Vec::from_iter(
            steps
                .stdout
                .lines()
                .map(kind)
                .take_while(|it| it != "host_read"),
        )
    };
    assert_eq!(
        kinds_until_the_results(&capture),
        kinds_until_the_results(&by_hand)
    );
    let run = with_iree("run").arg(&capture).arg("--expect");
    run.arg(folder.join("y.npy")).exits(0);
    with_iree("verify").arg(&capture).exits(0);
    Program::new(tool("iree-dump-replay"))
        .arg(&capture)
        .exits(0);
    let runner = Program::new(tool("iree-run-replay")).arg("--device=local-task");
    runner.arg(&capture).exits(0);
}

#[test]
#[ignore = "needs IREE's tools"]
fn what_cannot_be_recorded_leaves_no_file_and_says_why() {
    let folder = Folder::default();
    folder.write("bad.mlir", "func.func @main() {\n  nonsense\n}");
    // It lacks a type, and the compiler's complaint is followed by all its lines.
    let body = "  arith.constant 1 : i32\n".repeat(30);
    folder.write(
        "long.mlir",
        format!("\"func.func\"() ({{\n{body}}}) : () -> ()"),
    );
    folder.write("bad.onnx", "no model");
    fs::copy(testdata("executables/mlp.vmfb"), folder.join("m.vmfb")).unwrap();
    fs::copy(testdata("ir/v1.ireereplay"), folder.join("capture")).unwrap();
    fs::copy(testdata("captures/params.mlir"), folder.join("params.mlir")).unwrap();
    fs::copy(testdata("captures/params.in0.npy"), folder.join("x.npy")).unwrap();
    let before = folder.names();
    let cases: [(&[&str], &str); 15] = [
        (&["m.vmfb"], "before its first dispatch"),
        (
            &["params.mlir", "--input=@x.npy"],
            "--parameters SCOPE=FILE",
        ),
        (&["bad.mlir", "--input=@capture"], "is not a .npy file"),
        (&["long.mlir"], "(exit status 1), first at long.mlir:1:1: "),
        (&["bad.mlir"], "\n  nonsense\n  ^\n"),
        (&["bad.mlir", "--", "--nope"], "argument '--nope'"),
        (&["bad.onnx"], "iree-import-onnx failed"),
        (
            &["bad.mlir", "--input=@absent.npy"],
            "cannot open absent.npy",
        ),
        (&["bad.mlir", "--input=x.npy"], "put @ before it"),
        (&["bad.mlir", "--device=tpu"], "--iree-hal-target-device"),
        (
            &["bad.mlir", "--compiler=./absent"],
            "./absent is not there",
        ),
        (&["m.vmfb", "--function=other"], "its functions are: main"),
        (&["m.vmfb", "--device=tpu"], "NOT_FOUND"),
        (&["m.vmfb", "--", GENERIC_CPU], "compiled already"),
        (&["capture"], "--attach-ir"),
    ];
    for (arguments, says) in cases {
        let said = record_in(&folder, arguments).exits(2).stderr;
        assert!(said.contains(says), "{arguments:?}: {said}");
        assert_eq!(folder.names(), before);
    }

    let onto_model = with_iree("record").args(["m.vmfb", "-o", "m.vmfb", "--force"]);
    assert!(
        onto_model
            .cwd(folder.path())
            .exits(2)
            .stderr
            .contains("is an input")
    );
    let alone = record_in(&folder, &["bad.mlir"]).env("HALSCOPE_COMPILER", "");
    let said = alone.env("PATH", "").exits(2).stderr;
    assert!(said.contains("pip install 'iree-base-compiler"), "{said}");
}

mod with_vulkan {
    use super::*;

    #[test]
    #[ignore = "needs IREE's tools and a Vulkan device"]
    fn the_device_chooses_the_target() {
        let folder = Folder::default();
        fs::copy(testdata("ir/dense.onnx"), folder.join("main.onnx")).unwrap();
        record_in(
            &folder,
            &["main.onnx", "--device=vulkan", "--input=2x8xf32=1"],
        )
        .exits(0);
        let info = halscope().arg("info").arg(folder.join("out.ireereplay"));
        assert!(info.exits(0).stdout.contains("vulkan-spirv"));
    }
}
