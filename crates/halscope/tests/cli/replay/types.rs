//! Tensors whose type or extent is not the one in their kernel's name.

use serde_json::{Value, json};

use super::compare::compare;
use super::programs::{SYNC, matmul_then};
use super::{replay, search, trace};

/// `count` varied values of either sign, times `scale`, as an input of this type.
pub(super) fn varied(ty: &str, count: i32, scale: f64) -> String {
    let values = (1..=count).map(|n| format!("{:.4}", f64::from(n * n).sin() * scale));
    format!("{ty}={}", values.collect::<Vec<_>>().join(" "))
}

/// The dtype and the count of each write of each dispatch.
fn writes(lines: &[Value]) -> Value {
    let of_line = |line: &Value| {
        let writes = line["writes"].as_array().unwrap().iter();
        Value::from_iter(writes.map(|write| json!([write["dtype"], write["count"]])))
    };
    lines.iter().map(of_line).collect()
}

/// Four products of `n` by `n` matrices in a chain, each summed in `sum` and then given to `finish`.
fn chain(n: u32, dtype: &str, sum: &str, finish: &str) -> String {
    let (ty, sum) = (
        format!("tensor<{n}x{n}x{dtype}>"),
        format!("tensor<{n}x{n}x{sum}>"),
    );
    let cast = if ty == sum {
        ty.clone()
    } else {
        format!("{sum} to {ty}")
    };
    let layers = (0..4).map(|i| {
        format!(
            "%p{i} = linalg.matmul ins(%x{i}, %w : {ty}, {ty}) outs(%zero : {sum}) -> {sum}
             %x{} = {finish} %p{i} : {cast}\n",
            i + 1
        )
    });
    format!(
        "func.func @main(%x0: {ty}, %w: {ty}) -> {ty} {{
          %zero = arith.constant dense<0.0> : {sum}
          {}
          return %x4 : {ty}
        }}",
        layers.collect::<String>()
    )
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn f16_that_is_summed_in_f32_stays_f16_as_it_overflows_and_underflows() {
    let source = chain(8, "f16", "f32", "arith.truncf");
    for (scale, first_infinity) in [(1.0, None), (0.02, None), (20.0, Some(2))] {
        let input = varied("8x8xf16", 64, scale);
        let recorded = SYNC.record(&source, &[&input, &input]);
        let capture = &recorded.capture;
        let expected = json!(vec![[("f16", 64)]; 4]);
        assert_eq!(writes(&trace(capture, &[])), expected, "{scale}");
        match first_infinity {
            Some(dispatch) => assert_eq!(search(capture, "inf")["dispatch"], dispatch),
            None => assert_eq!(trace(capture, &["--stop-at", "nan,inf"]).len(), 4),
        }
        if scale == 1.0 {
            let run = replay("run", capture).arg("--json").exits(0).json();
            assert_eq!(run["results"][0]["dtype"], "f16");
        }
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn each_of_several_results_has_its_own_type() {
    let source = "func.func @main(%x: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xi1>) {
      %root = math.sqrt %x : tensor<64xf32> // result
      %more = arith.cmpf ogt, %root, %x : tensor<64xf32> // result
      return %root, %more : tensor<64xf32>, tensor<64xi1>
    }";
    for extent in ["64x", "?x"] {
        let source = source.replace("64x", extent);
        let recorded = SYNC.record(&source, &[&varied("64xf32", 64, 2.0)]);
        let found = search(&recorded.capture, "nan");
        assert_eq!(writes(&[found]), json!([[["f32", 64], ["i1", 64]]]));
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn the_operands_of_a_concatenation_are_counted_apart() {
    let source = "func.func @main(%a: tensor<4x6xf32>, %b: tensor<4x3xf32>) -> tensor<4x9xf32> {
      %r = tensor.concat dim(1) %a, %b : (tensor<4x6xf32>, tensor<4x3xf32>) -> tensor<4x9xf32>
      return %r : tensor<4x9xf32>
    }";
    let inputs = [varied("4x6xf32", 24, 1.0), varied("4x3xf32", 12, 3.0)];
    let recorded = SYNC.record(source, &[&inputs[0], &inputs[1]]);
    let lines = trace(&recorded.capture, &["--stop-at", "nan"]);
    assert_eq!(writes(&lines), json!([[["f32", 24]], [["f32", 12]]]));
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_quantised_product_is_searched_only_once_it_is_scaled_back() {
    let source = |result: &str, finish: &str| {
        format!(
            "func.func @main(%x: tensor<4x4xi8>) -> tensor<4x4x{result}> {{
              %zero = arith.constant dense<0> : tensor<4x4xi32>
              %p = linalg.matmul ins(%x, %x : tensor<4x4xi8>, tensor<4x4xi8>)
                outs(%zero : tensor<4x4xi32>) -> tensor<4x4xi32>
              {finish}
              return %r : tensor<4x4x{result}>
            }}"
        )
    };
    let input = ["4x4xi8=1 -2 3 4 -5 6 7 8 9 -10 11 12 13 14 -15 16"];
    let integers = SYNC.record(
        &source("i32", "%r = arith.addi %p, %p : tensor<4x4xi32>"),
        &input,
    );
    let lines = trace(&integers.capture, &["--stop-at", "nan"]);
    assert_eq!(writes(&lines), json!([[["i32", 16]]]));

    let root = "%f = arith.sitofp %p : tensor<4x4xi32> to tensor<4x4xf32>
                %r = math.sqrt %f : tensor<4x4xf32>";
    let floats = SYNC.record(&source("f32", root), &input);
    assert_eq!(
        writes(&[search(&floats.capture, "nan")]),
        json!([[["f32", 16]]])
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_scalar_nan_is_found_without_a_name_to_go_by() {
    for dtype in ["f16", "f32", "f64"] {
        let source = format!(
            "func.func @main(%x: tensor<{dtype}>) -> tensor<{dtype}> {{
              %r = math.sqrt %x : tensor<{dtype}>
              return %r : tensor<{dtype}>
            }}"
        );
        let flags = ["--iree-input-demote-f64-to-f32=false"];
        let recorded = SYNC.record_with(&flags, &source, &[&format!("{dtype}=-1")]);
        assert_eq!(
            writes(&[search(&recorded.capture, "nan")]),
            json!([[[dtype, 1]]])
        );
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn nans_among_large_integers_are_noted_and_passed_over() {
    let inputs = [varied("4x8xf32", 32, 3000.0), varied("8x4xf32", 32, 3000.0)];
    let source = matmul_then("f32", "arith.fptosi", "i32");
    let recorded = SYNC.record(&source, &[&inputs[0], &inputs[1]]);
    let write = &trace(&recorded.capture, &["--stop-at", "nan"])[0]["writes"][0];
    assert!(write["note"].as_str().unwrap().contains("small integers"));
}

/// A product `%p` of any number of rows, or `%twice` that, which `finish` turns into `dtype`.
fn dynamic_product(dtype: &str, finish: &str) -> String {
    format!(
        "func.func @main(%x: tensor<?x8xf32>, %w: tensor<8x8xf32>) -> tensor<?x8x{dtype}> {{
          %zero = arith.subf %x, %x : tensor<?x8xf32>
          %p = linalg.matmul ins(%x, %w : tensor<?x8xf32>, tensor<8x8xf32>)
            outs(%zero : tensor<?x8xf32>) -> tensor<?x8xf32>
          %twice = arith.addf %p, %p : tensor<?x8xf32>
          %r = {finish}
          return %r : tensor<?x8x{dtype}>
        }}"
    )
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn booleans_and_integers_named_as_floats_get_no_tolerance() {
    let inputs = [
        varied("16x8xf32", 128, 3000.0),
        varied("8x8xf32", 64, 3000.0),
    ];
    for (dtype, ours, theirs) in [
        ("i1", "arith.cmpf ogt, %p, %x", "arith.cmpf olt, %p, %x"),
        ("i32", "arith.fptosi %p", "arith.fptosi %twice"),
    ] {
        let cast = if dtype == "i1" {
            ""
        } else {
            " to tensor<?x8xi32>"
        };
        let [a, b] = [ours, theirs].map(|finish| {
            let source = dynamic_product(dtype, &format!("{finish} : tensor<?x8xf32>{cast}"));
            SYNC.record(&source, &[&inputs[0], &inputs[1]])
        });
        let write = &trace(&a.capture, &["--stop-at", "nan"]).pop().unwrap()["writes"][0];
        assert!(write["dtype"].as_str().unwrap().starts_with('i'), "{write}");
        assert_eq!(
            compare(&a.capture, &b.capture, &[], 1)["results"][0]["agrees"],
            false
        );
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_scale_that_one_compiler_moves_into_the_next_kernel_is_no_difference() {
    let source = "func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
      %zero = arith.constant dense<0.0> : tensor<16x16xf32>
      %quarter = arith.constant dense<0.25> : tensor<16x16xf32>
      %p = linalg.matmul ins(%x, %x : tensor<16x16xf32>, tensor<16x16xf32>)
        outs(%zero : tensor<16x16xf32>) -> tensor<16x16xf32>
      %s = arith.mulf %p, %quarter : tensor<16x16xf32>
      %empty = tensor.empty() : tensor<16x16xf32>
      %r = linalg.softmax dimension(1) ins(%s : tensor<16x16xf32>)
        outs(%empty : tensor<16x16xf32>) -> tensor<16x16xf32>
      return %r : tensor<16x16xf32>
    }";
    let input = varied("16x16xf32", 256, 1.0);
    let [a, b] =
        [&[][..], &["--iree-opt-level=O2"]].map(|flags| SYNC.record_with(flags, source, &[&input]));
    let found = compare(&a.capture, &b.capture, &[], 0);
    assert_eq!(found["unpaired"]["a"][0]["dispatch"], 0, "{found}");
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn padding_for_tiles_is_no_difference() {
    let (source, input) = (
        chain(13, "f32", "f32", "math.tanh"),
        varied("13x13xf32", 169, 0.5),
    );
    let flags = ["--iree-opt-data-tiling"];
    let plain = SYNC.record(&source, &[&input, &input]);
    let tiled = SYNC.record_with(&flags, &source, &[&input, &input]);
    let found = compare(&plain.capture, &tiled.capture, &[], 0);
    assert!(found["unpaired"]["b"][2].is_object(), "{found}");
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_type_that_only_the_values_suggest_ends_no_search() {
    let source = "func.func @main(%a: tensor<4x6xi16>, %b: tensor<4x2xi16>) -> tensor<4x8xi16> {
      %r = tensor.concat dim(1) %a, %b : (tensor<4x6xi16>, tensor<4x2xi16>) -> tensor<4x8xi16>
      return %r : tensor<4x8xi16>
    }";
    // As `bf16`, these are ordinary numbers, and then the NaN that hardware makes.
    let numbers = (0..23).map(|n| format!("{} ", 0x3c00 + 37 * n));
    let first = format!("4x6xi16={}{}", numbers.collect::<String>(), 0x7fc0);
    let recorded = SYNC.record(source, &[&first, "4x2xi16=1"]);
    let command = || replay("trace", &recorded.capture).args(["--stop-at", "nan"]);
    let run = command().exits(0);
    assert!(
        run.stderr.contains("may write the first NaN"),
        "{}",
        run.stderr
    );
    assert!(!run.stdout.contains("No NaN is written"), "{}", run.stdout);
    assert_eq!(run.stderr.matches("guessed").count(), 1, "{}", run.stderr);
    assert!(!run.stdout.contains("guessed"), "{}", run.stdout);
    command().args(["--as", "f16"]).exits(1);

    // The gaps between the rows hold our own fill, which is not saved. NumPy gets `f32`.
    let folder = recorded.folder.join("saved");
    command().arg("--save").arg(&folder).exits(0);
    assert_eq!(super::npy_data(folder.join("dispatch-0.npy")).len(), 24 * 4);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_nan_in_a_type_that_no_name_mentions_is_found_where_the_extents_give_its_width() {
    let inputs = [varied("4x8xf32", 32, 1.0), varied("8x4xf32", 32, 1.0)];
    let first = inputs[0].replacen("0.8415", "nan", 1);
    let recorded = SYNC.record(
        &matmul_then("f32", "arith.truncf", "f16"),
        &[&first, &inputs[1]],
    );
    assert_eq!(
        writes(&[search(&recorded.capture, "nan")]),
        json!([[["f16", 16]]])
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn one_byte_is_not_widened_into_the_fill_around_it() {
    let source = "func.func @main(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
      %less = arith.cmpi slt, %a, %b : tensor<i32>
      %flag = tensor.extract %less[] : tensor<i1>
      %r = arith.select %flag, %a, %b : tensor<i32>
      return %r : tensor<i32>
    }";
    let recorded = SYNC.record(source, &["i32=3", "i32=5"]);
    let write = &trace(&recorded.capture, &[])[0]["writes"][0];
    assert_eq!(
        (&write["length"], &write["max"]),
        (&json!(1), &json!(1.0)),
        "{write}"
    );
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_write_into_constants_is_not_called_no_change() {
    let source = "func.func @main(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
      %c = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
      %sum = util.optimization_barrier %c : tensor<2x2xf32>
      %r = linalg.matmul ins(%a, %a : tensor<2x2xf32>, tensor<2x2xf32>)
        outs(%sum : tensor<2x2xf32>) -> tensor<2x2xf32>
      return %r : tensor<2x2xf32>
    }";
    let capture = &SYNC.record(source, &["2x2xf32=nan"]);
    let capture = &capture.capture;
    let text = replay("trace", capture)
        .args(["--stop-at", "nan"])
        .exits(0)
        .stdout;
    assert!(text.contains("constants are not watched"), "{text}");
    assert!(
        !text.contains("no byte changed") && !text.contains("No NaN is written"),
        "{text}"
    );
    assert_eq!(trace(capture, &[])[0]["unwatched"][0]["length"], 16);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_pool_that_is_quantised_holds_no_nan() {
    let source = "func.func @main(%x: tensor<1x2x9x9xf32>) -> tensor<1x2x4x4xi8> {
      %least = arith.constant dense<-1.0e30> : tensor<1x2x4x4xf32>
      %window = tensor.empty() : tensor<3x3xf32>
      %p = linalg.pooling_nchw_max {strides = dense<2> : vector<2xi64>}
        ins(%x, %window : tensor<1x2x9x9xf32>, tensor<3x3xf32>)
        outs(%least : tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
      %r = arith.fptosi %p : tensor<1x2x4x4xf32> to tensor<1x2x4x4xi8>
      return %r : tensor<1x2x4x4xi8>
    }";
    // The first two results are 0 and 126, which are the bytes of an `f16` NaN.
    let values = (0..162).map(|n| match n {
        0 => "0 ".to_owned(),
        3 => "126 ".to_owned(),
        _ => format!("{} ", n * n % 29 - 115),
    });
    let input = format!("1x2x9x9xf32={}", values.collect::<String>());
    let recorded = SYNC.record(source, &[&input]);
    let lines = trace(&recorded.capture, &["--stop-at", "nan,inf"]);
    assert!(lines.iter().all(|line| line["stop"].is_null()));
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_nan_of_32_bits_is_found_though_no_name_has_a_type() {
    let source = "func.func @main(%a: tensor<4x6xf32>, %b: tensor<4x3xf32>) -> tensor<4x9xf32> {
      %r = tensor.concat dim(1) %a, %b : (tensor<4x6xf32>, tensor<4x3xf32>) -> tensor<4x9xf32>
      return %r : tensor<4x9xf32>
    }";
    let first = varied("4x6xf32", 24, 1.0).replacen("0.8415", "nan", 1);
    let recorded = SYNC.record(source, &[&first, "4x3xf32=1"]);
    assert_eq!(search(&recorded.capture, "nan")["dispatch"], 0);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn floats_that_are_taken_for_integers_get_no_clean_bill() {
    let source = "func.func @main(%x: tensor<16xf32>) -> tensor<4xf32> {
      %e = tensor.empty() : tensor<4xf32>
      %r = iree_linalg_ext.map_store %x into %e {
      ^bb0(%at: index):
        %end = arith.constant 4 : index
        %fits = arith.cmpi ult, %at, %end : index
        iree_linalg_ext.yield %at, %fits : index, i1
      } : tensor<16xf32> into tensor<4xf32> -> tensor<4xf32>
      return %r : tensor<4xf32>
    }";
    let input = "16xf32=1.1176 nan -0.42657 -0.80359 5 6 7 8 9 10 11 12 13 14 15 16";
    let recorded = SYNC.record(source, &[input]);
    let command = replay("trace", &recorded.capture).args(["--stop-at", "nan"]);
    let text = command.exits(0).stdout;
    assert!(text.contains("but one may be there"), "{text}");

    let command = replay("report", &recorded.capture).args(["--values", "-o", "-"]);
    assert!(command.exits(0).stdout.contains("may hide one"));
}
