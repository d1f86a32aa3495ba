//! The findings that take IR.

use halscope_testkit::Run;
use serde_json::{Value, json};

use super::{MLP, Mlp, with_ir};

/// The code, the step and the other step of each finding.
fn findings(run: &Run) -> Value {
    let brief = |found: &Value| json!([found["code"], found["step"], found["other"]["step"]]);
    let check = run.json();
    check["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(brief)
        .collect()
}

#[test]
fn correct_captures_have_no_finding() {
    assert_eq!(findings(&Mlp::default().run("check")), json!([]));
    for capture in [
        MLP,
        "captures/mlp.ireereplay",
        "captures/mlp-direct.ireereplay",
    ] {
        let check = with_ir("check", capture, "mlp.mlir").arg("--json").exits(0);
        assert_eq!(check.json()["ir"], json!({"kernels": 3, "covered": 3}));
    }
}

#[test]
fn a_missing_barrier_between_dispatches_is_a_race() {
    let check = with_ir("check", "damaged/barrier-removed.ireereplay", "mlp.mlir");
    assert_eq!(
        findings(&check.arg("--json").exits(1)),
        json!([["race", 9, 8]])
    );
    let unordered = Mlp {
        has_barriers: false,
        ..Mlp::default()
    };
    let expected = json!([["race", 9, 8], ["race", 10, 9]]);
    assert_eq!(findings(&unordered.run("check")), expected);
}

#[test]
fn a_read_of_what_nothing_wrote_is_found_inside_a_written_buffer() {
    let gapped = Mlp {
        dispatched: vec![0, 2],
        ..Mlp::default()
    };
    let expected = json!([["uninitialised-read", 9, null]]);
    assert_eq!(findings(&gapped.run("check")), expected);
}

#[test]
fn a_tensor_that_overruns_its_binding_is_a_finding_and_no_misfit() {
    let short = Mlp {
        scratch_bound: [640, 640, 600],
        ..Mlp::default()
    };
    let check = short.run("check");
    assert_eq!(findings(&check), json!([["out-of-bounds", 10, null]]));
    assert!(
        check
            .stdout
            .contains("reads 4x8xf32 at bytes 512..640 of binding 0")
    );
}

#[test]
fn other_damage_keeps_its_finding_and_gains_none() {
    for name in [
        "copy-past-end",
        "dispatch-past-end",
        "table-just-past-end",
        "use-after-dealloca",
    ] {
        let capture = format!("damaged/{name}.ireereplay");
        let plain = crate::halscope()
            .arg("check")
            .arg(halscope_testkit::testdata(&capture));
        let expected = findings(&plain.arg("--json").exits(1));
        let check = with_ir("check", capture, "mlp.mlir").arg("--json").exits(1);
        assert_eq!(findings(&check), expected, "{name}");
    }
}
