use halscope_testkit::hwx::{Element, Hwx, Port};
use halscope_testkit::{Folder, testdata};
use serde_json::json;

use super::{column, finding, inspect, inspect_bytes};
use crate::halscope;

const SHAPE: [u32; 4] = [2, 3, 5, 40];

/// Three inputs take two tasks.
fn two_tasks(compiler: u32, subtype: u32) -> Hwx {
    let mut hwx = Hwx {
        subtype,
        ..Hwx::sum(compiler, SHAPE)
    };
    hwx.inputs.push(Port::new("w", SHAPE));
    hwx.output.shape[1] *= 2;
    hwx
}

#[test]
fn every_compiler_generation_is_read() {
    for (compiler, types) in [(4, 10), (5, 15), (7, 15), (9, 23)] {
        let hwx = two_tasks(compiler, 4);
        let built = hwx.build();
        let file = inspect_bytes(&built.bytes, 0);
        let output = if compiler == 4 { "y@output" } else { "y" };
        assert_eq!(file["findings"], json!([]));
        assert_eq!(
            [&file["format"], &file["chip"], &file["evidence"]],
            ["hwx", "h13", "confirmed"]
        );
        assert_eq!(file["compiler"], hwx.version());
        assert_eq!(file["catalogue"].as_array().unwrap().len(), types);
        assert_eq!(
            column(&file["ports"], "name"),
            json!(["x", "z", "w", output])
        );
        assert_eq!(
            column(&file["ports"], "direction"),
            json!(["input", "input", "input", "output"])
        );
        assert_eq!(column(&file["tasks"], "reads"), json!([["x", "z"], ["w"]]));
        assert_eq!(
            column(&file["tasks"], "writes"),
            json!([[output], [output]])
        );

        let port = &file["ports"][3];
        assert_eq!(port["dtype"], "f16");
        assert_eq!(port["dtype_offset"], built.at("y dtype"));
        assert_eq!(port["shape"], json!([2, 6, 5, 40]));
        assert_eq!(port["strides"], json!([3840, 640, 128, 2]));
        assert_eq!(port["size"], 7680);
        let mut places = vec![built.at("y dtype"), built.at("y strides") + 24];
        places.extend([built.at("y layout dtype") - 3, built.at("y layout dtype")]);
        for task in 0..2 {
            places.extend(
                ["0x17818", "0x8", "0x4830"]
                    .map(|register| built.at(&format!("task {task} {register}"))),
            );
        }
        assert_eq!(column(&port["dtype_places"], "offset"), json!(places));
    }
}

#[test]
fn later_chips_are_decoded_and_marked_as_reported() {
    let chips = [
        (5, "h14", 0x1520),
        (6, "h15", 0x5138),
        (7, "h16", 0x5138),
        (9, "h17", 0x5138),
        (10, "h18", 0x5140),
    ];
    for (subtype, chip, register) in chips
        .into_iter()
        .chain([(11, "h18g/h19", 0x5140), (3, "h12", 0x17818)])
    {
        let built = two_tasks(9, subtype).build();
        let file = inspect_bytes(&built.bytes, 0);
        assert_eq!(file["findings"], json!([]), "{chip}");
        assert_eq!([&file["chip"], &file["evidence"]], [chip, "reported"]);
        assert_eq!(column(&file["tasks"], "reads"), json!([["x", "z"], ["w"]]));
        let format = &file["ports"][3]["dtype_places"][7];
        assert_eq!(format["offset"], built.at(&format!("task 1 {register:#x}")));
        assert_eq!(format["evidence"], "reported");
    }
    let text = halscope()
        .arg("inspect")
        .arg(testdata("ane/h16.hwx"))
        .exits(0)
        .stdout;
    assert!(
        text.contains("reported, not confirmed") && text.contains("not written"),
        "{text}"
    );
}

#[test]
fn a_type_number_means_what_the_files_own_catalogue_says() {
    let with_17 =
        |compiler| inspect_bytes(Hwx::sum(compiler, SHAPE).build().with("y dtype", &[17]), 1);
    assert_eq!(with_17(9)["ports"][2]["dtype"], "i32");
    let older = with_17(7);
    assert_eq!(older["ports"][2]["dtype"], "unknown");
    finding(&older, "type 17 is not in the file's catalogue");
}

#[test]
fn disagreements_are_located_findings() {
    let built = Hwx::sum(7, SHAPE).build();
    let cases: [(_, &[u8], _, _); 10] = [
        (
            "y dtype",
            &[6],
            "y layout dtype",
            "record says f32 (6), but its layout string f16 (5)",
        ),
        (
            "y dtype",
            &[6],
            "task 0 0x17818",
            "record says f32, but task 0 has f16 as its destination format",
        ),
        (
            "x layout dtype",
            b"6",
            "x layout dtype",
            "`x`: its record says f16 (5), but its layout string f32 (6)",
        ),
        (
            "task 0 0x17818",
            &[0x03, 0x31],
            "task 0 0x17818",
            "has f32 as its destination format",
        ),
        (
            "task 0 0x13838",
            &[0x99],
            "task 0 0x13838",
            "`x`: its record says f16, but task 0 has 0x01002099",
        ),
        (
            "task 0 0x1383c",
            &[0x00, 0x31],
            "task 0 0x1383c",
            "`z`: its record says f16, but task 0 has f32",
        ),
        (
            "task 0 0x8",
            &[0x1A],
            "task 0 0x8",
            "destination engine format",
        ),
        (
            "task 0 0x4830",
            &[0xFA],
            "task 0 0x4830",
            "destination L2 width",
        ),
        (
            "task 0 0x17808",
            &[64],
            "task 0 0x17808",
            "row stride is 128 in its record, but 64 in task 0",
        ),
        (
            "y section size",
            &[1],
            "y section size",
            "size is 3840 in its record, but 3841 in its section",
        ),
    ];
    for (changed, bytes, place, message) in cases {
        let file = inspect_bytes(built.with(changed, bytes), 1);
        assert_eq!(
            finding(&file, message)["offset"],
            built.at(place),
            "{message}"
        );
    }
    finding(
        &inspect_bytes(built.with("z shape", &[9]), 1),
        "extent of N is 9 in its record, but 2",
    );
}

#[test]
fn a_cyclic_list_of_tasks_ends() {
    let mut hwx = two_tasks(5, 4);
    hwx.inputs
        .extend([Port::new("v", SHAPE), Port::new("u", SHAPE)]);
    let built = hwx.build();
    let second = (built.at("task 1") - built.at("task 0")) as u32;
    let file = inspect_bytes(built.with("task 2 next", &second.to_le_bytes()), 1);
    assert_eq!(
        finding(&file, "loops back")["offset"],
        built.at("task 2 next")
    );
    assert_eq!(column(&file["tasks"], "id"), json!([0, 1, 2]));
}

#[test]
fn a_truncated_file_keeps_its_ports() {
    let built = Hwx::sum(9, SHAPE).build();
    let file = inspect_bytes(&built.bytes[..built.at("y dtype")], 1);
    assert_eq!(column(&file["ports"], "dtype"), json!(["f16", "f16"]));
    assert!(finding(&file, "the file ends at")["offset"].is_number());
}

#[test]
fn a_section_that_is_cut_off_keeps_its_offset() {
    let built = Hwx::sum(9, SHAPE).build();
    let offsets = |bytes: &[u8], code| column(&inspect_bytes(bytes, code)["sections"], "offset");
    assert_eq!(
        offsets(&built.bytes[..built.at("y dtype")], 1),
        offsets(&built.bytes, 0)
    );
}

#[test]
fn segments_are_paired_in_whatever_order_the_compilers_put_them() {
    let folder = Folder::default();
    let files = [7, 9].map(|compiler| {
        folder.write(
            format!("{compiler}.hwx"),
            Hwx::sum(compiler, SHAPE).build().bytes,
        )
    });
    let text = halscope()
        .args(["inspect", "--diff"])
        .args(files)
        .exits(1)
        .stdout;
    assert!(
        text.contains("segment __TEXT / address: 0x") && !text.contains("removed: segment"),
        "{text}"
    );
}

#[test]
fn the_difference_of_two_compilations_is_named() {
    let folder = Folder::default();
    let mut hwx = Hwx::sum(9, [1, 8, 1, 8]);
    let before = folder.write("a", hwx.build().bytes);
    hwx.output.element = Element::F32;
    let after = folder.write("b", hwx.build().bytes);
    let text = halscope()
        .args(["inspect", "--diff"])
        .args([before, after])
        .exits(1)
        .stdout;
    assert!(
        text.contains("port y / dtype") && text.contains("0x17818 destination format"),
        "{text}"
    );
}

/// `HALSCOPE_BLESS=1` rewrites them.
#[test]
fn the_samples_are_what_the_builder_writes() {
    for (name, subtype) in [("h13", 4), ("h16", 7)] {
        let bytes = Hwx {
            subtype,
            ..Hwx::sum(9, [1, 8, 1, 24])
        }
        .build()
        .bytes;
        let path = testdata(format!("ane/{name}.hwx"));
        if std::env::var_os("HALSCOPE_BLESS").is_some() {
            std::fs::write(&path, &bytes).unwrap();
        }
        assert!(std::fs::read(&path).unwrap() == bytes, "{name}");
        assert_eq!(inspect(path, 0)["chip"], name);
    }
}

mod with_corpus {
    use halscope_testkit::corpus;

    use super::*;

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn every_known_port_is_read() {
        let table = std::fs::read_to_string(corpus("apple/hwx-ports.tsv")).unwrap();
        let rows: Vec<Vec<_>> = table
            .lines()
            .skip(1)
            .map(|row| row.split('\t').collect())
            .collect();
        assert!(!rows.is_empty());
        for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
            let file = inspect(corpus("apple").join(rows[0][0]), 0);
            assert_eq!(file["findings"], json!([]));
            assert_eq!(file["ports"].as_array().unwrap().len(), rows.len());
            for (row, port) in rows.iter().zip(file["ports"].as_array().unwrap()) {
                let [
                    _,
                    compiler,
                    role,
                    name,
                    dtype,
                    offset,
                    shape,
                    strides,
                    size,
                    tasks,
                ] = row[..]
                else {
                    panic!("{row:?}")
                };
                assert_eq!([&file["compiler"], &port["name"]], [compiler, name]);
                assert_eq!(port["direction"], format!("{role}put"));
                assert_eq!(port["dtype"], dtype.replace("float", "f"));
                assert_eq!(
                    format!("{:#x}", port["dtype_offset"].as_u64().unwrap()),
                    offset
                );
                assert_eq!(
                    port["shape"].to_string(),
                    format!("[{}]", shape.replace('x', ","))
                );
                assert_eq!(port["strides"].to_string(), format!("[{strides}]"));
                assert_eq!(port["size"].to_string(), size);
                assert_eq!(file["tasks"].as_array().unwrap().len().to_string(), tasks);
                assert!(
                    port["dtype_places"].as_array().unwrap().len() > 4,
                    "no task uses {name}"
                );
            }
        }
    }
}
