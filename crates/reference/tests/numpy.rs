//! The evaluator against NumPy, on the seeded random kernels that `random_kernels.py` writes.

use std::fs;

use halscope_ir::Module;
use halscope_reference::{Array, Dispatch, Options, Verdict};
use halscope_testkit::{Folder, Program, root, tool};

const KERNELS: usize = 150;

#[test]
#[ignore = "needs NumPy and iree-opt"]
fn it_agrees_with_numpy() {
    let folder = Folder::default();
    Program::new(tool("python"))
        .arg(root().join("crates/reference/tests/random_kernels.py"))
        .arg(KERNELS.to_string())
        .cwd(folder.path())
        .exits(0);
    let generic = Program::new(tool("iree-opt"))
        .args(["kernels.mlir", "--mlir-print-op-generic"])
        .cwd(folder.path())
        .exits(0);
    let module = Module::parse(&generic.stdout).unwrap();
    assert_eq!(module.kernels().len(), KERNELS);

    for kernel in module.kernels() {
        let (name, text) = (kernel.name(), kernel.text().unwrap());
        let file = |suffix: &str| fs::read(folder.join(format!("{name}.{suffix}"))).unwrap();
        let accesses = kernel.accesses(&[]).unwrap();
        let (_, reads) = accesses.split_last().unwrap();
        let inputs = Vec::from_iter(
            reads
                .iter()
                .map(|read| file(&format!("in{}", read.binding))),
        );
        let reads = Vec::from_iter(inputs.iter().map(|bytes| Array::whole(bytes)));
        let dispatch = Dispatch {
            kernel,
            constants: &[],
            reads: &reads,
        };
        let options = Options::default();

        // Backwards, since no operation may count on the order in which it is asked.
        let precise = file("f64");
        let precise = precise
            .as_chunks()
            .0
            .iter()
            .map(|bytes| f64::from_le_bytes(*bytes));
        let indices = Vec::from_iter((0..precise.len()).rev());
        let values = dispatch.elements(0, &indices, &options, None).expect(text);
        for (ours, theirs) in values.reals().unwrap().iter().zip(precise.rev()) {
            assert!(
                (ours.value - theirs).abs() < 1e-11,
                "{ours:?}, not {theirs}:\n{text}"
            );
        }

        let verdict =
            |bytes: &[u8]| dispatch.judge(&[Array::whole(bytes)], &options).unwrap()[0].verdict;
        let mut single = file("f32");
        assert!(verdict(&single) <= Verdict::Rounding, "{text}");
        let last = single.last_chunk_mut().unwrap();
        let value = f32::from_le_bytes(*last);
        *last = (value + 0.01 * value.abs().max(1.0)).to_le_bytes();
        assert_eq!(verdict(&single), Verdict::Wrong, "{text}");
    }
}
