//! `steps` and the selector.

use serde_json::{Value, json};

use crate::halscope;

fn steps(name: &str, flags: &str) -> Vec<Value> {
    let file = format!("testdata/captures/{name}.ireereplay");
    halscope()
        .args(["steps", "--json", &file])
        .args(flags.split_whitespace())
        .exits(0)
        .json_lines()
}

#[test]
fn a_dispatch_has_its_kernel_and_its_resolved_bindings() {
    let step = steps("mlp-task", "--dispatch 2").remove(0);
    let expected = json!({
        "step": 10, "kind": "dispatch", "record": 23, "submission": 49, "scope": "execute",
        "dispatch": 2, "kernel": "main_dispatch_2_softmax_4x8xf32_dispatch_tensor_store",
        "workgroups": [4, 1, 1],
        "bindings": [{"buffer": 12, "offset": 0, "length": 640}, {"buffer": 10, "offset": 0, "length": 128}],
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&step[key], value, "{key}");
    }
}

#[test]
fn flags_widen_when_repeated_and_narrow_each_other() {
    for (flags, expected) in [
        ("--step 7", &[7][..]),
        ("--step 3..5 --step 14..", &[3, 4, 14, 15]),
        ("--dispatch ..2", &[8, 9]),
        ("--kernel *matmul* --step 9..", &[9]),
        ("--scope execute --step 0,15", &[0, 15]),
        ("--scope init", &[]),
        ("--buffer 12", &[7, 8, 9, 10, 11]),
        ("--buffer b16", &[12, 13, 14, 15]),
    ] {
        let chosen = steps("mlp-task", flags);
        let chosen: Vec<_> = chosen
            .iter()
            .map(|step| step["step"].as_u64().unwrap())
            .collect();
        assert_eq!(chosen, expected, "{flags}");
    }
}

#[test]
fn text_has_a_line_for_each_step_and_push_constants() {
    let text = halscope()
        .args(["steps", "testdata/captures/dynamic.ireereplay"])
        .exits(0)
        .stdout;
    assert_eq!(text.lines().count(), steps("dynamic", "").len());
    let constants = steps("dynamic", "--dispatch 0")[0]["constants"].to_string();
    assert!(constants.len() > 2);
    assert!(
        text.contains(&format!(
            "constants {} ",
            constants.trim_matches(['[', ']'])
        )),
        "{text}"
    );
}

#[test]
fn format_1_takes_kernel_names_from_the_executable_and_selects_by_them() {
    let name = &steps("mlp", "--dispatch 1")[0]["kernel"];
    let chosen = steps("mlp-v1", &format!("--kernel {}", name.as_str().unwrap()));
    assert_eq!(chosen.len(), 1);
    assert_eq!(
        (&chosen[0]["kernel"], &chosen[0]["dispatch"]),
        (name, &1.into())
    );
}

#[test]
fn an_empty_selection_is_remarked_on() {
    let run = halscope()
        .args([
            "steps",
            "testdata/captures/mlp.ireereplay",
            "--kernel=matmul",
        ])
        .exits(0);
    assert!(run.stdout.is_empty() && run.stderr.contains("no step matches"));
}
