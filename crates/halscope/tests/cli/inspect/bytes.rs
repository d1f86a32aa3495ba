//! The hex view, the scan and the search.

use std::fs;

use halscope_testkit::{Folder, testdata};
use serde_json::json;

use super::{each, inspect};

#[test]
fn hex_labels_fields_and_squeezes_repeats() {
    let hex = || inspect().args(["testdata/coreml/one_fp16.bin", "--range", "0x12..0x48"]);
    let stdout = hex().exits(0).stdout;
    let expected = "  00000010        00 00 00 00 00 00  00 00 00 00 00 00 00 00  |  ..............|  .. header / reserved: 56 bytes
  00000020  00 00 00 00 00 00 00 00  00 00 00 00 00 00 00 00  |................|
  00000030  00 00 00 00 00 00 00 00  00 00 00 00 00 00 00 00  |................|
  00000040  ef be ad de 01 00 00 00                           |........        |  +0 blob 0 / marker = 0xdeadbeef
                                                                                  +4 blob 0 / dtype = f16 (1)
";
    assert!(stdout.ends_with(expected), "{stdout}");
    assert!(
        hex()
            .env("CLICOLOR_FORCE", "1")
            .env("NO_COLOR", "")
            .exits(0)
            .stdout
            .contains("mef\x1b[0m")
    );

    let json = &hex().arg("--json").exits(0).json()["files"][0]["hex"];
    assert_eq!(each(&json["fields"], "offset"), json!([8, 0x40, 0x44]));
    assert_eq!(json["fields"][2]["meaning"], "f16");

    let stdout = inspect()
        .args(["-", "--hex"])
        .stdin([7; 4096])
        .exits(0)
        .stdout;
    let rows: Vec<_> = stdout.lines().skip(1).map(|line| &line[2..10]).collect();
    assert_eq!(rows, ["00000000", "* 254 eq", "00000ff0"]);
}

#[test]
fn an_unknown_file_shows_its_ends_and_the_scan() {
    let data: Vec<u8> = (0..1000_u32).map(|index| (index % 251) as u8).collect();
    let stdout = inspect().arg("-").stdin(&*data).exits(0).stdout;
    for expected in [
        "unknown format, 1000 B",
        "000001f0",
        "... 424 bytes",
        "000003e0",
        "0xDEADBEEF",
    ] {
        assert!(stdout.contains(expected), "{expected}\n{stdout}");
    }
    assert!(!stdout.contains("00000200"));
    for (len, offsets) in [
        (1000, json!([0, 936])),
        (540, json!([0, 512])),
        (512, json!([0])),
    ] {
        let json = inspect()
            .args(["-", "--json"])
            .stdin(&data[..len])
            .exits(0)
            .json();
        assert_eq!(each(&json["files"][0]["excerpts"], "offset"), offsets);
    }
}

#[test]
fn the_scan_decodes_real_records_and_reaches_the_last_byte() {
    let mut data = fs::read(testdata("coreml/one_fp16.bin")).unwrap();
    data.push(0xff);
    data.extend([1_f32.to_le_bytes(); 7].as_flattened());
    data.extend(0xdead_beef_u32.to_le_bytes());
    let scan = |data: &[u8]| {
        inspect()
            .args(["-", "--scan", "--json"])
            .stdin(data)
            .run()
            .json()["files"][0]["scan"]
            .take()
    };
    let found = scan(&data);
    assert_eq!(each(&found["markers"], "offset"), json!([64, 285]));
    let record = json!({ "dtype": "f16", "size": 128, "data_offset": 128 });
    assert_eq!(each(&found["markers"], "record"), json!([record, null]));
    assert_eq!(
        found["markers"][1]["context"],
        json!({ "offset": 277, "bytes": "0000803f0000803fefbeadde" })
    );
    assert_eq!(found["f32_ones"]["count"], 7);
    assert_eq!(
        each(&found["f32_ones"]["first"], "offset"),
        json!([257, 261, 265, 269, 273])
    );

    // A port record with no file around it, then the code of int32 in the last word.
    let words = [9, 4, 0x98, 3, 0x1e, 3, 2, 0, 0, 0, 6, 17].map(u32::to_le_bytes);
    let found = scan(words.as_flattened());
    assert_eq!(each(&found["port_dtype_fields"], "offset"), json!([0x28]));
    assert_eq!(found["port_dtype_fields"][0]["dtype"], "f32");
    let mut candidates = found["dtype_candidates"].as_array().unwrap().iter();
    let int32 = candidates
        .find(|candidate| candidate["code"] == 17)
        .unwrap();
    assert_eq!(
        (&int32["dtype"], &int32["first"][0]["offset"]),
        (&json!("i32"), &json!(44))
    );
}

#[test]
fn find_takes_typed_values() {
    let folder = Folder::default();
    let path = folder.write("data", b"x\x00\x3e\x11\0\0\0ANEC\xff\xff\xff");
    let patterns = [
        "fp16:1.5",
        "u32:17",
        "str:ANEC",
        "hex:43 ff",
        "i16:-1",
        "f64:2",
    ];
    let find = |flags: &[&str]| {
        let find = inspect()
            .arg(&path)
            .args(patterns.map(|pattern| format!("--find={pattern}")));
        let json = find.args(flags).arg("--json").exits(0).json();
        let found = json["files"][0]["find"].as_array().unwrap().iter();
        json!(
            found
                .map(|found| each(&found["matches"], "offset"))
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(find(&[]), json!([[1], [3], [7], [10], [11, 12], []]));
    assert_eq!(find(&["--align", "2"]), json!([[], [], [], [10], [12], []]));
    assert_eq!(
        find(&["--range", "3..-1"]),
        json!([[], [3], [7], [10], [11], []])
    );

    let many = inspect()
        .args(["-", "--find", "u8:0"])
        .stdin([0; 1500])
        .exits(0)
        .stdout;
    assert!(many.contains("1,500, the first 100 listed") && many.contains("1,400 more"));
    assert!(
        inspect()
            .arg(&path)
            .args(["--find", "u8:300"])
            .exits(2)
            .stderr
            .contains("ui8")
    );
}
