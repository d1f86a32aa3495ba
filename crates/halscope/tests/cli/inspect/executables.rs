//! IREE's executables in modules and captures, and the code that `--extract` takes from them.

use std::fs;
use std::path::PathBuf;

use halscope_capture::{Capture, Payload};
use halscope_testkit::{Folder, Program, files_in, testdata, tool};
use serde_json::json;

use super::{each, inspect};

fn extract(folder: &Folder, file: &str, extension: &str) -> Vec<PathBuf> {
    let to = folder.join(file);
    inspect()
        .arg(testdata(file))
        .arg("--extract")
        .arg(&to)
        .exits(0);
    files_in(to, extension)
}

/// The recorder asked the real driver about each kernel, and stored the answers in the capture.
#[test]
fn kernels_agree_with_what_irees_drivers_reported() {
    let captures = files_in(testdata("captures"), ".ireereplay");
    let json = inspect().args(&captures).arg("--json").exits(0).json();
    let mut compared = 0;
    for (path, file) in captures.iter().zip(json["files"].as_array().unwrap()) {
        let bytes = fs::read(path).unwrap();
        let mut kernels = file["kernels"].as_array().unwrap().iter();
        for record in Capture::parse(&bytes)
            .unwrap()
            .records()
            .map(Result::unwrap)
        {
            let Payload::PrepareExecutable(prepare) = record.payload() else {
                continue;
            };
            for function in prepare.functions().unwrap_or_default() {
                let kernel = kernels.next().unwrap();
                assert!(
                    function.name.is_empty()
                        || kernel["name"] == str::from_utf8(function.name).unwrap()
                );
                assert_eq!(
                    kernel["bindings"].as_array().unwrap().len(),
                    usize::from(function.binding_count)
                );
                assert_eq!(
                    kernel["constant_count"], function.constant_count,
                    "{path:?}"
                );
                if function.workgroup_size != [0; 3] {
                    assert_eq!(
                        kernel["workgroup_size"],
                        json!(function.workgroup_size),
                        "{path:?}"
                    );
                }
                compared += 1;
            }
        }
    }
    assert!(compared > 70, "{compared}");
}

#[test]
fn a_torn_capture_gives_its_kernels_and_the_place_of_the_damage() {
    let file = &inspect()
        .args(["testdata/damaged/crash.ireereplay", "--json"])
        .exits(1)
        .json()["files"][0];
    assert_eq!(
        file["kernels"][0]["source_line"],
        json!({ "file": "crash.mlir", "line": 2 })
    );
    assert_eq!(file["findings"][0]["offset"], 12203);
}

#[test]
fn a_compressed_capture_is_opened_and_other_archives_are_not() {
    let inspect_packed = |name| {
        let packed = zstd::encode_all(fs::File::open(testdata(name)).unwrap(), 1).unwrap();
        inspect()
            .args(["-", "--json"])
            .stdin(packed)
            .exits(0)
            .json()["files"][0]
            .take()
    };
    assert_eq!(
        inspect_packed("captures/mlp-cuda.ireereplay")["kernels"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(inspect_packed("captures/mlp.mlir")["format"], "unknown");
}

#[test]
fn an_executable_of_unknown_kind_has_the_kernels_that_the_capture_names() {
    let mut capture = fs::read(testdata("captures/mlp.ireereplay")).unwrap();
    let magic = capture
        .windows(4)
        .position(|bytes| bytes == b"\x7fELF")
        .unwrap();
    capture[magic] = 0;
    let file = &inspect()
        .args(["-", "--json"])
        .stdin(capture)
        .exits(0)
        .json()["files"][0];
    assert_eq!(
        file["kernels"][1]["name"],
        "main_dispatch_1_matmul_4x8x32_f32"
    );
    assert_eq!(each(&file["findings"], "severity"), json!(["warning"]));
}

#[test]
fn extracted_code_is_read_back_and_replaced_only_by_force() {
    let folder = Folder::default();
    let extract = || {
        inspect()
            .args(["testdata/executables", "--extract"])
            .arg(folder.path())
    };
    extract().exits(0);
    let json = inspect().arg(folder.path()).arg("--json").exits(0).json();
    for file in json["files"].as_array().unwrap() {
        assert!(
            file["kernels"][0]["name"]
                .as_str()
                .unwrap()
                .starts_with("main_dispatch"),
            "{file}"
        );
    }
    assert!(folder.names().contains(&"mlp-cuda.sm_80.ptx".into()));
    assert!(extract().exits(2).stderr.contains("--force"));
    extract().arg("--force").exits(0);
    assert_eq!(
        folder.names().len(),
        json["files"].as_array().unwrap().len()
    );
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_takes_extracted_ptx() {
    let folder = Folder::default();
    let locate = "import nvidia.cuda_nvcc as nvcc; print(nvcc.__path__[0], end='/bin/ptxas')";
    let ptxas = Program::new(tool("python"))
        .args(["-c", locate])
        .exits(0)
        .stdout;
    for file in ["executables/mlp-cuda.vmfb", "captures/nan-cuda.ireereplay"] {
        let (ptx, cubin) = (extract(&folder, file, ".ptx"), folder.join("out.cubin"));
        let log = Program::new(&ptxas)
            .args(["-v", "-arch=sm_90", "-o"])
            .arg(&cubin)
            .args(ptx)
            .exits(0)
            .stderr;
        let file = &inspect().arg(cubin).arg("--json").exits(0).json()["files"][0];
        assert_eq!(file["target"], "sm_90");
        assert!(log.contains(&format!(
            "Used {} registers",
            file["kernels"][0]["registers"]
        )));
    }
}

mod with_binutils {
    use super::*;

    #[test]
    #[ignore = "needs objdump"]
    fn objdump_takes_extracted_libraries() {
        let folder = Folder::default();
        for file in ["executables/mlp.vmfb", "captures/mlp-system.ireereplay"] {
            let listing = Program::new("objdump")
                .arg("-T")
                .args(extract(&folder, file, ".so"))
                .exits(0);
            assert!(listing.stdout.contains("iree_hal_executable_library_query"));
        }
        let hsaco = extract(&folder, "executables/mlp-hip.vmfb", ".hsaco");
        assert!(
            Program::new("objdump")
                .arg("-T")
                .args(hsaco)
                .exits(0)
                .stdout
                .contains("matmul_4x8x32_f32.kd")
        );
    }

    #[test]
    #[ignore = "needs spirv-dis"]
    fn spirv_dis_takes_extracted_modules() {
        let folder = Folder::default();
        for file in [
            "executables/mlp-vulkan.vmfb",
            "captures/nan-vulkan.ireereplay",
        ] {
            for module in extract(&folder, file, ".spv") {
                assert!(
                    Program::new("spirv-dis")
                        .arg(module)
                        .exits(0)
                        .stdout
                        .contains("OpEntryPoint")
                );
            }
        }
    }
}
