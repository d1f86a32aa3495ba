//! `inspect --diff`.

use std::fs;

use halscope_testkit::{Folder, testdata};
use serde_json::json;

use super::{each, inspect};

#[test]
fn fields_are_named_and_other_bytes_located() {
    let folder = Folder::default();
    let mut data = fs::read(testdata("coreml/all_dtypes.bin")).unwrap();
    let a = folder.write("a", &data);
    (data[0x44], data[0x82], data[0xb0]) = (6, 0xaa, 0xbb);
    let b = folder.write("b", &data);
    let diff = || inspect().arg("--diff").args([&a, &b]);
    let stdout = diff().exits(1).stdout;
    assert!(
        stdout.contains("0x00000044  blob 0 / dtype: f16 (1) -> i16 (6)"),
        "{stdout}"
    );
    assert!(
        stdout.contains("unclaimed bytes after blob 0 / data")
            && stdout.contains("0x000000b0  00 -> bb")
    );

    let changes = &diff().arg("--json").exits(1).json()["files"][0]["changes"];
    assert_eq!(
        each(changes, "field"),
        json!(["blob 0 / dtype", "blob 0 / data", null])
    );
    let run = json!({ "offset": 0x82, "offset_b": 0x82, "size": 1, "a": "00", "b": "aa" });
    assert_eq!(changes[1]["runs"], json!([run]));

    assert!(
        inspect()
            .arg("--diff")
            .args([&a, &a])
            .exits(0)
            .stdout
            .contains("identical")
    );
    inspect().arg("--diff").arg(&a).exits(2);
}

#[test]
fn fields_that_only_moved_are_not_changes() {
    let files = [
        "testdata/executables/mlp-vulkan.vmfb",
        "testdata/executables/mlp-vulkan-bda.vmfb",
    ];
    let json = inspect()
        .args(["--diff", "--json"])
        .args(files)
        .exits(1)
        .json();
    let fields = each(&json["files"][0]["changes"], "field").to_string();
    assert!(fields.contains("executable 2 / module 0 / code"));
    assert!(!fields.contains("kernel 0 / name") && !fields.contains("workgroup size"));
}

#[test]
fn folders_are_compared_file_by_file() {
    let folder = Folder::default();
    for (name, text) in [
        ("a/same", "1"),
        ("b/same", "1"),
        ("a/x/y", "one"),
        ("b/x/y", "on3!"),
        ("b/z", ""),
    ] {
        folder.write(name, text);
    }
    let diff = || inspect().args(["--diff", "a", "b"]).cwd(folder.path());
    let json = diff().arg("--json").exits(1).json();
    assert_eq!(each(&json["files"], "a"), json!(["a/same", "a/x/y", null]));
    assert_eq!(
        each(&json["files"], "identical"),
        json!([true, false, false])
    );
    let stdout = diff().exits(1).stdout;
    assert!(stdout.contains("3 bytes -> 4 bytes, 1 byte changed") && stdout.contains("b/z: only"));
}
