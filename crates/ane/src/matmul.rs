//! A MIL program for a matmul whose operands both arrive at run time.
//!
//! The Neural Engine wants tensors of the form `[1, C, 1, W]`, and the simplest way to run a
//! program takes one input. So both operands share the input `x`: each of its `ic` rows holds
//! `seq` activations and then `oc` weights. The crate `rane` uses the same operations, which is
//! the evidence that Apple's compiler takes them.

use halscope_tensor::DType;

/// The name of the program's output.
pub const OUTPUT: &str = "mm_y";

/// The versions of Apple's tools that are known to have written MIL 1.3.
const BUILD_INFO: &str = concat!(
    r#"{{"coremlc-component-MIL", "3510.2.1"}, {"coremlc-version", "3505.4.1"}, "#,
    r#"{"coremltools-component-milinternal", ""}, {"coremltools-version", "9.0"}}"#,
);

/// The types that MIL's `cast` can give, with its names for them.
const OUTPUT_TYPES: [(DType, &str); 7] = [
    (DType::F16, "fp16"),
    (DType::F32, "fp32"),
    (DType::I32, "int32"),
    (DType::I16, "int16"),
    (DType::U16, "uint16"),
    (DType::I8, "int8"),
    (DType::U8, "uint8"),
];

/// `y[o, s] = Σ weights[i, o] · activations[i, s]`, computed in `f16`.
#[derive(Debug, Clone, Copy)]
pub struct Matmul {
    /// The input channels: the length of each sum.
    pub ic: u32,
    /// The output channels.
    pub oc: u32,
    /// The length of the sequence.
    pub seq: u32,
    /// The type to which the result is cast.
    pub output: DType,
}

/// Why MIL cannot express a [`Matmul`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// An extent is 0, or too large for MIL's 32-bit shapes.
    #[error("{0} is {1}, but must be between 1 and {max}", max = i32::MAX)]
    Extent(&'static str, u64),
    /// `cast` does not give this type.
    #[error(
        "MIL cannot cast to {0}; the output types are {all}",
        all = OUTPUT_TYPES.map(|(dtype, _)| dtype.name()).join(", ")
    )]
    OutputType(DType),
}

impl Matmul {
    /// The text of `model.mil`.
    pub fn to_mil(self) -> Result<String, Error> {
        let [ic, oc, seq] = [self.ic, self.oc, self.seq].map(u64::from);
        for (name, extent) in [("ic", ic), ("oc", oc), ("seq", seq), ("seq + oc", seq + oc)] {
            if extent == 0 || i32::try_from(extent).is_err() {
                return Err(Error::Extent(name, extent));
            }
        }
        let (_, element) = (OUTPUT_TYPES
            .into_iter()
            .find(|&(dtype, _)| dtype == self.output))
        .ok_or(Error::OutputType(self.output))?;

        let mut body = Body::default();
        body.slice("activations", 0, [1, ic, 1, seq]);
        body.slice("weights", seq, [1, ic, 1, oc]);
        body.reshape("a_t", "activations", [1, 1, ic, seq]);
        body.reshape("b", "weights", [1, 1, ic, oc]);
        body.vector("swap", [0, 1, 3, 2]);
        body.fp16_result("a", [1, 1, seq, ic], "transpose(perm = swap, x = a_t)");
        body.constant("bool", "as_is", "false");
        body.fp16_result(
            "ab",
            [1, 1, seq, oc],
            "matmul(transpose_x = as_is, transpose_y = as_is, x = a, y = b)",
        );
        body.fp16_result("ab_t", [1, 1, oc, seq], "transpose(perm = swap, x = ab)");
        if self.output == DType::F16 {
            body.reshape(OUTPUT, "ab_t", [1, oc, 1, seq]);
        } else {
            body.reshape("product", "ab_t", [1, oc, 1, seq]);
            body.constant("string", "output_type", &format!("\"{element}\""));
            body.statement(
                &tensor(element, &[1, oc, 1, seq]),
                OUTPUT,
                "cast(dtype = output_type, x = product)",
                "",
            );
        }

        let (input, body) = (tensor("fp16", &[1, ic, 1, seq + oc]), body.0);
        Ok(format!(
            "program(1.3)\n\
             [buildInfo = dict<string, string>({BUILD_INFO})]\n\
             {{\n    func main<ios18>({input} x) {{\n{body}    }} -> ({OUTPUT});\n}}\n"
        ))
    }
}

fn tensor(element: &str, shape: &[u64]) -> String {
    format!("tensor<{element}, {shape:?}>")
}

/// The statements of a function.
#[derive(Default)]
struct Body(String);

impl Body {
    fn statement(&mut self, ty: &str, name: &str, operation: &str, attributes: &str) {
        self.0 +=
            &format!("        {ty} {name} = {operation}[name = string(\"{name}\"){attributes}];\n");
    }

    fn constant(&mut self, ty: &str, name: &str, value: &str) {
        self.statement(ty, name, "const()", &format!(", val = {ty}({value})"));
    }

    fn vector(&mut self, name: &str, values: [u64; 4]) {
        self.constant(&tensor("int32", &[4]), name, &format!("{values:?}"));
    }

    fn fp16_result(&mut self, name: &str, shape: [u64; 4], operation: &str) {
        self.statement(&tensor("fp16", &shape), name, operation, "");
    }

    /// The columns of the input from `first` on.
    fn slice(&mut self, name: &str, first: u64, shape: [u64; 4]) {
        self.vector(&format!("{name}_begin"), [0, 0, 0, first]);
        self.vector(&format!("{name}_size"), shape);
        self.fp16_result(
            name,
            shape,
            &format!("slice_by_size(begin = {name}_begin, size = {name}_size, x = x)"),
        );
    }

    fn reshape(&mut self, name: &str, from: &str, shape: [u64; 4]) {
        self.vector(&format!("{name}_shape"), shape);
        self.fp16_result(
            name,
            shape,
            &format!("reshape(shape = {name}_shape, x = {from})"),
        );
    }
}
