//! The parameters of every operation, and whether a call fits them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use halscope_artifact::apple::mil::Operation;

use super::call::{Argument, Call};
use super::spelling::{alternatives, nearest, short};
use super::tensor::Kind;
use super::{Code, Fault};

/// Each operation's signatures, oldest first.
static SIGNATURES: LazyLock<BTreeMap<&str, Vec<Signature>>> = LazyLock::new(|| {
    let mut table = BTreeMap::<_, Vec<_>>::new();
    let rows = include_str!("signatures.tsv").lines();
    for row in rows.filter(|row| !row.starts_with('#')) {
        let (name, signature) = Signature::parse(row).expect("the table is generated");
        table.entry(name).or_default().push(signature);
    }
    table
});

/// The parameters for which Apple's parser has no default, with the value that coremltools fills in.
/// The refusal of `log` is on record, and `rsqrt` and `inverse` are defined in the same way. The
/// errors for `conv` and `gather` are quoted in many bug reports.
const NEEDED_BY_APPLE: [(&str, &str, &str); 5] = [
    ("log", "epsilon", "fp32(1e-45)"),
    ("rsqrt", "epsilon", "fp32(1e-12)"),
    ("inverse", "epsilon", "fp32(1e-4)"),
    ("conv", "pad", "tensor<int32, [4]>([0, 0, 0, 0])"),
    ("gather", "validate_indices", "bool(false)"),
];

/// What other frameworks call an operation, where that is too far off to be a misspelling.
const SYNONYMS: [(&str, &str); 12] = [
    ("div", "real_div"),
    ("divide", "real_div"),
    ("max", "maximum"),
    ("min", "minimum"),
    ("mean", "reduce_mean"),
    ("sum", "reduce_sum"),
    ("argmax", "reduce_argmax"),
    ("where", "select"),
    ("clamp", "clip"),
    ("swish", "silu"),
    ("permute", "transpose"),
    ("slice", "slice_by_index"),
];

pub(super) struct Signature {
    /// The version of iOS that brought it.
    since: u8,
    /// `None` for an operation that coremltools does not define.
    parameters: Option<Vec<Parameter>>,
}

struct Parameter {
    name: &'static str,
    is_constant: bool,
    is_optional: bool,
    /// Whether coremltools writes a value when it is given none.
    is_filled_in: bool,
    domain: Domain,
}

enum Domain {
    Tensor {
        /// Parameters with the same variable must have the same element type.
        variable: Option<&'static str>,
        elements: Vec<&'static str>,
    },
    Tuple,
    Only(Kind),
    Any,
}

/// The version of iOS that an operation set stands for.
pub(super) fn opset_version(name: &str, at: usize) -> Result<u8, Fault> {
    match name {
        "ios15" | "CoreML5" => Ok(15),
        "ios16" | "CoreML6" => Ok(16),
        "ios17" | "CoreML7" => Ok(17),
        // coremltools defines no operation anew after iOS 18.
        "ios18" | "CoreML8" | "ios19" | "ios26" | "CoreML9" => Ok(18),
        _ => {
            let message = format!("there is no operation set `{}`", short(name));
            Err(Fault::new(Code::UnknownOpset, at, message))
        }
    }
}

/// The signature that `operation` has in `opset`. Looking for a near spelling is slow, so it is
/// done only if `may_suggest`.
pub(super) fn find(
    operation: &Operation,
    opset: u8,
    may_suggest: bool,
) -> Result<&'static Signature, Fault> {
    let Operation { kind, at, .. } = operation;
    let Some(versions) = SIGNATURES.get(kind.as_str()) else {
        let synonym = SYNONYMS
            .iter()
            .find(|(other, _)| other == kind)
            .map(|it| it.1);
        let near = || may_suggest.then(|| nearest(kind, SIGNATURES.keys().copied()))?;
        let message = format!("there is no operation `{}`", short(kind));
        return Err(Fault::new(Code::UnknownOperation, *at, message).suggest(synonym.or_else(near)));
    };
    versions
        .iter()
        .rfind(|it| it.since <= opset)
        .ok_or_else(|| {
            Fault::new(Code::NotInOpset, *at, format!("ios{opset} has no `{kind}`"))
                .help(raise_to(versions[0].since))
        })
}

fn raise_to(opset: u8) -> String {
    format!("it came with iOS {opset}: declare the function `<ios{opset}>`")
}

impl Signature {
    fn parse(row: &'static str) -> Option<(&'static str, Self)> {
        let mut cells = row.split('\t');
        let (name, since) = (cells.next()?, cells.next()?.parse().ok()?);
        let parameters = cells.map(Parameter::parse).collect();
        Some((name, Self { since, parameters }))
    }

    fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().flatten().find(|it| it.name == name)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.parameter(name).is_some()
    }

    /// What is wrong with the arguments of `call`.
    pub(super) fn check(&self, call: &Call<'_>) -> Vec<Fault> {
        let mut faults = Vec::new();
        let Some(parameters) = &self.parameters else {
            return faults;
        };
        let mut given = vec![None::<&Argument<'_>>; parameters.len()];
        let mut has_unknown_parameter = false;
        for argument in &call.arguments {
            match parameters.iter().position(|it| it.name == argument.name) {
                Some(index) if given[index].is_some() => {
                    let message = format!("`{}` is given twice", argument.name);
                    faults.push(Fault::new(
                        Code::RepeatedParameter,
                        argument.name_at,
                        message,
                    ));
                }
                Some(index) => given[index] = Some(argument),
                None => {
                    has_unknown_parameter = true;
                    faults.push(unknown_parameter(call, argument, parameters));
                }
            }
        }

        let mut bound = Vec::new();
        let mut omitted = Vec::new();
        for (parameter, argument) in parameters.iter().zip(given) {
            match argument {
                Some(argument) => faults.extend(parameter.check(call, argument, &mut bound).err()),
                // The unknown parameter is most likely this one, misspelt.
                None if has_unknown_parameter => {}
                None => match parameter.missing(call) {
                    Some(fault) => faults.push(fault),
                    None if parameter.is_always_written(call) => omitted.push(parameter.name),
                    None => {}
                },
            }
        }
        if !omitted.is_empty() {
            let message = format!("`{}` leaves out `{}`", call.kind(), omitted.join("`, `"));
            faults.push(Fault::new(Code::OmittedDefault, call.operation.at, message));
        }
        faults
    }
}

/// The fault of an argument that is none of `parameters`.
fn unknown_parameter(call: &Call<'_>, argument: &Argument<'_>, parameters: &[Parameter]) -> Fault {
    let (kind, name) = (call.kind(), short(argument.name));
    let mut versions = SIGNATURES[kind].iter();
    if let Some(later) = versions.find(|it| it.since > call.opset && it.has(name)) {
        let message = format!("in ios{}, `{kind}` has no parameter `{name}`", call.opset);
        return Fault::new(Code::NotInOpset, argument.name_at, message).help(raise_to(later.since));
    }
    let names = Vec::from_iter(parameters.iter().map(|it| it.name));
    Fault::new(
        Code::UnknownParameter,
        argument.name_at,
        format!("`{kind}` has no parameter `{name}`"),
    )
    .help(format!("its parameters are `{}`", names.join("`, `")))
    .suggest(nearest(name, names.into_iter()))
}

impl Parameter {
    fn parse(cell: &'static str) -> Option<Self> {
        let (name, rest) = cell.split_once(':')?;
        let (flags, domain) = rest.split_once(':')?;
        let domain = match domain {
            "tuple" => Domain::Tuple,
            "list" => Domain::Only(Kind::List),
            "state" => Domain::Only(Kind::State),
            "any" => Domain::Any,
            _ => {
                let (variable, elements) = domain.split_once('=').unzip();
                let elements = elements.unwrap_or(domain).split('|').collect();
                Domain::Tensor { variable, elements }
            }
        };
        Some(Self {
            name,
            is_constant: flags.contains('c'),
            is_optional: flags.contains('o'),
            is_filled_in: flags.contains('d'),
            domain,
        })
    }

    fn is_always_written(&self, call: &Call<'_>) -> bool {
        // coremltools leaves out the type of indices that are not returned.
        self.is_filled_in && (self.name != "output_indices_dtype" || call.results.len() > 1)
    }

    /// The fault of leaving this parameter out, if it is one.
    fn missing(&self, call: &Call<'_>) -> Option<Fault> {
        let (kind, name) = (call.kind(), self.name);
        let needed = NEEDED_BY_APPLE
            .iter()
            .find(|it| (it.0, it.1) == (kind, name));
        let help = match (needed, &self.domain) {
            (Some((.., value)), _) => {
                format!(
                    "coremltools fills it in, but Apple's compiler does not: add `{name} = {value}`"
                )
            }
            _ if self.is_optional => return None,
            (_, Domain::Tensor { elements, .. }) => {
                format!("add `{name} = …`, of {}", alternatives(elements))
            }
            _ => format!("add `{name} = …`"),
        };
        let message = format!("`{kind}` needs the parameter `{name}`");
        Some(Fault::new(Code::MissingParameter, call.operation.at, message).help(help))
    }

    /// `bound` holds each type variable's first parameter and element type.
    fn check<'a>(
        &self,
        call: &Call<'a>,
        argument: &Argument<'a>,
        bound: &mut Vec<(&'static str, &'static str, &'a str)>,
    ) -> Result<(), Fault> {
        let wrong_type =
            |predicate: String| call.fault(Code::WrongArgumentType, self.name, &predicate);
        if argument.operands.len() != 1 && !matches!(self.domain, Domain::Tuple) {
            let count = argument.operands.len();
            return Err(wrong_type(format!("is a tuple of {count}")).help("give it one value"));
        }
        for operand in argument
            .operands
            .iter()
            .filter(|it| it.kind != Kind::Unknown)
        {
            let wanted = match self.domain {
                Domain::Tensor { .. } => Kind::Tensor,
                Domain::Only(kind) => kind,
                Domain::Tuple | Domain::Any => operand.kind,
            };
            if operand.kind != wanted {
                let help = match operand.kind {
                    Kind::State => "read it with `read_state` first".into(),
                    Kind::Buffer => "convert it with `tensor_buffer_to_tensor` first".into(),
                    _ => format!("give it {}", wanted.noun()),
                };
                return Err(wrong_type(format!(
                    "is {}, not {}",
                    operand.kind.noun(),
                    wanted.noun()
                ))
                .help(help));
            }
            if let Domain::Tensor { variable, elements } = &self.domain {
                let element = operand.tensor.element;
                let fix = |wanted: &str| match operand.is_constant {
                    true => format!("write the constant as {wanted}"),
                    false => format!("`cast` it to {wanted}"),
                };
                let first = bound.iter().find(|it| Some(it.0) == *variable);
                if let Some(&(_, other, wanted)) = first.filter(|it| it.2 != element) {
                    return Err(
                        wrong_type(format!("is {element}, but `{other}` is {wanted}"))
                            .help(fix(wanted)),
                    );
                }
                if !elements.contains(&element) {
                    let wanted = alternatives(elements);
                    let predicate =
                        format!("is {element}, but in ios{} must be {wanted}", call.opset);
                    return Err(wrong_type(predicate).help(fix(&wanted)));
                }
                bound.extend(variable.map(|variable| (variable, self.name, element)));
            }
            if self.is_constant && !operand.is_constant {
                let fault = call.fault(
                    Code::NotConstant,
                    self.name,
                    "must be constant, but is computed at run time",
                );
                return Err(match call.kind() {
                    "linear" => {
                        fault.help("use `matmul` and `add` for operands that arrive at run time")
                    }
                    _ => fault,
                });
            }
        }
        Ok(())
    }
}
