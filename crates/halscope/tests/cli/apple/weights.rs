use std::path::Path;

use halscope_tensor::npy;
use halscope_testkit::{Folder, Program, files_in, tool};
use serde_json::json;

use super::{column, finding, inspect, inspect_bytes};
use crate::halscope;

/// A weight file of blobs given as code, unused bits and data. Short blobs are 128 bytes apart.
pub(super) fn storage(blobs: &[(u32, u64, &[u8])]) -> Vec<u8> {
    let mut file = [blobs.len() as u32, 2].map(u32::to_le_bytes).concat();
    for &(code, unused_bits, data) in blobs {
        let record = file.len().next_multiple_of(64);
        file.resize(record, 0);
        file.extend([0xDEAD_BEEF, code].map(u32::to_le_bytes).concat());
        file.extend(
            [data.len() as u64, record as u64 + 64, unused_bits]
                .map(u64::to_le_bytes)
                .concat(),
        );
        file.resize(record + 64, 0);
        file.extend(data);
    }
    file
}

/// The name, shape and values of each array that `--extract` writes.
pub(super) fn extract(path: &Path, code: i32) -> Vec<(String, Vec<u64>, Vec<f64>)> {
    let folder = Folder::default();
    let run = halscope()
        .args(["inspect", "--json", "--extract"])
        .args([folder.path(), path])
        .exits(code);
    let read = |path: &serde_json::Value| {
        let path = Path::new(path.as_str().unwrap());
        let bytes = std::fs::read(path).unwrap();
        let array = npy::read(&bytes).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        (
            name,
            array.ty.shape().to_vec(),
            array.ty.dtype().values(&array.data).collect(),
        )
    };
    run.json()["files"][0]["extracted"]
        .as_array()
        .unwrap()
        .iter()
        .map(read)
        .collect()
}

#[test]
fn records_are_found_however_they_are_padded_or_ordered() {
    // The offsets of two records and of their data, which takes 8 bytes each.
    for places in [
        [(64, 128), (136, 200)],
        [(64, 128), (144, 208)],
        [(64, 128), (4096, 4160)],
        [(64, 192), (128, 200)],
        [(64, 192), (88, 200)],
    ] {
        let mut file = vec![0; places[1].1 + 8];
        (file[0], file[4]) = (2, 2);
        for (record, data) in places {
            let words = [0xDEAD_BEEF, 1, 8, 0, data as u32].map(u32::to_le_bytes);
            file[record..record + 20].copy_from_slice(words.as_flattened());
            file[data..data + 8].fill(0x3C);
        }
        let read = inspect_bytes(file, 0);
        assert_eq!(read["findings"], json!([]));
        assert_eq!(
            column(&read["blobs"], "offset"),
            json!(places.map(|it| it.0))
        );
    }
}

#[test]
fn all_17_types_are_decoded() {
    let cases: [(_, _, &[u8], &[f64]); 17] = [
        ("f16", 0, &[0x00, 0x3E, 0x00, 0xC0], &[1.5, -2.0]),
        ("f32", 0, &[0, 0, 0xC0, 0xBF], &[-1.5]),
        ("ui8", 0, &[200, 1], &[200.0, 1.0]),
        ("i8", 0, &[200, 1], &[-56.0, 1.0]),
        ("bf16", 0, &[0xC0, 0x3F, 0x00, 0xC0], &[1.5, -2.0]),
        ("i16", 0, &[0xFE, 0xFF], &[-2.0]),
        ("ui16", 0, &[0xFE, 0xFF], &[65534.0]),
        ("i4", 4, &[0x78, 0x0F], &[-8.0, 7.0, -1.0]),
        ("ui1", 5, &[0b101], &[1.0, 0.0, 1.0]),
        ("ui2", 2, &[0b11_10_01], &[1.0, 2.0, 3.0]),
        ("ui4", 0, &[0xF1], &[1.0, 15.0]),
        ("ui3", 7, &[0b1101_0001, 0b1], &[1.0, 2.0, 7.0]),
        ("ui6", 4, &[0b1100_0001, 0b1111], &[1.0, 63.0]),
        ("i32", 0, &[0xFE, 0xFF, 0xFF, 0xFF], &[-2.0]),
        ("ui32", 0, &[0xFE, 0xFF, 0xFF, 0xFF], &[4_294_967_294.0]),
        ("f8E4M3FN", 0, &[0x7E, 0xB8], &[448.0, -1.0]),
        ("f8E5M2", 0, &[0x7B, 0xBC], &[57344.0, -1.0]),
    ];
    let blobs = Vec::from_iter(
        (1..)
            .zip(cases)
            .map(|(code, (_, unused, data, _))| (code, unused, data)),
    );
    let folder = Folder::default();
    let path = folder.write("weight.bin", storage(&blobs));
    let (file, arrays) = (inspect(&path, 0), extract(&path, 0));
    for (index, (dtype, _, data, values)) in cases.into_iter().enumerate() {
        let blob = &file["blobs"][index];
        assert_eq!(
            [&blob["offset"], &blob["size"]],
            [64 + 128 * index, data.len()]
        );
        assert_eq!(blob["dtype"], dtype);
        assert_eq!(blob["stats"]["count"], values.len());
        assert_eq!(
            blob["stats"]["mean"],
            values.iter().sum::<f64>() / values.len() as f64,
            "{dtype}"
        );
        assert_eq!(arrays[index].2, values, "{dtype}");
    }
}

#[test]
fn statistics_set_the_non_finite_apart() {
    let halves = [0x7E00_u16, 0xFC00, 0, 0x4400]
        .map(u16::to_le_bytes)
        .concat();
    let stats =
        json!({ "count": 4, "min": 0.0, "max": 4.0, "mean": 2.0, "zero": 1, "nan": 1, "inf": 1 });
    assert_eq!(
        inspect_bytes(storage(&[(1, 0, &halves)]), 0)["blobs"][0]["stats"],
        stats
    );
}

#[test]
fn the_blobs_around_a_bad_record_are_still_read() {
    let sound = storage(&[(3, 0, &[1]), (3, 0, &[2]), (3, 0, &[3])]);
    for (at, byte, message) in [
        (192, 0, "opens with"),
        (196, 99, "the code 99"),
        (209, 0, "does not follow"),
    ] {
        let mut bytes = sound.clone();
        bytes[at] = byte;
        let file = inspect_bytes(bytes, 1);
        assert_eq!(finding(&file, message)["offset"], at & !3);
        assert_eq!(column(&file["blobs"], "offset"), json!([64, 320]));
    }
    let mut huge = sound.clone();
    huge[200..208].fill(0xFF);
    let file = inspect_bytes(huge, 1);
    assert_eq!(finding(&file, "but the file ends")["offset"], 200);
    assert_eq!(column(&file["blobs"], "offset"), json!([64, 192, 320]));
    finding(
        &inspect_bytes(&sound[..320], 1),
        "counts 3 blobs, but the file has 2",
    );
}

#[test]
fn the_whole_elements_of_a_torn_blob_are_extracted_and_named_so() {
    let folder = Folder::default();
    let path = folder.write(
        "weight.bin",
        &storage(&[(6, 0, &[1, 0, 2, 0, 3, 0])])[..133],
    );
    let [(name, _, values)] = &extract(&path, 1)[..] else {
        panic!()
    };
    assert!(name.contains("truncated"), "{name}");
    assert_eq!(values, &[1.0, 2.0]);
}

#[test]
fn espresso_weights_are_listed() {
    let bytes = [
        [2_u64, 0, 3, 1, 8].map(u64::to_le_bytes).concat(),
        vec![7; 11],
    ]
    .concat();
    let file = inspect_bytes(&bytes, 0);
    assert_eq!(file["format"], "espresso-weights");
    assert_eq!(
        [
            column(&file["blobs"], "offset"),
            column(&file["blobs"], "size")
        ],
        [json!([40, 43]), json!([3, 8])]
    );
    assert_eq!(
        finding(&inspect_bytes(&bytes[..50], 1), "takes 8 bytes")["offset"],
        43
    );
}

#[test]
#[ignore = "needs coremltools"]
fn blobs_match_coremltools_own_reader() {
    let folder = Folder::default();
    let script = halscope_testkit::root().join("crates/halscope/tests/cli/apple/write_blobs.py");
    let offsets = Program::new(tool("python"))
        .args([&script, folder.path()])
        .exits(0)
        .json();
    let (path, expected) = (folder.join("weight.bin"), files_in(folder.path(), ".npy"));
    assert_eq!(column(&inspect(&path, 0)["blobs"], "offset"), offsets);

    let ours = Folder::default();
    let run = halscope()
        .args(["inspect", "--json", "--extract"])
        .args([ours.path(), &path])
        .exits(0)
        .json();
    let extracted = run["files"][0]["extracted"].as_array().unwrap();
    assert_eq!([extracted.len(), expected.len()], [14 * 4; 2]);
    for (ours, theirs) in extracted.iter().zip(expected) {
        let files = [ours.as_str().unwrap().as_ref(), &*theirs]
            .map(|path: &Path| std::fs::read(path).unwrap());
        assert!(
            npy::read(&files[0]).unwrap() == npy::read(&files[1]).unwrap(),
            "{}",
            theirs.display()
        );
    }
}
