//! `ane check`: its flags, exit codes and text. The rules are tested in their own crate.

use halscope_testkit::{Folder, Program, testdata};
use serde_json::json;

use crate::apple::column;
use crate::halscope;

const FAULTY: &str = "testdata/ane/faulty.mil";
const SINE: &str = "program(1.3) { func main<ios18>(fp16 x) { fp16 y = sin(x = x); } -> (y); }";

fn check() -> Program {
    halscope().args(["ane", "check"])
}

#[test]
fn findings_have_a_place_in_any_encoding() {
    let text = std::fs::read_to_string(testdata("ane/faulty.mil")).unwrap();
    let wide = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), wide] {
        let report = check().args(["-", "--json"]).stdin(bytes).exits(1).json();
        let columns = ["code", "class", "severity", "line", "column"]
            .map(|key| column(&report["findings"], key));
        let expected = json!([
            [
                "wrong-argument-type",
                "needs-later-chip",
                "malformed-literal"
            ],
            ["invalid", "placement", "invalid"],
            ["error", "warning", "error"],
            [4, 5, 6],
            [62, 42, 103],
        ]);
        assert_eq!(json!(columns), expected);
    }
}

#[test]
fn warnings_exit_0_unless_denied_and_depend_on_the_target() {
    let run = |flags: &[&str], code| check().arg("-").args(flags).stdin(SINE).exits(code).stdout;
    let text = run(&[], 0);
    assert!(
        text.contains("leaves it at `y` (line 1)") && text.contains("no promise"),
        "{text}"
    );
    run(&["--deny", "warnings"], 1);
    run(&["--deny", "warnings", "--allow", "needs-later-chip"], 0);
    assert!(run(&["--deny", "warnings", "--target", "h15"], 0).contains("(100%)"));
    run(&["--target", "h99"], 2);
}

#[test]
fn a_package_names_the_operation_for_want_of_a_line() {
    let path = testdata("coreml/range.mlpackage");
    let finding = &check().arg(&path).arg("--json").exits(0).json()["findings"][0];
    assert_eq!(
        [&finding["code"], &finding["line"]],
        [&json!("flexible-shape"), &json!(null)]
    );
    let name = finding["operation"].as_str().unwrap();
    assert!(
        check()
            .arg(path)
            .exits(0)
            .stdout
            .contains(&format!("`{name}` in function main"))
    );
}

#[test]
fn enumerated_shapes_are_no_fault_under_core_ml() {
    let path = testdata("coreml/enum.mlpackage");
    check().arg(path).args(["--deny", "warnings"]).exits(0);
}

#[test]
fn what_is_no_program_exits_2_and_says_what_it_is() {
    for (path, reason) in [
        ("ane/h13.hwx", "of the format hwx"),
        ("coreml/nn.mlmodel", "no ML program"),
        ("coreml/identity.aimodel", "without a model.mil"),
        ("ane/none.mil", "none.mil"),
    ] {
        let stderr = check().arg(testdata(path)).exits(2).stderr;
        assert!(stderr.contains(reason), "{stderr}");
    }
}

#[test]
fn a_line_with_control_characters_stays_text() {
    let mil = SINE.replace("sin(x = x)", "gelu(x = x, mode = string(\"\u{1b}[2J\"))");
    let text = check()
        .arg(Folder::default().write("m.mil", mil))
        .exits(1)
        .stdout;
    assert!(text.contains("[2J") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn a_program_that_is_not_compiled_has_its_findings_shown() {
    let folder = Folder::default();
    let run = halscope()
        .args(["ane", "compile", FAULTY, "-o"])
        .arg(folder.join("out"))
        .exits(2);
    assert!(run.stdout.contains("write `bool(true)`"), "{}", run.stdout);
}
