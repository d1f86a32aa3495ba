//! `--ir` and `--attach-ir`, for a capture that was recorded by hand.

use std::fs;

use halscope_testkit::{Folder, Program, testdata, tool};

use super::{GATHER, GATHER_INPUTS, compile, stored_text, with_iree};
use crate::halscope;

/// Compiles [`GATHER`] with these flags, and records it as `plain`.
fn by_hand(flags: &[&str]) -> Folder {
    let folder = Folder::default();
    folder.write("main.mlir", GATHER);
    compile(&folder, flags);
    Program::new(tool("iree-run-module"))
        .args(["--module=main.vmfb", "--device=local-sync"])
        .args(GATHER_INPUTS.map(|input| format!("--input={input}")))
        .arg("--device_replay_output=plain")
        .cwd(folder.path())
        .exits(0);
    folder
}

fn attach(folder: &Folder, ir: &str) -> Program {
    let rewrite = with_iree("rewrite").args(["plain", "-o", "out", "--force"]);
    rewrite.args(["--attach-ir", ir]).cwd(folder.path())
}

#[test]
#[ignore = "needs IREE's tools"]
fn each_form_of_ir_is_stored_in_the_generic_one() {
    const PHASE: &str = "phases/main.8.executable-sources.mlir";
    let dumps = [
        "--dump-compilation-phases-to=phases",
        "--iree-hal-dump-executable-files-to=files",
    ];
    for print in ["--mlir-print-debuginfo", "--mlir-print-op-generic"] {
        let folder = by_hand(&[dumps[0], dumps[1], print]);
        let text = fs::read_to_string(folder.join(PHASE)).unwrap();
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        folder.write(
            "ir.zst",
            zstd::encode_all(from_windows.as_bytes(), 1).unwrap(),
        );
        let to_bytecode = Program::new(tool("iree-opt")).args([PHASE, "--emit-bytecode"]);
        to_bytecode
            .args(["-o", "ir.mlirbc"])
            .cwd(folder.path())
            .exits(0);

        for (ir, sites) in [
            (PHASE, 2),
            ("phases", 2),
            ("ir.zst", 2),
            ("ir.mlirbc", 2),
            ("files", 0),
        ] {
            attach(&folder, ir).exits(0);
            let text = stored_text(&folder.join("out")).unwrap();
            assert_eq!(text.matches("\"func.func\"").count(), 2, "{print} {ir}");
            assert_eq!(text.matches("\"stream.cmd.dispatch\"").count(), sites);
            // Text without locations must not be given those of the dump.
            assert!(ir == "ir.mlirbc" || text.contains(" loc(") == print.ends_with("debuginfo"));
            let steps = with_iree("steps").args(["plain", "--ir", ir]);
            steps.cwd(folder.path()).exits(0);
        }
        let onto_ir = with_iree("rewrite").args(["plain", "--attach-ir=phases", "--force"]);
        let said = onto_ir
            .args(["-o", PHASE])
            .cwd(folder.path())
            .exits(2)
            .stderr;
        assert!(said.contains("is an input"), "{said}");
        for other_phase in [
            "main.1.input",
            "main.7.stream",
            "main.10.executable-targets",
        ] {
            let said = attach(&folder, &format!("phases/{other_phase}.mlir"))
                .exits(2)
                .stderr;
            assert!(said.contains("holds no kernels"), "{said}");
        }
    }
}

#[test]
fn every_command_that_reads_steps_refuses_what_is_no_ir() {
    let folder = Folder::default();
    folder.write("two/a.8.executable-sources.mlir", "");
    folder.write("two/b.8.executable-sources.mlir", "");
    folder.write("none/notes.mlir", "// nothing");
    folder.write("custom.mlir", "hal.executable @e {}");
    fs::copy(testdata("captures/mlp.ireereplay"), folder.join("c")).unwrap();
    let said = |line: &str, ir: &str| {
        let program = halscope().args(line.split(' ')).arg(ir).env("PATH", "");
        program.cwd(folder.path()).exits(2).stderr
    };
    for line in [
        "info c --ir",
        "steps c --ir",
        "check c --ir",
        "run c --ir",
        "trace c --ir",
        "shake c --ir",
        "isolate c --dispatch 0 -o out --ir",
        "export c -o out --ir",
        "extract c -o out --ir",
        "report c -o out --ir",
        "report c -o out --against c --ir-b",
        "diff c c --ir",
        "diff c c --ir-b",
        "compare c c --ir",
        "compare c c --ir-b",
        "rewrite c -o out --attach-ir",
    ] {
        assert!(
            said(line, "none").contains("none: it holds neither"),
            "{line}"
        );
    }
    for (ir, says) in [
        ("absent", "cannot open absent"),
        ("two", "the phases of 2 models"),
        ("c", "holds no kernels"),
        ("custom.mlir", "iree-opt is neither beside"),
    ] {
        assert!(said("steps c --ir", ir).contains(says), "{ir}");
    }
}

#[test]
fn each_of_two_captures_takes_its_own_ir_and_no_other() {
    let folder = Folder::default();
    fs::copy(testdata("captures/mlp.ireereplay"), folder.join("mlp")).unwrap();
    fs::copy(testdata("ir/v1.ireereplay"), folder.join("dense")).unwrap();
    folder.write("dense.mlir", stored_text(&folder.join("dense")).unwrap());
    let run = |line: &str| halscope().args(line.split(' ')).cwd(folder.path());
    run("diff mlp dense --ir-b dense.mlir").exits(1);
    run("diff dense mlp --ir dense.mlir").exits(1);
    for line in [
        "diff mlp dense --ir dense.mlir",
        "diff dense mlp --ir-b dense.mlir",
        "rewrite mlp -o out --attach-ir dense.mlir",
    ] {
        let said = run(line).exits(2).stderr;
        assert!(said.contains("the kernel `main_dispatch_0_"), "{said}");
    }
    assert!(!folder.join("out").exists());
}
