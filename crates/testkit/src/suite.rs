//! The functions in `testdata/ir/suite/`, compiled and run by IREE alone.
//!
//! A file there is a list of private functions, each with its signature on one line. One `main`
//! that calls them all keeps the cost at one compilation a file. Every argument gets seeded values
//! of its own. One named `%at` holds indices below 4, and every `?` is 5.

use std::fs;
use std::path::PathBuf;

use crate::{Folder, Program, testdata, tool};

const DYNAMIC_EXTENT: &str = "5";

/// One run of all the functions in a file.
pub struct Suite {
    _folder: Folder,
    /// What IREE's recorder wrote.
    pub capture: PathBuf,
    /// The phase `executable-sources` in the generic form.
    pub ir: String,
    /// Each result in order: its function's name, and the `.npy` that `iree-run-module` saved.
    pub results: Vec<(String, PathBuf)>,
}

struct Signature<'t> {
    name: &'t str,
    /// Names and types.
    arguments: Vec<(&'t str, &'t str)>,
    results: Vec<&'t str>,
}

impl Suite {
    /// The compiler's flags that pack operands into tiles, and split reductions into two dispatches.
    pub const TILED_AND_SPLIT: &[&str] = &[
        "--iree-opt-data-tiling",
        "--iree-dispatch-creation-enable-split-reduction",
    ];

    /// Records the file `name` on a generic CPU, with these further flags for the compiler.
    pub fn record(name: &str, flags: &[&str]) -> Self {
        let source = fs::read_to_string(testdata(format!("ir/suite/{name}.mlir"))).unwrap();
        let functions: Vec<Signature> = source.lines().filter_map(Signature::on).collect();
        let folder = Folder::default();
        folder.write("main.mlir", format!("{source}{}", main_of(&functions)));
        let compile = || {
            (Program::new(tool("iree-compile")).cwd(folder.path()))
                .args(["main.mlir", "--iree-hal-target-device=local"])
                .arg("--iree-hal-local-target-device-backends=llvm-cpu")
                .arg("--iree-llvmcpu-target-cpu=generic")
                .args(flags)
        };
        compile().args(["-o", "main.vmfb"]).exits(0);
        let ir = (compile().arg("--compile-to=executable-sources"))
            .args(["--mlir-print-debuginfo", "--mlir-print-op-generic"])
            .exits(0);

        let mut random = fastrand::Rng::with_seed(0);
        let arguments = functions.iter().flat_map(|function| &function.arguments);
        let inputs = arguments.enumerate().map(|(index, &(name, ty))| {
            let ty = ty["tensor<".len()..ty.len() - 1].replace('?', DYNAMIC_EXTENT);
            folder.write(format!("{index}.bin"), values(name, &ty, &mut random));
            format!("--input={ty}=@{index}.bin")
        });
        let results: Vec<(String, PathBuf)> = (functions.iter())
            .flat_map(|function| function.results.iter().map(|_| function.name))
            .enumerate()
            .map(|(index, name)| (name.into(), folder.join(format!("{index}.npy"))))
            .collect();
        (Program::new(tool("iree-run-module")).cwd(folder.path()))
            .args([
                "--module=main.vmfb",
                "--function=main",
                "--device=local-task",
            ])
            .arg("--device_replay_output=main.ireereplay")
            .args(inputs)
            .args((0..results.len()).map(|index| format!("--output=@{index}.npy")))
            .exits(0);
        Self {
            capture: folder.join("main.ireereplay"),
            ir: ir.stdout,
            results,
            _folder: folder,
        }
    }
}

impl<'t> Signature<'t> {
    fn on(line: &'t str) -> Option<Self> {
        let (name, rest) = line.strip_prefix("func.func private @")?.split_once('(')?;
        let (arguments, results) = rest.split_once(") -> ").expect(line);
        let arguments = arguments.split(", ");
        let results = results.trim_matches(['(', ')', ' ', '{']).split(", ");
        Some(Self {
            name,
            arguments: (arguments.map(|each| each.split_once(": ").expect(line))).collect(),
            results: results.collect(),
        })
    }
}

fn main_of(functions: &[Signature]) -> String {
    let (mut parameters, mut body) = (Vec::new(), String::new());
    let (mut returned, mut returned_types) = (Vec::new(), Vec::new());
    for Signature {
        name,
        arguments,
        results,
    } in functions
    {
        let (values, types): (Vec<String>, Vec<&str>) = (arguments.iter())
            .map(|&(argument, ty)| (format!("{argument}_of_{name}"), ty))
            .unzip();
        parameters.extend(
            values
                .iter()
                .zip(&types)
                .map(|(v, ty)| format!("{v}: {ty}")),
        );
        returned.extend((0..results.len()).map(|index| format!("%{name}#{index}")));
        returned_types.extend_from_slice(results);
        let count = results.len();
        let [values, types, results] = [values.join(", "), types.join(", "), results.join(", ")];
        body += &format!("  %{name}:{count} = call @{name}({values}) : ({types}) -> ({results})\n");
    }
    let (parameters, returned) = (parameters.join(", "), returned.join(", "));
    let types = returned_types.join(", ");
    format!(
        "func.func @main({parameters}) -> ({types}) {{\n{body}  return {returned} : {types}\n}}\n"
    )
}

/// The bytes of an argument whose type is spelt like `2x3xf32`.
fn values(name: &str, ty: &str, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut parts = ty.split('x');
    let element = parts.next_back().unwrap();
    let count: i64 = parts.map(|extent| extent.parse::<i64>().unwrap()).product();
    let size = element[1..].parse::<usize>().unwrap() / 8;
    let value = |index: i64| match (element, name) {
        ("f32", _) => i64::from((random.f32() * 4.0 - 2.0).to_bits()),
        // No four in a row are equal.
        (_, "%at") => (index * 3 + 1) % 4,
        _ => random.i64(-100..100),
    };
    let elements = (0..count).map(value);
    (elements.flat_map(|bits| bits.to_le_bytes().into_iter().take(size))).collect()
}
