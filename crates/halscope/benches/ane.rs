//! `ane check` on long programs, beside `inspect`, which only parses them:
//! `cargo bench -p halscope --bench ane`.

use std::fmt::Write;

use halscope_testkit::{Folder, Program, bench};

const TENSOR: &str = "tensor<fp16, [1, 64, 8, 8]>";

/// Residual blocks as coremltools writes them. With `typo`, each has a name that is not defined.
fn program(operations: usize, typo: &str) -> String {
    let mut text = format!("program(1.3) {{\nfunc main<ios18>({TENSOR} x0) {{\n");
    let blocks = operations / 5;
    for (this, next) in (0..blocks).zip(1..) {
        for (ty, name, call, value) in [
            (
                "tensor<int32, [4]>",
                "perm",
                "const()".into(),
                ", val = tensor<int32, [4]>([0, 1, 3, 2])",
            ),
            (
                TENSOR,
                "t",
                format!("transpose(perm = perm{next}, x = x{this})"),
                "",
            ),
            (
                TENSOR,
                "p",
                format!(
                    "matmul(transpose_x = bool(false), transpose_y = bool(true), x = t{next}, y = x{this})"
                ),
                "",
            ),
            (
                TENSOR,
                "s",
                format!("softmax(axis = int32(-1), x = p{next}{typo})"),
                "",
            ),
            (TENSOR, "x", format!("add(x = s{next}, y = x{this})"), ""),
        ] {
            writeln!(
                text,
                "{ty} {name}{next} = {call}[name = string(\"{name}{next}\"){value}];"
            )
            .unwrap();
        }
    }
    text + &format!("}} -> (x{blocks});\n}}\n")
}

fn main() {
    let folder = Folder::default();
    for operations in [100_000, 1_000_000] {
        let valid = folder.write("valid.mil", program(operations, ""));
        let faulty = folder.write("faulty.mil", program(operations, "_"));
        let halscope = |words: &str, path| {
            Program::new(env!("CARGO_BIN_EXE_halscope"))
                .args(words.split(' '))
                .arg(path)
        };
        let commands = vec![
            ("inspect", halscope("inspect", &valid)),
            ("ane check", halscope("ane check", &valid)),
            (
                "ane check, an error in every fifth",
                halscope("ane check", &faulty),
            ),
        ];
        bench::commands(&format!("{operations} operations"), 5, commands);
    }
}
