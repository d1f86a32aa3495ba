//! `check` on real captures. The analysis crate's tests cover each code.

use std::fs;

use halscope_analysis::Code;
use halscope_testkit::{Folder, files_in, root, testdata};

use crate::halscope;

#[test]
fn no_correct_capture_has_an_error() {
    for capture in files_in(testdata("captures"), ".ireereplay") {
        halscope().arg("check").arg(capture).exits(0);
    }
}

#[test]
fn each_planted_defect_is_found_at_its_record() {
    for (name, code, record) in [
        ("copy-past-end", "out-of-bounds", 58),
        ("crash", "damaged", 36),
        ("crash-task", "damaged", 36),
        ("dispatch-past-end", "out-of-bounds", 17),
        ("never-signalled", "never-signalled", 49),
        ("table-just-past-end", "out-of-bounds", 49),
        ("undefined-buffer", "undefined-object", 49),
        ("use-after-dealloca", "use-after-free", 58),
    ] {
        let check = || {
            halscope().args([
                "check",
                "--json",
                &format!("testdata/damaged/{name}.ireereplay"),
            ])
        };
        let finding = &check().exits(1).json()["findings"][0];
        assert!(
            finding["code"] == code && finding["severity"] == "error",
            "{finding}"
        );
        assert_eq!(finding["record"], record, "{name}");
        assert_eq!(check().args(["--allow", code]).exits(0).json()["errors"], 0);
    }
}

#[test]
fn each_refusal_of_the_runner_and_a_failed_recording_is_one_error() {
    for (name, code, says) in [
        ("refused-category", "invalid-operation", "category TRANSFER"),
        ("refused-fill8", "invalid-operation", "this has 8"),
        ("refused-ind4", "out-of-bounds", "takes 12 bytes"),
        ("refused-slotcap", "out-of-bounds", "binding capacity is 1"),
        (
            "refused-wholefill",
            "invalid-operation",
            "whole-buffer length",
        ),
        ("failed-call", "failed-call", "failed with OUT_OF_RANGE"),
    ] {
        let capture = testdata(format!("faults/{name}.ireereplay"));
        let found = halscope()
            .args(["check", "--json"])
            .arg(capture)
            .exits(1)
            .json();
        let finding = &found["findings"][0];
        assert!(found["errors"] == 1 && finding["code"] == code, "{found}");
        assert!(
            finding["message"].as_str().unwrap().contains(says),
            "{found}"
        );
    }
    let waits = testdata("faults/wait-without-signals.ireereplay");
    let text = halscope().arg("check").arg(waits).exits(0).stdout;
    assert!(text.contains("warning[unmet-wait]"), "{text}");
}

#[test]
fn a_digest_survives_a_copy_but_no_change_and_warnings_can_be_denied() {
    let folder = Folder::default();
    let capture = testdata("captures/params-digest.ireereplay");
    let check = || halscope().arg("check").arg(&capture).cwd(folder.path());
    let mut weights = fs::read(testdata("captures/params.irpa")).unwrap();
    folder.write("params.irpa", &weights);
    check().args(["--deny", "warnings"]).exits(0);
    weights[300] ^= 1;
    folder.write("params.irpa", &weights);
    assert!(check().exits(0).stdout.contains("warning[changed-file]"));
    check().args(["--deny", "warnings"]).exits(1);
    check()
        .args(["--deny", "warnings", "--allow", "changed-file"])
        .exits(0);
}

#[test]
fn the_manual_lists_every_code() {
    let manual = fs::read_to_string(root().join("docs/check.md")).unwrap();
    for code in Code::ALL {
        let row = format!("`{}` | {} |", code.name(), code.severity().name());
        assert!(manual.contains(&row), "{row}");
    }
}

mod with_corpus {
    use halscope_testkit::{corpus, files_in};

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn a_real_model_has_no_error() {
        for capture in files_in(corpus("minilm"), ".ireereplay") {
            crate::halscope().arg("check").arg(capture).exits(0);
        }
    }
}
