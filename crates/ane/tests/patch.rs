//! Patches of batches, of padded sections and to 8 bits; and Apple's own output as their oracle.

use halscope_ane::patch::{Refusal, Request, patch};
use halscope_artifact::Artifact;
use halscope_tensor::DType;
use halscope_testkit::hwx::{Element, Hwx};
use serde_json::{Value, json};

fn retyped(file: &[u8], port: &str, dtype: DType) -> Result<Vec<u8>, Refusal> {
    let descriptor_only = false;
    patch(
        file,
        Request {
            port,
            dtype,
            descriptor_only,
        },
    )
    .map(|patched| patched.bytes)
}

/// The JSON of a file that has no findings.
#[track_caller]
fn sound(file: &[u8]) -> Value {
    let artifact = Artifact::parse(file).unwrap();
    assert_eq!(artifact.findings, []);
    artifact.json().into()
}

#[test]
fn a_patch_to_8_bits_gives_the_file_that_would_have_been_built() {
    for (dtype, element) in [(DType::I8, Element::I8), (DType::U8, Element::U8)] {
        for (compiler, shape) in [(4, [1, 3, 1, 1]), (9, [2, 30, 5, 77])] {
            let mut expected = Hwx::sum(compiler, shape);
            let original = expected.build().bytes;
            (expected.inputs[1].element, expected.output.element) = (element, element);
            let patched = retyped(&retyped(&original, "z", dtype).unwrap(), "y", dtype).unwrap();
            assert!(patched == expected.build().bytes, "{expected:?}");
            sound(&patched);
        }
    }
}

#[test]
fn a_task_that_leaves_its_engine_format_out_cannot_be_given_8_bits() {
    let hwx = Hwx {
        subtype: 7,
        ..Hwx::sum(9, [1, 8, 1, 24])
    };
    let refusal = retyped(&hwx.build().bytes, "y", DType::I8).unwrap_err();
    assert!(matches!(refusal, Refusal::NoEncoding(_)), "{refusal}");
}

#[test]
fn a_port_takes_all_its_batches_however_its_section_counts_them() {
    // One batch is 512 bytes as f16, and 1024 as f32.
    for (batches, section, patched_section) in [
        (32, 16384, 32768),
        (32, 512, 1024),
        (1, 16384, 16384),
        (20, 16384, 32768),
    ] {
        let built = Hwx::sum(9, [batches, 8, 1, 24]).build();
        let mut file = built.bytes.clone();
        for port in ["x", "z", "y"] {
            let at = built.at(&format!("{port} section size"));
            file[at..at + 8].copy_from_slice(&u64::to_le_bytes(section));
        }
        assert_eq!(sound(&file)["ports"][2]["size"], 512 * batches);

        let patched = retyped(&file, "y", DType::F32).unwrap();
        let json = sound(&patched);
        let (port, sections) = (&json["ports"][2], json["sections"].as_array().unwrap());
        assert_eq!(port["size"], 1024 * batches);
        let own = sections
            .iter()
            .position(|it| it["address"] == port["address"])
            .unwrap();
        assert_eq!(sections[own]["size"], json!(patched_section));
        let room =
            sections[own + 1]["address"].as_u64().unwrap() - port["address"].as_u64().unwrap();
        assert_eq!(room, u64::from(1024 * batches).next_multiple_of(16384));
        assert!(retyped(&patched, "y", DType::F16).unwrap() == file);
    }
}

mod with_corpus {
    use halscope_testkit::{corpus, files_in};

    use super::*;

    fn record(name: &str) -> Vec<u8> {
        std::fs::read(corpus(format!("apple/mil-hwx-compiler/{name}.hwx"))).unwrap()
    }

    /// The type, strides and size of a port, and the bits of each register that holds its type.
    fn encoding(file: &[u8], port: usize) -> Value {
        let port = &sound(file)["ports"][port];
        let places = port["dtype_places"].as_array().unwrap().iter();
        let bits = places.filter_map(|it| {
            Some([
                it["register"].as_u64()?,
                it["value"].as_u64()? & it["mask"].as_u64()?,
            ])
        });
        json!([
            port["dtype"],
            port["strides"],
            port["size"],
            Vec::from_iter(bits)
        ])
    }

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn every_recorded_task_is_decoded_and_agrees_with_its_ports() {
        for path in files_in(corpus("apple/mil-hwx-compiler"), ".hwx") {
            let json = sound(&std::fs::read(&path).unwrap());
            for port in json["ports"].as_array().unwrap() {
                let places = port["dtype_places"].as_array().unwrap();
                assert!(
                    places.iter().any(|it| it["task"].is_u64()),
                    "{path:?}: {port}"
                );
                let [batches, stride] =
                    ["shape", "strides"].map(|key| port[key][0].as_u64().unwrap());
                assert_eq!(port["size"], batches * stride, "{path:?}");
            }
        }
    }

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn a_patch_writes_what_apples_compiler_writes() {
        // Each program has an f16 port where its opposite has the other type, in the same shape.
        for (from, opposite, port, dtype) in [
            ("cast_fp32_to_fp16", "cast_fp16_to_fp32", 1, DType::F32),
            ("cast_fp16_to_fp32", "cast_fp32_to_fp16", 0, DType::F32),
            (
                "dequantize_int8_to_fp16",
                "quantize_fp16_to_int8",
                1,
                DType::I8,
            ),
            (
                "quantize_fp16_to_int8",
                "dequantize_int8_to_fp16",
                0,
                DType::I8,
            ),
        ] {
            let [from, opposite] =
                [from, opposite].map(|name| record(&format!("h16_boundary_{name}")));
            let patched = retyped(&from, ["x", "y"][port], dtype).unwrap();
            assert_eq!(encoding(&patched, port), encoding(&opposite, port));
        }
        let original = record("h16_boundary_cast_fp16_to_bool");
        let half = retyped(&original, "y", DType::F16).unwrap();
        assert!(retyped(&half, "y", DType::U8).unwrap() == original);
    }

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn recorded_batches_are_patched_whole() {
        for (chip, form) in [
            ("h13", ""),
            ("h13", ".onebatch"),
            ("h14", ""),
            ("h14", ".onebatch"),
        ] {
            let file = record(&format!(
                "{chip}_env_bcast_add_8x64x8x8_runtime_8x64x8x8{form}"
            ));
            let patched = retyped(&file, "y", DType::F32).unwrap();
            assert_eq!(encoding(&patched, 2)[2], 262_144);
            assert!(retyped(&patched, "y", DType::F16).unwrap() == file);
        }
    }
}
