//! Patching files that are damaged.

use halscope_ane::patch::{Request, patch};
use halscope_artifact::Artifact;
use halscope_tensor::DType;
use halscope_testkit::damaged;
use halscope_testkit::hwx::Hwx;

#[test]
fn a_damaged_file_is_refused_or_gets_the_type_asked_for() {
    let mut patched_count = 0;
    for (compiler, subtype) in [(4, 4), (9, 7)] {
        let sound = Hwx {
            subtype,
            ..Hwx::sum(compiler, [2, 30, 5, 77])
        }
        .build()
        .bytes;
        for file in damaged(&sound) {
            for (port, dtype, descriptor_only) in
                [("x", DType::F32, false), ("y", DType::I32, true)]
            {
                let Ok(patched) = patch(
                    &file,
                    Request {
                        port,
                        dtype,
                        descriptor_only,
                    },
                ) else {
                    continue;
                };
                let json = Artifact::parse(&patched.bytes).unwrap().json();
                let found = json["ports"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(|port| port["name"] == patched.port);
                assert_eq!(found.unwrap()["dtype"], dtype.name());
                patched_count += 1;
            }
        }
    }
    assert!(patched_count > 0);
}
