//! `halscope compare` of captures that hold IR.

use serde_json::{Value, json};

use super::compare::compare;
use super::programs::{LAYER_INPUTS, SYNC, layers};
use super::replay;
use super::types::varied;
use crate::record::record;

const TILED: [&str; 2] = ["--iree-opt-level=O3", "--iree-opt-data-tiling"];

/// Attention with two heads, whose keys and values are alike but for their weights. By default the
/// scale is fused into the scores and the heads are transposed apart; at O3 the scale goes with the
/// softmax, and the products write the heads transposed.
fn attention(scale: &str) -> String {
    let projection = |name: &str, seed: i32| {
        let weights = (0..256).map(|n| format!("{:.3}", f64::from(n * n + seed).sin() / 4.0));
        let weights = Vec::from_iter(weights);
        let rows = Vec::from_iter(weights.chunks(16).map(|row| format!("[{}]", row.join(","))));
        format!(
            "%w{name} = stablehlo.constant dense<[{}]> : tensor<16x16xf32>
             %p{name} = stablehlo.dot %x, %w{name} : (tensor<6x16xf32>, tensor<16x16xf32>) -> tensor<6x16xf32>
             %r{name} = stablehlo.reshape %p{name} : (tensor<6x16xf32>) -> tensor<6x2x8xf32>
             %{name} = stablehlo.transpose %r{name}, dims = [1, 0, 2] : (tensor<6x2x8xf32>) -> tensor<2x6x8xf32>\n",
            rows.join(",")
        )
    };
    format!(
        "func.func @main(%x: tensor<6x16xf32>) -> tensor<2x6x8xf32> {{
          {}
          %s = stablehlo.dot_general %q, %k, batching_dims = [0] x [0], contracting_dims = [2] x [2]
            : (tensor<2x6x8xf32>, tensor<2x6x8xf32>) -> tensor<2x6x6xf32>
          %c = stablehlo.constant dense<{scale}> : tensor<2x6x6xf32>
          %scaled = stablehlo.multiply %s, %c : tensor<2x6x6xf32>
          %e = tensor.empty() : tensor<2x6x6xf32>
          %p = linalg.softmax dimension(2) ins(%scaled : tensor<2x6x6xf32>)
            outs(%e : tensor<2x6x6xf32>) -> tensor<2x6x6xf32>
          %o = stablehlo.dot_general %p, %v, batching_dims = [0] x [0], contracting_dims = [2] x [1]
            : (tensor<2x6x6xf32>, tensor<2x6x8xf32>) -> tensor<2x6x8xf32>
          return %o : tensor<2x6x8xf32>
        }}",
        [projection("q", 1), projection("k", 2), projection("v", 3)].concat()
    )
}

fn kernels(places: &Value) -> Vec<&str> {
    let places = places.as_array().unwrap().iter();
    places.map(|at| at["kernel"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn tensors_pair_across_fusion_and_tiling_and_a_fault_is_placed() {
    let input = varied("6x16xf32", 96, 1.0);
    let plain = record(&attention("0.25"), &[&input], &[]);
    let tiled = record(&attention("0.25"), &[&input], &TILED);
    let found = compare(&plain.capture, &tiled.capture, &[], 0);
    for side in ["a", "b"] {
        // Only the scores are left, which one side stores scaled and the other not.
        let coverage = &found["coverage"][side];
        let unpaired = kernels(&coverage["unpaired"]);
        assert!(
            matches!(unpaired[..], [scores] if scores.contains("2x6x6x8")),
            "{found}"
        );
        assert_eq!(
            (&coverage["computing"], &coverage["fused"]),
            (&json!(6), &json!(1))
        );
    }
    let text = replay("compare", &plain.capture)
        .arg(&tiled.capture)
        .exits(0)
        .stdout;
    assert!(
        text.starts_with("Coverage   1 of A's 6 computing"),
        "{text}"
    );
    assert!(
        text.contains("the pairs a") && !text.contains("all agree"),
        "{text}"
    );

    // Moving every line changes nothing.
    let faulty = record(&format!("\n\n\n\n{}", attention("0.26")), &[&input], &TILED);
    let found = compare(&plain.capture, &faulty.capture, &[], 1);
    assert!(
        found["first"]["kernel"]
            .as_str()
            .unwrap()
            .contains("softmax"),
        "{found}"
    );
    let suspects = kernels(&found["coverage"]["a"]["suspects"]);
    assert!(
        matches!(suspects[..], [scores] if scores.contains("2x6x6x8")),
        "{found}"
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn reductions_of_one_shape_are_not_taken_for_each_other() {
    let reduce = |name: &str, of: &str, start: &str| {
        format!(
            "%i{name} = stablehlo.constant dense<{start}> : tensor<f32>
             %{name} = stablehlo.reduce({of} init: %i{name}) applies stablehlo.{name} // result
               across dimensions = [1] : (tensor<3x13xf32>, tensor<f32>) -> tensor<3xf32>\n"
        )
    };
    let source = format!(
        "func.func @main(%x: tensor<3x13xf32>) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {{
          %e = stablehlo.exponential %x : tensor<3x13xf32>
          %n = stablehlo.negate %x : tensor<3x13xf32>
          {}{}{}
          return %maximum, %minimum, %add : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
        }}",
        reduce("maximum", "%e", "0xFF800000"),
        reduce("minimum", "%n", "0x7F800000"),
        reduce("add", "%e", "0.0")
    );
    let input = varied("3x13xf32", 39, 2.0);
    let [a, b] = [&[][..], &TILED[..1]].map(|flags| record(&source, &[&input], flags));
    let found = compare(&a.capture, &b.capture, &[], 0);
    assert_eq!(found["unpaired"], json!({"a": [], "b": []}));

    // Without IR they cannot be paired, which is no difference either.
    let [a, b] = [&[][..], &TILED[..1]].map(|flags| SYNC.record_with(flags, &source, &[&input]));
    compare(&a.capture, &b.capture, &[], 0);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn an_edited_operation_is_named_and_its_error_followed() {
    let [good, bad] =
        ["arith.addf", "arith.mulf"].map(|op| record(&layers(op, true), &LAYER_INPUTS, &[]));
    let found = compare(&good.capture, &bad.capture, &[], 1);
    assert_eq!(found["first"]["dispatch"], 1);
    let errors = [0, 1, 2].map(|n| &found["pairs"][n]["difference"]["max_error"]);
    assert_eq!(errors, [0.0, 3.0, 6.0]);
}

/// Three products with weights, each followed by its activation, or by nothing if that is empty.
fn perceptron(activations: [&str; 3]) -> String {
    let layers = activations.iter().zip(0..).map(|(activation, n)| {
        let weights = Vec::from_iter((0..64).map(|at| f64::from(at * at + n).sin() / 2.0));
        let rows = Vec::from_iter(weights.chunks(8).map(|row| format!("{row:.3?}")));
        let activation = match *activation {
            "" => format!("stablehlo.convert %p{n} : T"),
            name => format!("stablehlo.{name} %p{n} : T"),
        };
        format!(
            "%w{n} = stablehlo.constant dense<[{}]> : T
             %p{n} = stablehlo.dot %x{n}, %w{n} : (T, T) -> T
             %x{} = {activation}\n",
            rows.join(","),
            n + 1
        )
    });
    let layers = String::from_iter(layers);
    format!("func.func @main(%x0: T) -> T {{\n{layers} return %x3 : T }}")
        .replace('T', "tensor<8x8xf32>")
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn an_edit_under_other_flags_is_the_cause_or_the_first_suspect() {
    let input = varied("8x8xf32", 64, 1.0);
    let good = record(&perceptron(["tanh"; 3]), &[&input], &[]);
    let [replaced, removed] =
        ["sine", ""].map(|it| record(&perceptron(["tanh", it, "tanh"]), &[&input], &TILED));
    let found = compare(&good.capture, &replaced.capture, &[], 1);
    assert_eq!(found["cause"]["dispatch"], 1, "{found}");

    let run = replay("compare", &good.capture).arg(&removed.capture);
    let text = run.exits(1).stdout;
    let mut suspects = text.lines().skip_while(|it| !it.starts_with("Suspects"));
    let first = suspects.nth(1).unwrap().trim_start();
    assert!(first.starts_with("A  dispatch 1 "), "{text}");
    assert!(
        first.ends_with("applies an operation that B does not"),
        "{text}"
    );
}

mod with_avx2 {
    use super::*;

    /// IREE 3.14 scrambles this for a generic x86-64, and gets it right with AVX2.
    const TWO_BIT_TRANSPOSE: &str = "func.func @main(%x: tensor<15xi8>) -> tensor<10x6xi8> {
      %bits = flow.tensor.bitcast %x : tensor<15xi8> -> tensor<6x10xi2>
      %wide = arith.extui %bits : tensor<6x10xi2> to tensor<6x10xi8>
      %e = tensor.empty() : tensor<10x6xi8>
      %r = linalg.transpose ins(%wide : tensor<6x10xi8>) outs(%e : tensor<10x6xi8>) permutation = [1, 0]
      return %r : tensor<10x6xi8>
    }";

    #[test]
    #[ignore = "needs IREE's compiler and runner, and AVX2"]
    fn a_miscompiled_transpose_of_small_integers_differs_with_ir_and_without() {
        let input = ["15xi8=27 -100 54 113 -7 90 -61 18 77 -128 39 -45 106 3 -82"];
        let targets = [&[][..], &["--iree-llvmcpu-target-cpu=x86-64-v3"]];
        let [a, b] = targets.map(|flags| record(TWO_BIT_TRANSPOSE, &input, flags));
        let found = compare(&a.capture, &b.capture, &[], 1);
        assert_eq!(found["first"]["dispatch"], 0);
        for difference in [
            &found["pairs"][0]["difference"],
            &found["results"][0]["difference"],
        ] {
            assert_eq!(
                (&difference["shape"], &difference["dtype"]),
                (&json!([10, 6]), &json!("i8"))
            );
        }

        let [a, b] = targets.map(|flags| SYNC.record_with(flags, TWO_BIT_TRANSPOSE, &input));
        assert_eq!(
            compare(&a.capture, &b.capture, &[], 1)["first"]["dispatch"],
            0
        );
    }
}
