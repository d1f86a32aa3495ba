//! `trace`, `run` and `isolate` on captures with IR.

use std::fs;
use std::path::Path;

use halscope_testkit::{Folder, testdata};
use serde_json::{Value, json};

use super::{npy_data, replay, sample, search, trace};
use crate::record::record;

/// `4x8xf32`, of a tensor that must have its type from the IR.
pub(super) fn ir_type(tensor: &Value) -> String {
    assert_eq!(tensor["dtype_from"], "ir", "{tensor}");
    let extents = tensor["shape"].as_array().unwrap().iter();
    let shape: String = extents.map(|extent| format!("{extent}x")).collect();
    shape + tensor["dtype"].as_str().unwrap()
}

pub(super) fn ir_types(tensors: &Value) -> Vec<String> {
    tensors.as_array().unwrap().iter().map(ir_type).collect()
}

/// The elements of a tensor of `f32` that was saved.
fn saved(tensor: &Value) -> Vec<f32> {
    let bytes = npy_data(tensor["path"].as_str().unwrap());
    let elements = bytes.as_chunks().0.iter();
    elements.map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

fn trace_and_save(capture: &Path, folder: &Folder) -> Vec<Value> {
    let path = folder.path().to_str().unwrap();
    trace(capture, &["--reads", "--save", path])
}

/// `2x3xf32=0,1,2,3,4,5`, with its elements.
fn counting(rows: usize, columns: usize) -> (String, Vec<f32>) {
    let elements = Vec::from_iter((0..rows * columns).map(|index| index as f32));
    let text = Vec::from_iter(elements.iter().map(f32::to_string)).join(",");
    (format!("{rows}x{columns}xf32={text}"), elements)
}

/// Isolates a dispatch, checks that it reads and writes the same there, and returns the size.
fn assert_reproduces(capture: &Path, traced: &Value) -> u64 {
    let folder = Folder::default();
    let alone = folder.join("alone.ireereplay");
    let isolate = replay("isolate", capture).arg("-o").arg(&alone);
    (isolate.args(["--dispatch", &traced["dispatch"].to_string()])).exits(0);
    let essence = |tensors: &Value| {
        let tensors = tensors.as_array().unwrap().iter();
        Vec::from_iter(tensors.map(|tensor| (ir_type(tensor), tensor["fingerprint"].clone())))
    };
    let again = &trace(&alone, &["--reads"])[0];
    for key in ["reads", "writes"] {
        assert_eq!(essence(&again[key]), essence(&traced[key]));
    }
    if traced["writes"][0]["rows"].is_null() {
        let run = replay("run", &alone).arg("--json").exits(0).json();
        assert_eq!(essence(&run["results"]), essence(&traced["writes"]));
    }
    fs::metadata(alone).unwrap().len()
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_store_into_some_columns_is_shown_saved_and_isolated_without_its_gaps() {
    let source = "func.func @main(%a: tensor<?x3xf32>, %b: tensor<?x2xf32>) -> tensor<?x5xf32> {
      %n = arith.negf %b : tensor<?x2xf32>
      %r = tensor.concat dim(1) %a, %n : (tensor<?x3xf32>, tensor<?x2xf32>) -> tensor<?x5xf32>
      return %r : tensor<?x5xf32>
    }";
    let recording = record(source, &["2x3xf32=9", "2x2xf32=1,2,3,4"], &[]);
    let folder = Folder::default();
    let traced = trace_and_save(&recording.capture, &folder);
    let is_last_store = |line: &&Value| line["writes"][0]["shape"] == json!([2, 2]);
    let line = traced.iter().rfind(is_last_store).unwrap();
    assert_eq!(line["writes"][0]["strides"], json!([5, 1]));
    assert_eq!(saved(&line["writes"][0]), [-1.0, -2.0, -3.0, -4.0]);
    assert_eq!(ir_types(&line["reads"]).len(), 1);
    assert_reproduces(&recording.capture, line);

    let given = trace(&recording.capture, &["--as", "i32"]).pop().unwrap();
    assert_eq!(given["writes"][0]["dtype_from"], "given");
    assert_eq!(given["writes"][0]["shape"][0], 2);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn tiled_tensors_are_in_logical_order() {
    let source = "func.func @main(%a: tensor<5x7xf32>, %b: tensor<7x9xf32>) -> tensor<5x9xf32> {
      %zero = arith.constant dense<0.0> : tensor<5x9xf32>
      %r = linalg.matmul ins(%a, %b : tensor<5x7xf32>, tensor<7x9xf32>)
        outs(%zero : tensor<5x9xf32>) -> tensor<5x9xf32>
      return %r : tensor<5x9xf32>
    }";
    let ((a_text, a), (b_text, b)) = (counting(5, 7), counting(7, 9));
    let recording = record(source, &[&a_text, &b_text], &["--iree-opt-data-tiling"]);
    let folder = Folder::default();
    let traced = trace_and_save(&recording.capture, &folder);
    let is_product = |line: &&Value| line["reads"].as_array().unwrap().len() == 2;
    let product = traced.iter().find(is_product).unwrap();
    for (read, expected) in [(&product["reads"][0], &a), (&product["reads"][1], &b)] {
        assert!(read["strides"].is_null(), "{read}");
        assert_eq!(&saved(read), expected);
    }
    let element = |at: usize| (0..7).map(|k| a[at / 9 * 7 + k] * b[k * 9 + at % 9]).sum();
    let expected: Vec<f32> = (0..45).map(element).collect();
    assert_eq!(saved(&product["writes"][0]), expected);
    for line in &traced {
        assert_reproduces(&recording.capture, line);
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn of_a_large_cache_only_the_indexed_rows_are_saved() {
    let (capture, folder) = (testdata("ir/cache.ireereplay"), Folder::default());
    let traced = trace_and_save(&capture, &folder);
    let with_rows = |key: &str| {
        let tensors = traced.iter().flat_map(|line| line[key].as_array().unwrap());
        Vec::from_iter(tensors.filter(|tensor| !tensor["rows"].is_null()))
    };
    let [stored] = with_rows("writes")[..] else {
        panic!("{traced:?}");
    };
    let rows = json!({"of": [16384, 64], "dimension": 0, "indices": [[3], [9000]]});
    assert_eq!(
        (ir_type(stored), &stored["rows"]),
        ("2x64xf32".into(), &rows)
    );
    assert_eq!(saved(stored), [-1.5; 128]);
    assert_eq!(saved(with_rows("reads").last().unwrap()), [-1.5; 128]);

    // The cache has 4 MiB, and each window has room for one dispatch.
    let tight = trace(&capture, &["--reads", "--scratch-limit", "2KiB"]);
    let fingerprints = |lines: &[Value]| {
        Vec::from_iter((lines.iter()).map(|line| line["writes"][0]["fingerprint"].clone()))
    };
    assert_eq!(fingerprints(&tight), fingerprints(&traced));
    for line in &traced {
        assert!(assert_reproduces(&capture, line) < 64 << 10);
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_search_passes_over_masks_and_knows_an_overflow_that_replaces_a_fill() {
    let source = "#v = affine_map<(i) -> (i)>
    func.func @main(%x: tensor<4xf32>, %m: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
      %masked = arith.addf %m, %m : tensor<4xf32>
      %low = arith.constant dense<0xFF800000> : tensor<4xf32>
      %kept:3 = util.optimization_barrier %masked, %low, %x : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
      %r = linalg.generic {indexing_maps = [#v, #v], iterator_types = [\"parallel\"]}
        ins(%kept#2 : tensor<4xf32>) outs(%kept#1 : tensor<4xf32>) {
      ^bb0(%a: f32, %most: f32):
        %square = arith.mulf %a, %a : f32
        %more = arith.maximumf %square, %most : f32
        linalg.yield %more : f32
      } -> tensor<4xf32>
      return %kept#0, %r : tensor<4xf32>, tensor<4xf32>
    }";
    let recording = record(source, &["4xf32=1,2,1e30,4", "4xf32=0,-inf,0,0"], &[]);
    let mask = search(&recording.capture, "inf");
    assert_eq!(mask["dispatch"], 0);
    assert_eq!(mask["stop"]["held"][0]["offset"], 4);

    let overflow = search(&recording.capture, "+inf");
    let stop = &overflow["stop"];
    assert_eq!((&stop["at"], &stop["first"]), (&json!("+inf"), &json!([2])));
    assert_eq!(stop["held"], json!([]));
    let any = replay("trace", &recording.capture).args(["--dispatch", "1", "--stop-at", "inf"]);
    assert!(any.exits(1).stdout.contains("born here"));
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_write_of_the_bytes_that_were_there_is_seen() {
    let source = "func.func @main(%x: tensor<16xf32>) -> tensor<16xf32> {
      %a = math.absf %x : tensor<16xf32>
      %b = util.optimization_barrier %a : tensor<16xf32>
      %c = math.absf %b : tensor<16xf32>
      %d = util.optimization_barrier %c : tensor<16xf32>
      %e = math.absf %d : tensor<16xf32>
      %f = util.optimization_barrier %e : tensor<16xf32>
      %g = math.absf %f : tensor<16xf32>
      return %g : tensor<16xf32>
    }";
    let recording = record(source, &["16xf32=nan"], &[]);
    let traced = trace(&recording.capture, &[]);
    assert_eq!(traced.len(), 4);
    for line in &traced {
        assert_eq!(ir_types(&line["writes"]), ["16xf32"]);
    }

    // The third writes its NaNs over the first one's. Its reproducer keeps its own line.
    let alone = recording.folder.join("alone.ireereplay");
    let isolate = replay("isolate", &recording.capture).args(["--dispatch", "2", "-o"]);
    isolate.arg(&alone).exits(0);
    for (capture, index) in [(&recording.capture, "2"), (&alone, "0")] {
        let command = replay("trace", capture).args(["--json", "--stop-at", "nan"]);
        let line = command.args(["--dispatch", index]).exits(1).json();
        assert_eq!(line["stop"]["held"].as_array().unwrap().len(), 1);
        assert_eq!(line["stop"]["source_line"]["line"], 6);
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn every_result_has_its_type_and_is_saved_as_an_array() {
    let types = "tensor<?xf32>, tensor<2x2xui8>, i32, tensor<0x3xf32>, tensor<?x?xf16>, \
                 tensor<i1>, tensor<?xf32>";
    let source = format!(
        "func.func @main(%none: tensor<?xf32>, %bytes: tensor<2x2xui8>, %x: tensor<?x?xf16>,
            %y: tensor<?x?xf16>) -> ({types}) {{
          %a = arith.mulf %none, %none : tensor<?xf32>
          %n = arith.constant 3 : i32
          %e = tensor.empty() : tensor<0x3xf32>
          %b = linalg.transpose ins(%x : tensor<?x?xf16>) outs(%y : tensor<?x?xf16>) permutation = [1, 0]
          %t = arith.constant dense<true> : tensor<i1>
          return %a, %bytes, %n, %e, %b, %t, %none : {types}
        }}"
    );
    let recording = record(
        &source,
        &["0xf32", "2x2xui8=200", "3x2xf16=1", "2x3xf16=0"],
        &[],
    );
    let folder = Folder::default();
    let command = replay("run", &recording.capture).args(["--json", "-o"]);
    let run = command.arg(folder.path()).exits(0).json();
    let expected = ["0xf32", "2x2xui8", "0x3xf32", "2x3xf16", "i1", "0xf32"];
    assert_eq!(ir_types(&run["results"]), expected);
    let names = Vec::from_iter((0..6).map(|index| format!("result-{index}.npy")));
    assert_eq!(folder.names(), names);
    assert_eq!(npy_data(folder.join("result-1.npy")), [200; 4]);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_result_has_the_extents_that_no_kernel_is_told_and_keeps_them_in_a_rewrite() {
    let types = "tensor<?x?xf32>, i32, tensor<?x?x?xi8>, tensor<?x?xcomplex<f32>>";
    let source = format!(
        "func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x?x?xi8>, %c: tensor<?x?xcomplex<f32>>)
            -> ({types}) {{
          %root = math.sqrt %a : tensor<?x?xf32>
          %n = arith.constant 3 : i32
          return %root, %n, %b, %c : {types}
        }}"
    );
    let recording = record(&source, &["2x3xf32=4", "4x0x5xi8", "3x2xcf64"], &[]);
    let compact = recording.folder.join("compact.ireereplay");
    let rewrite = crate::halscope().arg("rewrite").arg(&recording.capture);
    rewrite.args(["--compact", "-o"]).arg(&compact).exits(0);
    for capture in [&recording.capture, &compact] {
        let run = replay("run", capture).arg("--json").exits(0).json();
        let results = run["results"].as_array().unwrap().iter();
        let shapes = Value::from_iter(results.map(|result| result["shape"].clone()));
        assert_eq!(shapes, json!([[2, 3], [4, 0, 5], [3, 2]]));
    }
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_loops_conditions_are_no_results_but_a_scalar_that_is_returned_is_one() {
    let source = "func.func @main(%a: tensor<4xf32>) -> (f32, tensor<4xf32>) {
      %first = arith.constant 0 : index
      %last = arith.constant 3 : index
      %limit = arith.constant 9.0 : f32
      %r = scf.while (%x = %a) : (tensor<4xf32>) -> tensor<4xf32> {
        %v = tensor.extract %x[%first] : tensor<4xf32>
        %goes_on = arith.cmpf olt, %v, %limit : f32
        scf.condition(%goes_on) %x : tensor<4xf32>
      } do {
      ^bb0(%y: tensor<4xf32>):
        %twice = arith.addf %y, %y : tensor<4xf32>
        scf.yield %twice : tensor<4xf32>
      }
      %scalar = tensor.extract %r[%last] : tensor<4xf32>
      return %scalar, %r : f32, tensor<4xf32>
    }";
    let recording = record(source, &["4xf32=1,2,3,4"], &[]);
    let run = replay("run", &recording.capture)
        .arg("--json")
        .exits(0)
        .json();
    assert_eq!(ir_types(&run["results"]), ["1xf32", "4xf32"]);
    assert_eq!(run["results"][0]["mean"], 64.0);
}

#[test]
#[ignore = "needs IREE's compiler and runner"]
fn a_small_scatter_is_shown_and_isolated_whole_and_what_it_leaves_is_not_new() {
    let source = "func.func @main(%t: tensor<4x2xf32>, %row: tensor<1x2xf32>, %at: tensor<1xi32>)
        -> tensor<4x2xf32> {
      %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
        ins(%row, %at : tensor<1x2xf32>, tensor<1xi32>) outs(%t : tensor<4x2xf32>) {
      ^bb0(%new: f32, %old: f32):
        iree_linalg_ext.yield %new : f32
      } -> tensor<4x2xf32>
      return %r : tensor<4x2xf32>
    }";
    let recording = record(source, &["4x2xf32=-inf", "1x2xf32=5", "1xi32=2"], &[]);
    let traced = trace(&recording.capture, &["--reads", "--stop-at", "inf"]);
    let line = traced.last().unwrap();
    assert_eq!(ir_types(&line["writes"]), ["4x2xf32"]);
    assert_eq!(line["writes"][0]["inf"], 6);
    assert_reproduces(&recording.capture, line);
}

#[test]
#[ignore = "needs IREE's runner"]
fn weights_come_from_their_file_and_take_no_scratch_space() {
    let ir = testdata("ir/params.mlir");
    for name in ["params-ref", "params-all", "params-ranges"] {
        // The other operands and the result take all of that.
        let flags = ["--reads", "--scratch-limit", "512", "--ir"];
        let command = replay("trace", sample(name)).arg("--json").args(flags);
        let weights = &command.arg(&ir).exits(0).json()["reads"][1];
        assert_eq!(ir_type(weights), "16x8xf32");
        assert_eq!(weights["mean"], 0.0625);
        assert_eq!(weights["parameter"], "w");
    }
    let text = replay("trace", sample("params-ref")).args(["--reads", "--ir"]);
    assert!(text.arg(&ir).exits(0).stdout.contains(" 16x8xf32 w "));
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_kernel_that_the_ir_lacks_is_guessed() {
    let (folder, text) = (
        Folder::default(),
        fs::read_to_string(testdata("ir/mlp.mlir")),
    );
    let ir = folder.write(
        "ir.mlir",
        text.unwrap().replace("main_dispatch_1_matmul", "other"),
    );
    let traced = trace(&sample("mlp"), &["--reads", "--ir", ir.to_str().unwrap()]);
    let bases = Value::from_iter(
        traced
            .iter()
            .map(|it| it["writes"][0]["dtype_from"].clone()),
    );
    assert_eq!(bases, json!(["ir", "name", "ir"]));
    let (guessed, read) = (&traced[1]["writes"][0], &traced[2]["reads"][0]);
    assert_eq!(guessed["fingerprint"], read["fingerprint"]);
    assert!(traced[1].get("reads").is_none());
}

#[test]
#[ignore = "needs IREE's runner"]
fn operands_need_ir() {
    let command = replay("trace", sample("mlp")).arg("--reads");
    assert!(command.exits(2).stderr.contains("halscope record"));
}
