//! Writes each fuzz target's seeds, made only from `testdata/` and our own builders.
//!
//! `cargo run -p halscope-harness --example seeds FOLDER` fills `FOLDER/fuzz_NAME/`.

use std::path::PathBuf;
use std::{env, fs};

use halscope_ane::matmul::Matmul;
use halscope_artifact::Artifact;
use halscope_capture::{Capture, Payload};
use halscope_harness::TARGETS;
use halscope_ir::Module;
use halscope_rewrite::StoredIr;
use halscope_tensor::{DType, ShapedType, npy};
use halscope_testkit::capture::{Builder, Order, UNORDERED, random, range, slot};
use halscope_testkit::hwx::Hwx;
use halscope_testkit::{files_in, testdata};

/// Larger seeds slow a fuzzer down more than they teach it.
const LARGEST: usize = 64 << 10;

fn main() {
    let root = PathBuf::from(env::args_os().nth(1).expect("usage: seeds FOLDER"));
    for (name, _) in TARGETS {
        let folder = root.join(format!("fuzz_{name}"));
        fs::create_dir_all(&folder).unwrap();
        for (index, seed) in seeds(name).iter().enumerate() {
            fs::write(folder.join(format!("seed-{index}")), seed).unwrap();
        }
    }
}

fn seeds(target: &str) -> Vec<Vec<u8>> {
    let mut seeds = match target {
        "capture" => [captures(), (0..16).map(|seed| random(seed, 6)).collect()].concat(),
        "pipeline" => pipelines(),
        "stored_ir" => stored_irs(),
        "iree" => executables(),
        "hwx" => {
            let built = [4, 5, 7, 9].map(|compiler| Hwx::sum(compiler, [1, 2, 3, 4]).build().bytes);
            [all("ane", ".hwx"), built.into()].concat()
        }
        "mil" => programs(),
        "blob" => [
            all("coreml", ".bin"),
            all("fuzz/espresso.mlmodelc", ".weights"),
        ]
        .concat(),
        "coreml" => [
            all("coreml/matmul.mlpackage", ".json"),
            all("coreml/matmul.mlpackage/Data/com.apple.CoreML", ".mlmodel"),
            all("fuzz/espresso.mlmodelc", ".net"),
            all("fuzz/espresso.mlmodelc", ".json"),
            all("ane", ".plist"),
            all("fuzz", ".bplist"),
        ]
        .concat(),
        "tensor" => tensors(),
        "ir" => dumped_irs(),
        "reference" => kernels(),
        _ => panic!("{target} has no seeds"),
    };
    seeds.retain(|seed| seed.len() <= LARGEST);
    seeds.sort();
    seeds.dedup();
    seeds
}

fn all(folder: &str, suffix: &str) -> Vec<Vec<u8>> {
    let paths = files_in(testdata(folder), suffix);
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn captures() -> Vec<Vec<u8>> {
    ["captures", "damaged", "synthetic", "ir"]
        .map(|folder| all(folder, ".ireereplay"))
        .concat()
}

/// Each capture with several choices of options, which the target reads from the minor version.
fn pipelines() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (index, capture) in (0..).zip(captures().into_iter().chain([small_capture()])) {
        for choice in [0b0_1011, 0b1_1100 | (index % 16) << 5_u16] {
            let mut seed = capture.clone();
            seed[6..8].copy_from_slice(&u16::to_le_bytes(choice));
            seeds.push(seed);
        }
    }
    seeds
}

/// The recorded payload, and short ones, in which a changed byte is more often a tag or a length.
fn stored_irs() -> Vec<Vec<u8>> {
    let capture = fs::read(testdata("ir/v1.ireereplay")).unwrap();
    let recorded = StoredIr::bytes_in(&Capture::parse(&capture).unwrap()).unwrap();
    let named = StoredIr {
        node_names: [(1, "a".into()), (2, "b".into())].into(),
        call: Some(halscope_analysis::Call {
            function: "main".into(),
            result_shapes: [(0, vec![2, 3])].into(),
        }),
        ..Default::default()
    };
    let short = [StoredIr::default(), named].map(|ir| ir.encode().unwrap());
    [recorded.to_vec()].into_iter().chain(short).collect()
}

/// The compiler's dumps, without the models that lie beside them.
fn dumped_irs() -> Vec<Vec<u8>> {
    let mut files = all("ir", ".mlir");
    files.retain(|text| String::from_utf8_lossy(text).contains("\"hal.executable\"("));
    files
}

/// Each kernel alone.
fn kernels() -> Vec<Vec<u8>> {
    let excerpts = |path| {
        let module = Module::parse(&fs::read_to_string(testdata(path)).unwrap()).unwrap();
        Vec::from_iter(module.kernels().map(|kernel| kernel.excerpt().into_bytes()))
    };
    ["ir/kernels.mlir", "ir/mlp.mlir"].map(excerpts).concat()
}

/// Much of what a rewrite must handle, in few bytes.
fn small_capture() -> Vec<u8> {
    let mut capture = Builder::default();
    let executable = capture.executable(&[("k", 1, 1)]);
    let (buffer, semaphore) = (capture.allocate(64), capture.semaphore());
    let file = capture.external_file("params.irpa", 4096);
    capture.begin_scope("run");
    capture.host_write(buffer, 0, &[1; 8]);
    capture.file_read(file, 256, range(buffer, 8, 16), UNORDERED);
    capture.file_write(range(buffer, 0, 8), file, 260, UNORDERED);
    let commands = capture.begin(false, 1);
    capture.fill(commands, slot(0, 0, 8), 7);
    capture.barrier(commands);
    capture.dispatch(commands, (executable, 0), &[1], &[slot(0, 0, 32)]);
    capture.copy(commands, slot(0, 0, 8), range(buffer, 56, 8));
    capture.end(commands);
    for value in 1..3 {
        let order = Order {
            waits: &[(semaphore, value - 1)],
            signals: &[(semaphore, value)],
        };
        capture.execute(commands, &[range(buffer, 0, 32)], order);
    }
    capture.host_read(buffer, 0, 64);
    capture.end_scope("run");
    capture.finish()
}

/// The modules, the executables inside them and inside captures, and the code inside those.
fn executables() -> Vec<Vec<u8>> {
    let mut seeds = [all("executables", ".vmfb"), all("executables", ".cubin")].concat();
    for bytes in all("captures", ".ireereplay") {
        for record in Capture::parse(&bytes).unwrap().records() {
            if let Payload::PrepareExecutable(prepare) = record.unwrap().payload() {
                seeds.push(prepare.data.to_vec());
            }
        }
    }
    for outer in seeds.clone() {
        for part in Artifact::parse(&outer).unwrap().parts() {
            let mut inner = Vec::new();
            part.write_to(&mut inner).unwrap();
            seeds.extend(Artifact::parse(&inner).is_some().then(|| inner.clone()));
        }
    }
    seeds
}

fn programs() -> Vec<Vec<u8>> {
    let matmul = Matmul {
        ic: 8,
        oc: 4,
        seq: 2,
        output: DType::F32,
    };
    let text = matmul.to_mil().unwrap();
    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let written = vec![text.into(), utf16];
    [
        all("ane", ".mil"),
        all("fuzz/program.mlmodelc", ".mil"),
        written,
    ]
    .concat()
}

fn tensors() -> Vec<Vec<u8>> {
    let flags = [
        "4x8xf32",
        "3xui4",
        "f32:1.5",
        "hex:efbeadde",
        "str:abc",
        "10..20",
        "*[0-9]_mat?ul",
        "-1e-3",
    ];
    let mut seeds = Vec::from(flags.map(Vec::from));
    for &dtype in DType::ALL {
        let (ty, mut file) = (ShapedType::new([2, 1, 4], dtype).unwrap(), Vec::new());
        npy::write(&mut file, &ty, &vec![0x3c; ty.byte_len() as usize]).unwrap();
        for (old, new) in [("False", "True "), ("'<", "'>")] {
            let header = String::from_utf8_lossy(&file[10..128]).replace(old, new);
            seeds.push([&file[..10], header.as_bytes(), &file[128..]].concat());
        }
        seeds.push(file);
    }
    seeds
}

#[test]
fn every_seed_is_of_its_targets_kind_and_passes() {
    for (name, target) in TARGETS {
        let seeds = seeds(name);
        assert!(seeds.len() >= 3, "{name}");
        for (index, seed) in seeds.iter().enumerate() {
            assert!(target(seed), "{name}: seed {index}");
        }
    }
}
