//! `halscope run --expect`, with arrays as users have them.

use halscope_testkit::capture::{Builder, UNORDERED, range};
use halscope_testkit::{Folder, Program, testdata, tool};
use serde_json::{Value, json};

use super::{replay, sample};

/// Runs Python with NumPy in `folder`. `out(name)` loads what a sample returned.
fn numpy(folder: &Folder, lines: &str) {
    let prelude = "import sys, ml_dtypes, numpy as np, safetensors.numpy as st\n\
                   out = lambda name: np.load(f'{sys.argv[1]}/{name}.npy')";
    let python = Program::new(tool("python")).args(["-c", &format!("{prelude}\n{lines}")]);
    python.arg(testdata("captures")).cwd(folder.path()).exits(0);
}

/// `[index, dtype, differing]` for each result that was compared.
fn compared(run: &Value) -> Value {
    let results = run["results"].as_array().unwrap().iter();
    let results = results.filter(|result| !result["expected"].is_null());
    (results.map(|r| json!([r["index"], r["dtype"], r["expected"]["differing"]]))).collect()
}

/// Runs a capture whose one result has these bytes, against a file in `folder`.
fn expect_of_bytes(folder: &Folder, bytes: &[u8], file: &str) -> Program {
    let (mut builder, length) = (Builder::default(), bytes.len() as u64);
    let (source, buffer) = (builder.embedded_file(bytes), builder.allocate(length));
    builder.file_read(source, 0, range(buffer, 0, length), UNORDERED);
    builder.host_read(buffer, 0, length);
    let run = replay("run", folder.write("bytes.ireereplay", builder.finish()));
    run.args(["--json", "--expect"]).arg(folder.join(file))
}

#[test]
#[ignore = "needs IREE's runner"]
fn files_that_iree_wrote_are_met() {
    let run = |name: &str| {
        let path = |extension| testdata(format!("faults/{name}.{extension}"));
        replay("run", path("ireereplay"))
            .arg("--expect")
            .arg(path("npy"))
    };
    let both = run("two-results").arg("--json").exits(0).json();
    assert_eq!(compared(&both), json!([[0, "f32", 0], [1, "f32", 0]]));
    let first = run("two-results").args(["--json", "--output", "0"]);
    assert_eq!(compared(&first.exits(0).json()), json!([[0, "f32", 0]]));
    let text = run("complex").exits(0).stdout;
    assert!(
        text.contains("complex<f32>") && text.contains("i, "),
        "{text}"
    );
}

#[test]
#[ignore = "needs IREE's runner and NumPy"]
fn each_array_finds_its_result() {
    let folder = Folder::default();
    numpy(
        &folder,
        "a, b, c = (out(f'types.out{n}') for n in range(3))\n\
         np.savez('stored', a, b, c); np.savez_compressed('deflated', a, b, c)\n\
         st.save_file({'a': a, 'b': b, 'c': c}, 'sorted.safetensors')\n\
         np.save('f32', b.astype('f4')); np.save('f64', np.asfortranarray(b.astype('>f8')))\n\
         np.save('i64', a.astype('i8')); np.save('none', np.zeros(7))\n\
         a[1, 2] += 1; np.savez('wrong', a, b, c); np.savez('extra', a, b, c, c)",
    );
    let run = |file| {
        let run = replay("run", sample("types")).args(["--json", "--expect"]);
        run.arg(folder.join(file))
    };
    let all = |differing| json!([[0, "i32", differing], [1, "f16", 0], [2, "i64", 0]]);
    for (file, code, expected) in [
        ("stored.npz", 0, all(0)),
        ("deflated.npz", 0, all(0)),
        ("sorted.safetensors", 0, all(0)),
        ("wrong.npz", 1, all(1)),
        ("f32.npy", 0, json!([[1, "f16", 0]])),
        ("f64.npy", 0, json!([[1, "f16", 0]])),
        ("i64.npy", 0, json!([[0, "i32", 0]])),
    ] {
        assert_eq!(compared(&run(file).exits(code).json()), expected, "{file}");
    }
    assert!(run("none.npy").exits(2).stderr.contains("--as"));
    // The input has twice the elements of the result, whose kernel says that they are f32.
    let wrong_file = replay("run", sample("mlp")).arg("--expect");
    wrong_file.arg(testdata("captures/mlp.in0.npy")).exits(2);
    assert!(run("extra.npz").exits(2).stderr.contains("--output"));
}

#[test]
#[ignore = "needs IREE's runner and NumPy"]
fn narrow_results_are_compared_element_by_element() {
    let folder = Folder::default();
    numpy(
        &folder,
        "x = np.array([0.5, 1, -6], 'f4'); np.save('wide', x)\n\
         np.save('codes', x.astype(ml_dtypes.float4_e2m1fn))\n\
         np.save('bits', np.arange(9) < 4); np.save('small', np.array([1, -2, -1, 0, 1], 'i1'))",
    );
    for (bytes, file, flags, dtype) in [
        (
            &[0, 0x3f, 0x80, 0x3f, 0xc0, 0xc0][..],
            "wide.npy",
            "",
            "bf16",
        ),
        (&[0x21, 0x7f], "wide.npy", "", "f4E2M1FN"),
        (&[0x21, 0x7f], "codes.npy", "--as f4E2M1FN", "f4E2M1FN"),
        (
            &[0x04, 0xc2, 0x03],
            "wide.npy",
            "--as 3xf6E2M3FN",
            "f6E2M3FN",
        ),
        (&[0x0f, 0xfe], "bits.npy", "", "packed-i1"),
        (&[0b0011_1001, 0xfd], "small.npy", "", "i2"),
    ] {
        let run = expect_of_bytes(&folder, bytes, file).args(flags.split_whitespace());
        let run = run.exits(0).json();
        assert_eq!(compared(&run), json!([[0, dtype, 0]]));
        let result = &run["results"][0];
        assert_eq!(result["count"], result["expected"]["count"], "{dtype}");
    }
}

#[test]
#[ignore = "needs IREE's runner and NumPy"]
fn a_difference_late_in_a_long_array_has_its_own_place() {
    const LENGTH: usize = halscope_tensor::arrays::PIECE_ELEMENTS + 16;
    let folder = Folder::default();
    let lines = format!("x = np.zeros({LENGTH}, 'i1'); x[-3] = 1; np.savez_compressed('long', x)");
    numpy(&folder, &lines);
    let run = expect_of_bytes(&folder, &vec![0; LENGTH], "long.npz").exits(1);
    let difference = &run.json()["results"][0]["expected"];
    assert_eq!(difference["count"], LENGTH);
    assert_eq!(difference["worst"]["index"], json!([LENGTH - 3]));
}

#[test]
#[ignore = "needs IREE's runner"]
fn a_recording_that_ended_in_a_failed_call_is_told() {
    let run = replay("run", testdata("faults/failed-call.ireereplay"));
    let run = run.arg("--json").exits(1);
    assert_eq!(run.json()["recorded_failure"]["status"], "OUT_OF_RANGE");
    assert!(run.stderr.contains("OUT_OF_RANGE"), "{}", run.stderr);
}
