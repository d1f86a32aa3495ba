mod check;

use std::fs;
use std::path::Path;

use halscope_testkit::hwx::{Element, Hwx, Port};
use halscope_testkit::{Folder, Program, testdata};
use serde_json::json;

use crate::apple::{column, inspect};
use crate::halscope;

fn patch(from: &Path, port: &str, dtype: &str, to: &Path) -> Program {
    halscope()
        .args([
            "ane", "patch", "--force", "--port", port, "--dtype", dtype, "-o",
        ])
        .args([to, from])
}

#[test]
fn matmul_writes_a_program_of_the_shapes_and_type_asked_for() {
    for (flags, dtype, operations) in [
        (&[][..], "f16", 17),
        (&["--out-dtype", "fp32"], "f32", 19),
        (&["--out-dtype", "i32"], "i32", 19),
    ] {
        let folder = Folder::default();
        let arguments = [
            "ane", "matmul", "--ic", "3", "--oc", "5", "--seq", "7", "-o",
        ];
        halscope()
            .args(arguments)
            .arg(folder.join("new"))
            .args(flags)
            .exits(0);
        let main = &inspect(folder.join("new/model.mil"), 0)["functions"][0];
        assert_eq!(column(&main["inputs"], "type"), json!(["1x3x1x12xf16"]));
        assert_eq!(
            column(&main["outputs"], "type"),
            json!([format!("1x5x1x7x{dtype}")])
        );
        assert_eq!(
            [&main["operation_count"], &main["operations"]["matmul"]],
            [operations, 1]
        );
    }
}

#[test]
fn matmul_refuses_what_mil_cannot_say_and_keeps_existing_files() {
    let folder = Folder::default();
    let matmul = |flags: &[&str]| {
        halscope()
            .args(["ane", "matmul", "-o"])
            .arg(folder.path())
            .args(flags)
    };
    assert!(matmul(&["--ic", "0"]).exits(2).stderr.contains("ic is 0"));
    assert!(
        matmul(&["--seq", "2147483647"])
            .exits(2)
            .stderr
            .contains("seq + oc")
    );
    assert!(
        matmul(&["--out-dtype", "bf16"])
            .exits(2)
            .stderr
            .contains("cannot cast to bf16")
    );
    assert!(folder.names().is_empty());
    let mine = folder.write("model.mil", "mine");
    assert!(matmul(&[]).exits(2).stderr.contains("--force"));
    assert_eq!(fs::read(mine).unwrap(), b"mine");
    matmul(&["--force"]).exits(0);
}

#[test]
#[cfg(not(target_os = "macos"))]
fn compiling_says_that_it_needs_macos() {
    let folder = Folder::default();
    for arguments in [
        ["compile", "testdata/ane/syntax.mil"],
        ["matmul", "--compile"],
    ] {
        let run = halscope()
            .arg("ane")
            .args(arguments)
            .arg("-o")
            .arg(folder.join("out"))
            .exits(2);
        assert!(run.stderr.contains("needs macOS"), "{}", run.stderr);
    }
    assert!(folder.names().is_empty());
}

/// The builder lays the `f32` program out afresh, with its longer strings and later addresses.
#[test]
fn a_patch_gives_the_file_that_would_have_been_built_for_that_type() {
    let folder = Folder::default();
    let generations = [
        (4, 4),
        (5, 4),
        (7, 4),
        (9, 4),
        (9, 5),
        (9, 6),
        (9, 7),
        (9, 9),
    ];
    let shapes = [[1, 3, 1, 1], [1, 1, 1, 16], [1, 2, 1, 32], [2, 30, 5, 77]];
    for ((compiler, subtype), shape) in generations
        .into_iter()
        .flat_map(|it| shapes.map(|shape| (it, shape)))
    {
        let mut hwx = Hwx {
            subtype,
            ..Hwx::sum(compiler, shape)
        };
        hwx.inputs.push(Port::new("w", shape));
        hwx.output.shape[1] *= 2;
        let original = folder.write("original", hwx.build().bytes);
        for (index, port) in ["x", "z", "w", "y"].into_iter().enumerate() {
            let mut expected = hwx.clone();
            expected
                .inputs
                .get_mut(index)
                .unwrap_or(&mut expected.output)
                .element = Element::F32;
            let (there, back) = (folder.join("there"), folder.join("back"));
            patch(&original, port, "f32", &there).exits(0);
            assert!(
                fs::read(&there).unwrap() == expected.build().bytes,
                "{port} of {hwx:?}"
            );
            patch(&there, port, "f16", &back).exits(0);
            assert!(
                fs::read(&back).unwrap() == hwx.build().bytes,
                "{port} of {hwx:?}"
            );
        }
    }
}

#[test]
fn every_changed_byte_is_listed() {
    let folder = Folder::default();
    let before = Hwx::sum(4, [2, 30, 5, 77]).build().bytes;
    let (from, to) = (folder.write("from", &before), folder.join("to"));
    for (dtype, flags) in [
        ("f32", &["--json"][..]),
        ("i32", &["--json", "--descriptor-only"]),
    ] {
        let report = patch(&from, "x", dtype, &to).args(flags).exits(0).json();
        let mut after = fs::read(&to).unwrap();
        for change in report["changes"].as_array().unwrap() {
            let [offset, size] =
                ["offset", "size"].map(|key| change[key].as_u64().unwrap() as usize);
            after[offset..offset + size].copy_from_slice(&before[offset..offset + size]);
        }
        assert!(after == before, "{report:#}");
    }
    assert!(
        patch(&from, "x", "f32", &to)
            .exits(0)
            .stdout
            .contains("No patched program is known to have run")
    );
}

#[test]
fn strides_that_were_set_by_hand_are_scaled() {
    let folder = Folder::default();
    let mut hwx = Hwx::sum(9, [1, 4, 2, 8]);
    hwx.output.slack = 128;
    let (from, to) = (folder.write("from", hwx.build().bytes), folder.join("to"));
    patch(&from, "y", "f32", &to).exits(0);
    assert_eq!(
        inspect(&to, 0)["ports"][2]["strides"],
        json!([3072, 768, 384, 4])
    );
}

#[test]
fn what_has_no_known_encoding_is_refused_unless_only_the_descriptor_is_wanted() {
    let cases = [
        (
            9,
            4,
            "i32",
            "no encoding of i32 is known for the task registers",
        ),
        (
            4,
            4,
            "i32",
            "int32 is missing from the file's type catalogue",
        ),
        (
            7,
            4,
            "i32",
            "int32 is missing from the file's type catalogue",
        ),
        (
            9,
            10,
            "f32",
            "no encoding of f32 is known for the task registers of h18",
        ),
    ];
    for (compiler, subtype, dtype, reason) in cases {
        let folder = Folder::default();
        let built = Hwx {
            subtype,
            ..Hwx::sum(compiler, [1, 8, 1, 24])
        }
        .build();
        let (from, to, back) = (
            folder.write("from", &built.bytes),
            folder.join("to"),
            folder.join("back"),
        );
        let refusal = patch(&from, "y", dtype, &to).exits(2).stderr;
        assert!(
            refusal.contains(reason) && refusal.contains("--descriptor-only"),
            "{refusal}"
        );
        assert_eq!(folder.names(), ["from"]);

        patch(&from, "y", dtype, &to)
            .arg("--descriptor-only")
            .exits(0);
        let port = &inspect(&to, 1)["ports"][2];
        assert_eq!(
            [&port["dtype"], &port["strides"]],
            [&json!(dtype), &json!([1024, 128, 128, 4])]
        );
        assert!(fs::read(&to).unwrap()[built.at("text")..] == built.bytes[built.at("text")..]);
        for flags in [&["--descriptor-only"][..], &[]] {
            patch(&to, "y", "f16", &back).args(flags).exits(0);
            assert!(fs::read(&back).unwrap() == built.bytes);
        }
    }
}

#[test]
fn bad_requests_write_nothing() {
    let folder = Folder::default();
    let bytes = fs::read(testdata("ane/h13.hwx")).unwrap();
    let (sound, torn, to) = (
        folder.write("sound", &bytes),
        folder.write("torn", &bytes[..20_000]),
        folder.join("to"),
    );
    let cases = [
        (patch(&sound, "nope", "f32", &to), "the ports are: x, z, y"),
        (patch(&sound, "y", "i16", &to), "expected f32, i32, f16"),
        (
            patch(&sound, "y", "f32", &sound),
            "inputs are never changed",
        ),
        (patch(&torn, "y", "f32", &to), "damaged: at offset"),
        (
            patch(&testdata("ane/syntax.mil"), "y", "f32", &to),
            "not a .hwx file",
        ),
    ];
    for (command, message) in cases {
        let stderr = command.exits(2).stderr;
        assert!(stderr.contains(message), "{stderr}");
    }
    assert_eq!(folder.names(), ["sound", "torn"]);
    assert!(fs::read(sound).unwrap() == bytes);
}

mod with_corpus {
    use super::*;

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn every_real_port_can_be_patched_and_patched_back() {
        let corpus = halscope_testkit::corpus("apple");
        let table = fs::read_to_string(corpus.join("hwx-ports.tsv")).unwrap();
        let folder = Folder::default();
        let (there, back) = (folder.join("there"), folder.join("back"));
        for row in table
            .lines()
            .skip(1)
            .map(|row| Vec::from_iter(row.split('\t')))
        {
            let (original, port) = (corpus.join(row[0]), row[3]);
            for (dtype, flags, code) in [("f32", &[][..], 0), ("i32", &["--descriptor-only"], 1)] {
                patch(&original, port, dtype, &there).args(flags).exits(0);
                assert!(
                    column(&inspect(&there, code)["ports"], "dtype")
                        .as_array()
                        .unwrap()
                        .contains(&json!(dtype))
                );
                patch(&there, port, "f16", &back).exits(0);
                assert!(
                    fs::read(&back).unwrap() == fs::read(&original).unwrap(),
                    "{row:?}"
                );
            }
        }
    }
}

mod with_ane {
    use super::*;

    #[test]
    #[ignore = "needs a Mac with a Neural Engine"]
    fn a_matmul_compiles_to_the_ports_that_it_declares() {
        let folder = Folder::default();
        halscope()
            .args(["ane", "matmul", "--compile", "-o"])
            .arg(folder.path())
            .exits(0);
        let ports = &inspect(folder.join("model.hwx"), 0)["ports"];
        assert_eq!(column(ports, "shape"), json!([[1, 8, 1, 16], [1, 8, 1, 8]]));
        assert!(folder.join("working/model.mil").is_file());
    }
}
