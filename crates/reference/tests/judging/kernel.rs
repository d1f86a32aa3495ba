//! Kernels in MLIR's generic form, from a shorthand.

use halscope_ir::Module;
use halscope_reference::{Array, Dispatch, Judgement, Options, Unchecked};

/// A kernel that reads `%in0`, `%in1` and so on, and stores `%out`.
pub(crate) struct Kernel(Module);

impl Kernel {
    /// Types are written as `2x3xf32`.
    pub(crate) fn new(inputs: &[&str], output: &str, body: &str) -> Self {
        let mut text = String::new();
        for (n, ty) in inputs.iter().chain([&output]).enumerate() {
            let bound = format!("!iree_tensor_ext.dispatch.tensor<readwrite:tensor<{ty}>>");
            let extents: Vec<&str> = ty
                .split('x')
                .take_while(|n| n.parse::<u64>().is_ok())
                .collect();
            let [offsets, steps] = ["0", "1"].map(|each| vec![each; extents.len()].join(", "));
            let slice = format!(
                "static_offsets = array<i64: {offsets}>, static_sizes = array<i64: {}>, static_strides = array<i64: {steps}>",
                extents.join(", ")
            );
            text += &format!(
                "%bound{n} = \"hal.interface.binding.subspan\"() <{{binding = {n} : index, operandSegmentSizes = array<i32: 0, 0>}}> : () -> {bound}\n"
            );
            text += &match n < inputs.len() {
                true => format!(
                    "%in{n} = \"iree_tensor_ext.dispatch.tensor.load\"(%bound{n}) <{{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>, {slice}}}> : ({bound}) -> tensor<{ty}>\n"
                ),
                false => format!(
                    "{body}\n\"iree_tensor_ext.dispatch.tensor.store\"(%out, %bound{n}) <{{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0, 0>, {slice}}}> : (tensor<{ty}>, {bound}) -> ()\n"
                ),
            };
        }
        let bindings = vec!["#hal.pipeline.binding<storage_buffer>"; inputs.len() + 1].join(", ");
        let module = format!(
            r#""hal.executable"() <{{sym_name = "k"}}> ({{
"hal.executable.variant"() <{{sym_name = "cpu"}}> ({{
"hal.executable.export"() <{{layout = #hal.pipeline.layout<bindings = [{bindings}]>, sym_name = "k"}}> : () -> ()
"func.func"() <{{function_type = () -> (), sym_name = "k"}}> ({{
{text}"func.return"() : () -> ()
}}) : () -> ()
}}) : () -> ()
}}) : () -> ()
"#
        );
        Self(Module::parse(&module).unwrap())
    }

    pub(crate) fn with<T>(&self, reads: &[&[u8]], ask: impl FnOnce(Dispatch) -> T) -> T {
        let reads: Vec<Array> = reads.iter().map(|bytes| Array::whole(bytes)).collect();
        ask(Dispatch {
            kernel: self.0.kernel("k").unwrap(),
            constants: &[],
            reads: &reads,
        })
    }

    pub(crate) fn judge(
        &self,
        reads: &[&[u8]],
        written: &[u8],
        options: &Options,
    ) -> Result<Judgement, Unchecked> {
        let judge = |dispatch: Dispatch| dispatch.judge(&[Array::whole(written)], options);
        Ok(self.with(reads, judge)?.remove(0))
    }
}

/// Operations from lines such as `c = arith.addf a b : f32`, where `a` and `b` are defined with
/// those `types`. Attributes follow a `|`.
pub(crate) fn scalars(types: &[(String, String)], lines: &str) -> String {
    let (mut types, mut text) = (types.to_vec(), String::new());
    for line in lines
        .split(';')
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        let (line, attributes) = line.split_once(" | ").unwrap_or((line, ""));
        let [result, "=", op, ref operands @ .., ":", ty] = line.split(' ').collect::<Vec<_>>()[..]
        else {
            panic!("{line}");
        };
        let type_of = |name: &&str| &*types.iter().find(|each| each.0 == *name).unwrap().1;
        let from = operands.iter().map(type_of).collect::<Vec<_>>().join(", ");
        let operands = operands
            .iter()
            .map(|name| format!("%{name}"))
            .collect::<Vec<_>>()
            .join(", ");
        text +=
            &format!("%{result} = \"{op}\"({operands}) <{{{attributes}}}> : ({from}) -> {ty}\n");
        types.push((result.into(), ty.into()));
    }
    text
}

/// A `linalg.generic` over `loops` that starts from zeros. Each operand is a name, a type and the
/// results of its map, and the last is the result. Its region takes `a`, `b` and so on, and yields `r`.
pub(crate) fn generic(loops: &str, operands: &[(&str, &str, &str)], region: &str) -> String {
    let element = |ty: &str| {
        ty.trim_start_matches(|c: char| c.is_ascii_digit() || c == 'x')
            .to_string()
    };
    let list = |each: &dyn Fn(usize) -> String| {
        (0..operands.len()).map(each).collect::<Vec<_>>().join(", ")
    };
    let (name, ty, _) = operands[operands.len() - 1];
    let scalar = element(ty);
    let zero = if scalar.starts_with('i') { "0" } else { "0.0" };
    let types: Vec<_> = ('a'..)
        .zip(operands)
        .map(|(name, each)| (name.to_string(), element(each.1)))
        .collect();
    format!(
        r#"%{name}_zeros = "arith.constant"() <{{value = dense<{zero}> : tensor<{ty}>}}> : () -> tensor<{ty}>
%{name} = "linalg.generic"({}_zeros) <{{indexing_maps = [{}]}}> ({{
^bb0({}):
{}"linalg.yield"(%r) : ({scalar}) -> ()
}}) : ({}) -> tensor<{ty}>
"#,
        list(&|n| format!("%{}", operands[n].0)),
        list(&|n| format!("affine_map<({loops}) -> ({})>", operands[n].2)),
        list(&|n| format!("%{}: {}", types[n].0, types[n].1)),
        scalars(&types, region),
        list(&|n| format!("tensor<{}>", operands[n].1)),
    )
}

pub(crate) fn matmul([m, k, n]: [usize; 3]) -> Kernel {
    let [a, b, c] = [(m, k), (k, n), (m, n)].map(|(rows, columns)| format!("{rows}x{columns}xf32"));
    let operands = [
        ("in0", &*a, "m, k"),
        ("in1", &*b, "k, n"),
        ("out", &*c, "m, n"),
    ];
    let region = "p = arith.mulf a b : f32; r = arith.addf c p : f32";
    Kernel::new(&[&a, &b], &c, &generic("m, n, k", &operands, region))
}

/// Each row over the root of its mean square plus 1e-5.
pub(crate) fn rms_norm(rows: usize, length: usize, t: &str) -> Kernel {
    let (all, each) = (format!("{rows}x{length}x{t}"), format!("{rows}x{t}"));
    let squares = format!("p = arith.mulf a a : {t}; r = arith.addf p b : {t}");
    let scale = format!(
        "n = arith.constant : {t} | value = {length}.0 : {t}; e = arith.constant : {t} | value = 1.0e-05 : {t};
         m = arith.divf b n : {t}; s = arith.addf m e : {t}; q = math.sqrt s : {t}; r = arith.divf a q : {t}"
    );
    let body = generic(
        "i, j",
        &[("in0", &all, "i, j"), ("sums", &each, "i")],
        &squares,
    ) + &generic(
        "i, j",
        &[
            ("in0", &all, "i, j"),
            ("sums", &each, "i"),
            ("out", &all, "i, j"),
        ],
        &scale,
    );
    Kernel::new(&[&all], &all, &body)
}

pub(crate) fn softmax(ty: &str) -> Kernel {
    let body = format!(
        r#"%empty = "tensor.empty"() : () -> tensor<{ty}>
%out = "linalg.softmax"(%in0, %empty) <{{dimension = 1 : i64}}> : (tensor<{ty}>, tensor<{ty}>) -> tensor<{ty}>"#
    );
    Kernel::new(&[ty], ty, &body)
}

/// The region on each of `count` elements of the inputs, whose element types come first in `types`.
pub(crate) fn elementwise(count: usize, types: &[&str], region: &str) -> Kernel {
    let types: Vec<String> = types.iter().map(|ty| format!("{count}x{ty}")).collect();
    let types: Vec<&str> = types.iter().map(|ty| &**ty).collect();
    let (output, inputs) = types.split_last().unwrap();
    let names = ["in0", "in1"].into_iter().take(inputs.len()).chain(["out"]);
    let operands: Vec<_> = names
        .zip(&types)
        .map(|(name, ty)| (name, *ty, "i"))
        .collect();
    Kernel::new(inputs, output, &generic("i", &operands, region))
}

/// Seeded numbers between -1 and 1.
pub(crate) fn noise(count: usize, seed: u64) -> Vec<f32> {
    let next = |state: &u64| {
        Some(
            state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407),
        )
    };
    let states = std::iter::successors(Some(seed), next).skip(2).take(count);
    states
        .map(|state| (state >> 32) as i32 as f32 / 2f32.powi(31))
        .collect()
}

pub(crate) fn bytes(values: &[f32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}
