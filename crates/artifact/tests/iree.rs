//! IREE's executables: known answers, damage, and what counts as a kernel's own code.

use std::fs;

use halscope_artifact::diff::{self, File};
use halscope_artifact::iree::Executable;
use halscope_artifact::{Artifact, FieldMap, Severity};
use halscope_testkit::{Folder, Program, files_in, testdata, tool};

const MLP: [&str; 3] = [
    "main_dispatch_0_matmul_4x32x16_f32",
    "main_dispatch_1_matmul_4x8x32_f32",
    "main_dispatch_2_softmax_4x8xf32_dispatch_tensor_store",
];

fn sample(name: &str) -> Vec<u8> {
    fs::read(testdata("executables").join(name)).unwrap()
}

/// The bytes of the first executable in a module.
fn first_executable(vmfb: &[u8]) -> &[u8] {
    let place = &Artifact::parse(vmfb).unwrap().json()["executables"][0];
    let [offset, size] = ["offset", "size"].map(|key| place[key].as_u64().unwrap() as usize);
    &vmfb[offset..offset + size]
}

/// A FatELF index whose entries all point at what follows it.
fn fat(slices: &[&[u8]]) -> Vec<u8> {
    let mut file = vec![0xfa, 0x70, 0x0e, 0x1f, 1, 0, slices.len() as u8, 0];
    let mut offset = 8 + 24 * slices.len() as u64;
    for slice in slices {
        let size = slice.len() as u64;
        file.extend([0, offset, size].map(u64::to_le_bytes).as_flattened());
        offset += size;
    }
    file.extend(slices.concat());
    file
}

/// Asks for every view of a file. Returns whether it has an error finding.
fn exercise(data: &[u8]) -> Option<bool> {
    let artifact = Artifact::parse(data)?;
    drop((artifact.summary(), artifact.json(), artifact.parts()));
    let map = FieldMap::new(&artifact.fields, data.len());
    assert_eq!(
        map.spans()
            .iter()
            .map(|span| span.range.len())
            .sum::<usize>(),
        data.len()
    );
    Some(
        artifact
            .findings
            .iter()
            .any(|finding| finding.severity == Severity::Error),
    )
}

#[test]
fn every_back_end_gives_its_target_and_kernels() {
    for (file, target, workgroup, read_only) in [
        ("mlp.vmfb", "x86_64", Some([1, 1, 1]), None),
        ("mlp-bare.vmfb", "x86_64", Some([1, 1, 1]), None),
        ("mlp-aarch64.vmfb", "aarch64", Some([1, 1, 1]), None),
        ("mlp-riscv32.vmfb", "riscv32", Some([1, 1, 1]), None),
        ("mlp-vmvx.vmfb", "vmvx", None, None),
        ("mlp-cuda.vmfb", "sm_80", Some([32, 8, 1]), Some(true)),
        ("mlp-hip.vmfb", "gfx942", Some([128, 1, 1]), Some(true)),
        (
            "mlp-hip-spirv.vmfb",
            "amdgcnspirv",
            Some([32, 8, 1]),
            Some(true),
        ),
        ("mlp-amdgpu.vmfb", "gfx1100", Some([32, 8, 1]), Some(true)),
        ("mlp-vulkan.vmfb", "spirv 1.0", Some([4, 4, 1]), Some(true)),
        ("mlp-vulkan-bda.vmfb", "spirv 1.0", Some([4, 4, 1]), None),
        ("mlp-metal.vmfb", "metal 3.0", Some([8, 4, 1]), Some(true)),
    ] {
        let data = sample(file);
        let artifact = Artifact::parse(&data).unwrap();
        assert_eq!(artifact.findings, [], "{file}");
        let json = artifact.json();
        let names = json["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .map(|kernel| &kernel["name"]);
        assert!(names.eq(&MLP), "{file}");

        let executable = Executable::parse(first_executable(&data)).unwrap();
        let kernel = &executable.kernels[0];
        assert_eq!(
            (&*executable.target, kernel.workgroup_size),
            (target, workgroup),
            "{file}"
        );
        assert_eq!(
            (kernel.binding_count(), kernel.constant_count),
            (Some(3), Some(0)),
            "{file}"
        );
        let access = [0, 1, 2].map(|binding| kernel.read_only(binding));
        assert_eq!(
            access,
            [read_only, read_only, read_only.map(|_| false)],
            "{file}"
        );
        assert!(
            kernel.code.as_ref().is_some_and(|code| code.len() > 100),
            "{file}"
        );
        let has_source = !matches!(file, "mlp-bare.vmfb" | "mlp-vmvx.vmfb");
        assert_eq!(
            kernel
                .source
                .as_ref()
                .is_some_and(|at| at.file.ends_with("mlp.mlir")),
            has_source,
            "{file}"
        );
    }
}

#[test]
fn older_and_32_bit_libraries_are_read() {
    for (file, name, bindings) in [
        ("mlp-v3.5.0.vmfb", "main_dispatch_0_pack_f32", 2),
        ("matmul-arm.vmfb", "main_dispatch_0_matmul_8x4x16_f32", 3),
    ] {
        let data = sample(file);
        let kernel = Executable::parse(first_executable(&data))
            .unwrap()
            .kernels
            .remove(0);
        assert_eq!(
            (&*kernel.name, kernel.binding_count()),
            (name, Some(bindings))
        );
    }
}

/// The figures are those that `llvm-readelf --notes`, `ptxas -v` and `spirv-dis` print.
#[test]
fn registers_and_shared_memory_agree_with_the_vendors_tools() {
    let resources = |bytes: &[u8]| {
        let kernels = Executable::parse(bytes).unwrap().kernels;
        kernels
            .iter()
            .map(|k| (k.registers.unwrap(), k.shared_memory.unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        resources(first_executable(&sample("mlp-hip.vmfb"))),
        [(18, 3328), (27, 4480), (28, 0)]
    );
    assert_eq!(resources(&sample("mlp.cubin")), [(31, 0), (64, 0), (94, 0)]);
    let vulkan = Artifact::parse(&sample("mlp-vulkan.vmfb")).unwrap().json();
    assert_eq!(vulkan["kernels"][2]["shared_memory"], 32);
}

#[test]
fn ptx_counts_the_shared_memory_that_a_kernel_uses() {
    let ptx = "// .entry no\r\n.version 8.0\r\n.target sm_90a, debug\n\
        .shared .align 4 .v2 .f32 tile[4][8];\n.extern .shared .b8 dynamic[];\n\
        .entry a(.param .u64 p) .reqntid 64, 2 { .shared .b16 own[3]; { mov.u64 %r, tile; } }\n\
        /* } */ .entry b() { ld.shared.u32 %r, [dynamic]; }\0";
    let executable = Executable::parse(ptx.as_bytes()).unwrap();
    let kernels = executable
        .kernels
        .iter()
        .map(|k| (&*k.name, k.workgroup_size, k.shared_memory));
    assert!(kernels.eq([("a", Some([64, 2, 1]), Some(262)), ("b", None, Some(0))]));
    assert_eq!(executable.target, "sm_90a");
    assert!(executable.code[0].bytes.ends_with(b"}"));
}

#[test]
fn a_fat_elf_has_each_slice_and_does_not_nest() {
    let (x86, arm) = (sample("mlp.vmfb"), sample("mlp-aarch64.vmfb"));
    let mut file = fat(&[first_executable(&x86), first_executable(&arm)]);
    assert_eq!(
        Artifact::parse(&file).unwrap().json()["target"],
        "x86_64, aarch64"
    );
    assert_eq!(Executable::parse(&file).unwrap().kernels[2].name, MLP[2]);
    for _ in 0..2000 {
        file = fat(&[&file]);
    }
    assert_eq!(exercise(&file), Some(true));
}

#[test]
fn a_library_without_its_section_table_keeps_its_kernels() {
    let vmfb = sample("mlp.vmfb");
    let library = first_executable(&vmfb);
    let cut = &library[..library.len() - 1500];
    assert_eq!(exercise(cut), Some(true));
    assert!(
        Executable::parse(cut)
            .unwrap()
            .kernels
            .iter()
            .map(|kernel| &kernel.name)
            .eq(MLP)
    );
}

#[test]
fn entries_that_all_point_at_the_same_bytes_are_cut_off() {
    let vmfb = sample("mlp-riscv32.vmfb");
    let library = first_executable(&vmfb);
    let mut file = fat(&[&[][..]; 255]);
    let entry = [0, file.len() as u64, library.len() as u64].map(u64::to_le_bytes);
    file[8..]
        .chunks_mut(24)
        .for_each(|slot| slot.copy_from_slice(entry.as_flattened()));
    file.extend(library);
    let findings = Artifact::parse(&file).unwrap().findings;
    assert!(
        findings
            .iter()
            .any(|finding| finding.message.contains("the same bytes"))
    );
}

#[test]
fn truncated_executables_give_an_error() {
    for path in files_in(testdata("executables"), ".vmfb") {
        let vmfb = fs::read(&path).unwrap();
        let executable = first_executable(&vmfb);
        // VMVX ends with a ZIP directory that nothing needs.
        for len in (48..executable.len() - 300).step_by(211) {
            assert_eq!(
                exercise(&executable[..len]),
                Some(true),
                "{path:?} at {len}"
            );
        }
        for len in (0..64).chain((64..vmfb.len() - 1000).step_by(499)) {
            assert!(
                exercise(&vmfb[..len]).unwrap_or(len < 48),
                "{path:?} at {len}"
            );
        }
    }
}

#[test]
fn mutated_files_are_read_and_their_difference_is_named() {
    let rounds = std::env::var("HALSCOPE_MUTATIONS").map_or(60, |rounds| rounds.parse().unwrap());
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for path in files_in(testdata("executables"), "") {
        let original = fs::read(&path).unwrap();
        let fields = Artifact::parse(&original).unwrap().fields;
        let map = FieldMap::new(&fields, original.len());
        for _ in 0..rounds {
            let mut mutant = original.clone();
            for _ in 0..=below(4) {
                // Aims at the structure, which is a small share of the bytes.
                let span = &map.spans()[below(map.spans().len())].range;
                let at = span.start + below(span.len());
                let end = mutant.len().min(at + [1, 1, 4, 8][below(4)]);
                mutant[at..end].fill([0, 1, 0x7f, 0xff, below(256) as u8][below(5)]);
            }
            exercise(&mutant);
            let same_fields = File {
                data: &mutant,
                map: &map,
            };
            let changes = diff::changes(
                File {
                    data: &original,
                    map: &map,
                },
                same_fields,
            );
            let changed = original.iter().zip(&mutant).filter(|(a, b)| a != b).count();
            assert_eq!(
                changes
                    .iter()
                    .map(|change| change.differing_bytes())
                    .sum::<usize>(),
                changed
            );
        }
    }
}

#[test]
#[ignore = "needs iree-compile"]
fn a_kernels_code_changes_with_it_and_not_with_its_neighbours() {
    let folder = Folder::default();
    let cpu = "--iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu \
        --iree-llvmcpu-target-cpu=generic --iree-llvmcpu-target-triple=";
    let program = |size: u32, scale: f32| {
        format!(
            "func.func @main(%a: tensor<4x{size}xf32>, %b: tensor<{size}x4xf32>, %x: tensor<64xf32>)
                -> (tensor<4x4xf32>, tensor<64xf32>) {{
              %k = arith.constant dense<{size}.5> : tensor<4x4xf32>
              %m = linalg.matmul ins(%a, %b : tensor<4x{size}xf32>, tensor<{size}x4xf32>)
                outs(%k : tensor<4x4xf32>) -> tensor<4x4xf32>
              %c = arith.constant dense<{scale:?}> : tensor<64xf32>
              %e = math.exp %x : tensor<64xf32>
              %y = arith.mulf %e, %c : tensor<64xf32>
              return %m, %y : tensor<4x4xf32>, tensor<64xf32>
            }}"
        )
    };
    for flags in [
        &format!("{cpu}x86_64-linux-gnu"),
        &format!("{cpu}aarch64-linux-gnu"),
        "--iree-hal-target-device=cuda",
        "--iree-hal-target-device=hip --iree-rocm-target=gfx942",
    ] {
        let code = |size, scale| {
            let source = folder.write("program.mlir", program(size, scale));
            let compile = Program::new(tool("iree-compile"))
                .arg(source)
                .args(flags.split_whitespace());
            let vmfb = compile.exits(0).bytes;
            let kernels = Executable::parse(first_executable(&vmfb)).unwrap().kernels;
            [0, 1].map(|ordinal| kernels[ordinal].code.as_deref().unwrap().to_vec())
        };
        let (base, resized, rescaled) = (code(4, 1.1), code(21, 1.1), code(4, 1.2));
        assert!(base[0] != resized[0] && base[1] == resized[1], "{flags}");
        assert!(base[0] == rescaled[0] && base[1] != rescaled[1], "{flags}");
    }
}
