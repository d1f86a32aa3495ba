//! The kinds of finding, and what each rests on.

use serde::Serialize;

/// What sort of knowledge a finding comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// The program is no valid MIL.
    Invalid,
    /// It is valid, but the Neural Engine refuses it, or a part of it runs elsewhere.
    Placement,
    /// A value does not fit `fp16`, or may not.
    Range,
}

impl Class {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::Placement => "placement",
            Self::Range => "range",
        }
    }
}

/// How sure a rule is, from most to least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    /// Apple's compiler is on record as refusing such a program.
    Recorded,
    /// Apple says so.
    Documented,
    /// Someone has published a measurement.
    Measured,
    /// Someone has reported it as a bug.
    Reported,
    /// It follows from arithmetic, or from a similar case.
    Inferred,
}

impl Certainty {
    /// The words that come before the source in a sentence.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Recorded => "Apple's verdict is recorded in",
            Self::Documented => "documented by Apple in",
            Self::Measured => "measured by others, in",
            Self::Reported => "reported in",
            Self::Inferred => "inferred from",
        }
    }
}

/// What a rule rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Evidence {
    /// How sure it is.
    pub certainty: Certainty,
    /// A repository on GitHub and the place in it, or the reasoning.
    pub source: &'static str,
}

const VERDICTS: &str = "joshuaswarren/mil-hwx-compiler, research/oracles";
const APPLE_RULES: &str = "apple/coreai-models, neural_engine_rules.md";
const GUIDE_OPERATIONS: &str = "sbryngelson/ane-guide, chapter 4 and appendix A";
const GUIDE_LIMITS: &str = "sbryngelson/ane-guide, chapters 4 and 17";
const GUIDE_PITFALLS: &str = "sbryngelson/ane-guide, chapter 19";
const FP16_LIMIT: &str = "the greatest fp16 value, 65504";

macro_rules! codes {
    ($($variant:ident $name:literal $class:ident $(($certainty:ident $source:expr))? $summary:literal, $help:literal;)*) => {
        /// The stable name of a kind of finding.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        pub enum Code {
            $(#[doc = $summary] #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// As in JSON.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it means, in a line.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            /// Its class.
            pub fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class,)* }
            }

            /// What the rule rests on. `None` for the class `invalid`, which coremltools defines.
            pub fn evidence(self) -> Option<Evidence> {
                match self {
                    $(Self::$variant => None $(.or(Some(Evidence { certainty: Certainty::$certainty, source: $source })))?,)*
                }
            }

            /// The way out, where a finding has no better one.
            fn help(self) -> &'static str {
                match self { $(Self::$variant => $help,)* }
            }
        }
    };
}

codes! {
    Syntax "syntax" Invalid "The text or the protobuf cannot be parsed",
        "a statement reads `TYPE NAME = OPERATION(PARAMETER = VALUE)[ATTRIBUTE = VALUE];`";
    UndefinedName "undefined-name" Invalid "A name is used where it has no definition",
        "define it before this line, or make it an input of the function";
    RedefinedName "redefined-name" Invalid "A name is defined twice",
        "give it another name: MIL assigns each name once";
    UnknownOpset "unknown-opset" Invalid "The operation set does not exist",
        "declare the function `<ios15>`, `<ios16>`, `<ios17>` or `<ios18>`; an operation needs no set of its own";
    UnknownOperation "unknown-operation" Invalid "The operation does not exist",
        "coremltools lists the operations, under MIL Ops";
    NotInOpset "not-in-opset" Invalid "The operation or parameter needs a later operation set",
        "raise the operation set";
    UnknownParameter "unknown-parameter" Invalid "The operation has no such parameter", "leave it out";
    RepeatedParameter "repeated-parameter" Invalid "A parameter is given twice", "give it once";
    MissingParameter "missing-parameter" Invalid "A parameter that is needed is left out", "add it";
    BadType "bad-type" Invalid "A type does not exist", "the usual element types are fp16, fp32, int32 and bool";
    WrongArgumentType "wrong-argument-type" Invalid "An argument's type is outside the operation's domain",
        "convert it with `cast`";
    NotConstant "not-constant" Invalid "An argument must be constant and is not",
        "give it a literal, or the result of a `const`";
    MalformedLiteral "malformed-literal" Invalid "A literal is not written as its type needs",
        "write it as in `fp16(0.5)` or `tensor<int32, [2]>([1, 1])`";
    BadArgument "bad-argument" Invalid "An argument's value or shape does not suit the operation",
        "change the argument to fit";
    WrongResultType "wrong-result-type" Invalid "A declared type or shape differs from the inferred one",
        "declare the results that the operation gives";
    BadBlob "bad-blob" Invalid "A reference does not fit its weight file",
        "`offset` names a 64-byte record: u32 0xDEADBEEF, u32 type (1 for fp16), u64 size, u64 offset of the data. Apple's compiler may take a bad record, and then reads wrong weights";

    Int32Port "int32-port" Placement (Recorded VERDICTS) "An input or output is int32",
        "pass fp16, which holds the integers up to 2048 exactly, and convert outside the program";
    MatmulSize "matmul-size" Placement (Recorded VERDICTS) "A matmul has a size that is refused on h13 and h14",
        "split the rows: 32 at a time are on record as compiling";
    OmittedDefault "omitted-default" Placement (Inferred "the refusals of `log` without `epsilon` and `conv` without `pad`")
        "A parameter is left out that coremltools always writes", "write it out, as Apple's parser may have no default for it; coremltools gives each default, under MIL Ops";
    Fp32Arithmetic "fp32-arithmetic" Placement (Documented APPLE_RULES) "An operation computes in fp32",
        "compute in fp16; coremltools does with `compute_precision=ct.precision.FLOAT16`";
    Int32Arithmetic "int32-arithmetic" Placement (Measured GUIDE_OPERATIONS) "An operation works on int32",
        "keep it at the start or the end of the program, or do it outside";
    RankLimit "rank-limit" Placement (Documented APPLE_RULES) "A tensor has more than 5 axes",
        "merge neighbouring axes";
    SizeLimit "size-limit" Placement (Measured GUIDE_LIMITS) "A tensor, kernel or reduction exceeds the chip's limits",
        "split the operation";
    NoAnePath "no-ane-path" Placement (Measured GUIDE_OPERATIONS) "No Neural Engine has the operation",
        "rewrite it with other operations, or keep it at the start or the end of the program";
    NeedsLaterChip "needs-later-chip" Placement (Measured GUIDE_OPERATIONS) "Only later chips have the operation",
        "compute it outside the program, or choose a later target";
    TopkOnCpu "topk-on-cpu" Placement (Measured "roboflow/rf-detr, pull request 1495") "`topk` runs on the CPU",
        "make it the last operation, or do it outside the program";
    DynamicWeightBatch "dynamic-weight-batch" Placement (Measured GUIDE_PITFALLS)
        "A convolution has a run-time weight and a batch above 1", "convolve one batch at a time, or use `matmul`";
    FlexibleShape "flexible-shape" Placement (Measured GUIDE_PITFALLS) "An input has an extent that is not fixed",
        "fix the shape for a direct compile; under Core ML, enumerate the shapes, as a range is on the ANE only at its default";
    StateWidth "state-width" Placement (Reported "apple/coremltools, issue 2631") "A state's width is no multiple of 32",
        "pad the last axis to a multiple of 32";

    WeightOverflow "weight-overflow" Range (Inferred FP16_LIMIT) "A constant is infinite, NaN or too large for fp16",
        "clamp the values, or scale them down and fold the factor into a neighbouring operation";
    InfiniteMask "infinite-mask" Range (Documented "apple/coreai-models, common_issues.md") "A mask of -inf reaches a softmax",
        "mask with a finite value, such as -40000";
    LogOfSoftmax "log-of-softmax" Range (Reported "apple/coremltools, issue 2728") "`log` is taken of a softmax",
        "with s = x - reduce_max(x), compute s - log(reduce_sum(exp(s)))";
    ExpOverflow "exp-overflow" Range (Measured "apple/coremltools, issues 2687, 2690 and 2729")
        "`exp`, `softplus` or `reduce_log_sum_exp` has an unbounded argument", "subtract the maximum first, or clip the argument";
    SquareOverflow "square-overflow" Range (Inferred FP16_LIMIT) "Unbounded values are squared and summed",
        "scale the values down before squaring them, or use `layer_norm`";
    MatmulOverflow "matmul-overflow" Range (Measured "sbryngelson/ane-guide, chapter 3") "A sum of products can reach 32768",
        "scale an operand down before the product, and the result up after it";
}

/// A finding, before it is given its line and its operation.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) code: Code,
    /// An index into the text, or an offset in the protobuf.
    pub(super) at: usize,
    pub(super) message: String,
    pub(super) help: String,
}

impl Fault {
    pub(super) fn new(code: Code, at: usize, message: impl Into<String>) -> Self {
        Self {
            code,
            at,
            message: message.into(),
            help: code.help().into(),
        }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        let help = help.into();
        Self { help, ..self }
    }

    /// Offers the nearest spelling as the way out, if there is one.
    pub(super) fn suggest(self, nearest: Option<&str>) -> Self {
        match nearest {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }
}
