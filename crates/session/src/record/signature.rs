//! What a model's functions take, and whether the given inputs fit.
//!
//! This is hard because the source does not tell: importers rewrite a function's arguments, and
//! flags narrow their types. The compiler's phase `abi` has them as the runtime will check them, and
//! comes long before the kernels are built. Inputs that the runtime would take must never be
//! refused, so whatever is not known passes.

use halscope_ir::{Module, Op, TensorType, Type, Value};
use halscope_replay::toolchain::ModelInput;
use halscope_tensor::{DType, ShapedType};

use super::inputs::GivenInput;
use crate::{Error, Result, plural};

/// Refuses a call that the runtime would refuse. `abi` is the compiler's phase of that name, and
/// `declared` has the inputs of an imported model.
pub(super) fn check_call(
    name: &str,
    abi: &Module,
    asked: Option<&str>,
    declared: &[ModelInput],
    given: &[GivenInput],
) -> Result<()> {
    let top_level = abi.ops().next().and_then(|module| module.body(0));
    let functions = Vec::from_iter(top_level.iter().flat_map(|it| it.ops()).filter(is_exported));
    if functions.is_empty() {
        // The source may be of a later phase, whose functions are other operations.
        return Ok(());
    }
    let names = functions.iter().filter_map(|it| it.symbol());
    let function = choose_function(name, names.map(String::from).collect(), asked)?;
    let Some(arguments) = arguments_of(&function, &functions) else {
        return Ok(());
    };
    let Some(fault) = first_fault(&arguments, declared, given) else {
        return Ok(());
    };
    let described = arguments.iter().enumerate().map(|(position, argument)| {
        let label = declared.get(position).map(|it| format!("{}: ", it.name));
        label.unwrap_or_default() + &argument.text()
    });
    Err(Error::WrongInputs {
        name: name.to_owned(),
        fault,
        signature: format!("{function}({})", Vec::from_iter(described).join(", ")),
        examples: arguments.iter().map(Argument::example).collect(),
    })
}

/// The function that was asked for, or the only one, or `main`. The runtime's own choice would not
/// do, since an imported model has a second, asynchronous form of each function.
pub(super) fn choose_function(
    name: &str,
    mut found: Vec<String>,
    asked: Option<&str>,
) -> Result<String> {
    let wanted = asked.unwrap_or("main");
    if found.iter().any(|function| function == wanted) {
        return Ok(wanted.to_owned());
    }
    found.retain(|function| !function.starts_with("__") && !function.ends_with("$async"));
    match (asked, &found[..]) {
        (None, [only]) => Ok(only.clone()),
        _ => Err(Error::NoSuchFunction {
            name: name.to_owned(),
            asked: asked.map(str::to_owned),
            found,
        }),
    }
}

fn is_exported(op: &Op<'_>) -> bool {
    let visibility = op.attribute("sym_visibility").and_then(|it| it.as_str());
    matches!(op.name(), "util.func" | "func.func") && visibility.is_none_or(|it| it == "public")
}

/// What a function takes in one place.
enum Argument<'m> {
    Tensor(&'m TensorType),
    /// A number, by the name of its type.
    Scalar(String),
    /// A tensor that the function never reads.
    Unused,
    /// A bare buffer, or a tensor whose type the source no longer shows.
    Unknown,
}

/// None if the function takes fences, which the runtime may supply by itself.
fn arguments_of<'m>(function: &str, functions: &[Op<'m>]) -> Option<Vec<Argument<'m>>> {
    let entry_block = |name: &str| {
        let found = functions.iter().find(|it| it.symbol() == Some(name))?;
        found.regions().next()?.next()
    };
    // A function from PyTorch or ONNX only hands its arguments to its asynchronous form.
    let asynchronous = entry_block(&format!("{function}$async"));
    let argument = |value: Value<'m>| {
        if matches!(value.ty(), Type::Dialect(it) if it.name.ends_with("hal.fence")) {
            return None;
        }
        let handed_on = asynchronous.and_then(|block| block.argument(value.position()));
        let tensor = imported_type(value).or_else(|| imported_type(handed_on?));
        let is_unused = handed_on.unwrap_or(value).uses().next().is_none();
        Some(match (tensor, value.ty().scalar_name()) {
            (Some(tensor), _) => Argument::Tensor(tensor),
            (None, Some(name)) => Argument::Scalar(name),
            (None, None) if is_unused => Argument::Unused,
            (None, None) => Argument::Unknown,
        })
    };
    entry_block(function)?.arguments().map(argument).collect()
}

/// The type that the runtime requires of a buffer view.
fn imported_type(value: Value<'_>) -> Option<&TensorType> {
    let is_view = matches!(value.ty(), Type::Dialect(it) if it.name.ends_with("hal.buffer_view"));
    let mut users = value.uses().map(|(op, _)| op);
    let import = users.find(|op| is_view && op.name() == "hal.tensor.import")?;
    import.attribute("target_encoding")?.as_type()?.as_tensor()
}

fn first_fault(
    arguments: &[Argument<'_>],
    declared: &[ModelInput],
    given: &[GivenInput],
) -> Option<String> {
    if given.contains(&GivenInput::Several) {
        return None;
    }
    if given.len() != arguments.len() {
        let needed = plural(arguments.len(), "input");
        return Some(format!("it takes {needed}, and got {}", given.len()));
    }
    let mut pairs = arguments.iter().zip(given).enumerate();
    pairs.find_map(|(position, (argument, given))| {
        let found = match (argument, given) {
            (Argument::Tensor(wanted), GivenInput::Tensor(ty)) if fits(ty, wanted) => return None,
            (Argument::Tensor(_), GivenInput::Tensor(ty)) => ty.to_string(),
            (Argument::Tensor(_), GivenInput::Number) => "a bare number".to_owned(),
            (Argument::Scalar(_), GivenInput::Tensor(ty)) => format!("a tensor, {ty}"),
            _ => return None,
        };
        let label = declared.get(position).map(|it| format!(" ({})", it.name));
        let (label, wanted) = (label.unwrap_or_default(), argument.text());
        Some(format!(
            "input {position}{label} is {found}, but must be {wanted}"
        ))
    })
}

fn fits(given: &ShapedType, wanted: &TensorType) -> bool {
    let mut extents = given.shape().iter().zip(&wanted.shape);
    let has_shape = given.shape().len() == wanted.shape.len()
        && extents.all(|(&given, wanted)| wanted.is_none_or(|wanted| wanted == given));
    // The runtime tells integers apart only by their size, and has its own rules for packed types.
    let has_dtype = match (given.dtype(), wanted.element.dtype()) {
        (given, Some(wanted)) if !wanted.is_packed() => match wanted.is_float() {
            true => given == wanted || wanted.bits() == 8 && given.bits() == 8,
            false => !given.is_float() && given.bits() == wanted.bits(),
        },
        _ => true,
    };
    has_shape && has_dtype
}

impl Argument<'_> {
    fn text(&self) -> String {
        match self {
            Self::Tensor(tensor) => {
                let element = tensor.element.scalar_name().unwrap_or_default();
                extents_text(tensor, "?") + &element
            }
            Self::Scalar(name) => format!("a number of type {name}"),
            Self::Unused => "any tensor".to_owned(),
            Self::Unknown => "a tensor of unknown type".to_owned(),
        }
    }

    /// An input that the runtime takes for it. Where there can be, its elements are ones.
    fn example(&self) -> String {
        match self {
            Self::Tensor(tensor) => {
                let extents = extents_text(tensor, "1");
                match tensor.element.dtype() {
                    // The runtime reads the elements of `i1` only as hexadecimal.
                    Some(DType::I1) => format!("{extents}i8=1"),
                    Some(dtype) if dtype.is_packed() => format!("{extents}{dtype}"),
                    Some(dtype) if !dtype.is_complex() => format!("{extents}{dtype}=1"),
                    _ => "@FILE.npy".to_owned(),
                }
            }
            Self::Scalar(_) => "1".to_owned(),
            Self::Unused => "f32=1".to_owned(),
            Self::Unknown => "@FILE.npy".to_owned(),
        }
    }
}

/// `2x?x`, with `dynamic` for each extent that is not fixed.
fn extents_text(tensor: &TensorType, dynamic: &str) -> String {
    let text = |extent: &Option<u64>| extent.map_or(format!("{dynamic}x"), |it| format!("{it}x"));
    tensor.shape.iter().map(text).collect()
}
