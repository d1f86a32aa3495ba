//! Literals: whether they are written as their types need, and what they hold.

use std::collections::HashMap;
use std::rc::Rc;

use halscope_artifact::apple::mil::{BlobReference, Form, Value};
use halscope_artifact::apple::store::{Store, Unresolved};
use halscope_tensor::{DType, ShapedType, Stats};

use super::call::{Contents, Operand, ValueRange};
use super::spelling::short;
use super::tensor::{self, Extent, Kind, Tensor, volume};
use super::{Code, Fault};

/// The most elements of a constant that are kept for the rules: enough for the sizes of a split.
const MAX_NUMBERS: u64 = 1024;

/// The weight files of a program.
pub(super) struct Weights<'a> {
    store: Store<'a>,
    references: &'a [BlobReference],
    /// Whether a missing file is only listed in `absent`, and is no fault.
    may_lack_files: bool,
    /// By file and offset, since the functions of a program often share their blobs.
    known: HashMap<(String, u64), Rc<Contents<'a>>>,
    /// A sentence for each file that is not there, if that is no fault.
    pub(super) absent: Vec<String>,
}

impl<'a> Weights<'a> {
    pub(super) fn new(
        store: Store<'a>,
        references: &'a [BlobReference],
        may_lack_files: bool,
    ) -> Self {
        Self {
            store,
            references,
            may_lack_files,
            known: HashMap::new(),
            absent: Vec::new(),
        }
    }

    fn contents(&mut self, index: usize, at: usize) -> Result<Rc<Contents<'a>>, Fault> {
        let reference = &self.references[index];
        let fault = |message| Fault::new(Code::BadBlob, at, message);
        let stored = match self.store.follow(reference) {
            Ok(stored) => stored,
            Err(Unresolved::AlreadyReported) => return Ok(Rc::default()),
            Err(Unresolved::Absent(_)) if self.may_lack_files => {
                let path = reference.relative_path().unwrap_or_default();
                self.absent.push(format!(
                    "the weights in {path}, which is not beside the program"
                ));
                return Ok(Rc::default());
            }
            Err(Unresolved::Absent(why) | Unresolved::File(why)) => {
                return Err(fault(why).help(
                    "`@model_path/` stands for the program's folder: put the weight file under it",
                ));
            }
            Err(Unresolved::Record(why)) => return Err(fault(why)),
        };
        if let Some(mismatch) = stored.mismatch {
            return Err(
                fault(mismatch).help("declare the type that the blob has, or write the blob anew")
            );
        }
        let known = self.known.entry((stored.member.clone(), reference.offset));
        Ok(known
            .or_insert_with(|| Rc::new(contents_of(&stored.ty, stored.bytes())))
            .clone())
    }
}

/// The constant that `value` stands for.
pub(super) fn read<'a>(value: &'a Value, weights: &mut Weights<'a>) -> Result<Operand<'a>, Fault> {
    let Form::Typed(ty, inner) = &value.form else {
        return Err(untyped(value));
    };
    let mut operand = Operand::new(tensor::resolve(ty, value.at)?, value.at);
    operand.is_constant = true;
    if operand.kind != Kind::Tensor {
        return Ok(operand);
    }
    let tensor = &operand.tensor;
    let [inner] = &inner[..] else {
        let message = format!(
            "a literal has one value in its parentheses, not {}",
            inner.len()
        );
        return Err(malformed(value.at, message));
    };
    operand.contents = match &inner.form {
        Form::Blob(index) => weights.contents(*index, inner.at)?,
        Form::Packed(dtype, bytes) => Rc::new(packed(tensor, *dtype, bytes, value.at)?),
        _ => Rc::new(written(tensor, inner)?),
    };
    Ok(operand)
}

fn malformed(at: usize, message: String) -> Fault {
    Fault::new(Code::MalformedLiteral, at, message)
}

fn untyped(value: &Value) -> Fault {
    let fault = malformed(value.at, "a literal needs its type around it".into());
    let typed = match &value.form {
        Form::Word(word) if matches!(word.as_str(), "true" | "false") => format!("bool({word})"),
        Form::Word(word) => format!("string(\"{}\")", short(word)),
        Form::Integer(number) => format!("int32({number})` or `fp16({number})"),
        Form::Float(number) => format!("fp16({number:?})"),
        Form::String(text) => format!("string({:?})", short(text)),
        Form::List(items) => format!("tensor<int32, [{}]>([…])", items.len()),
        _ => return fault,
    };
    fault.help(format!("write `{typed}`"))
}

fn wrong_count(tensor: &Tensor<'_>, count: usize, wanted: i128, at: usize) -> Fault {
    malformed(
        at,
        format!("{tensor} needs {wanted} elements here, not {count}"),
    )
    .help("give every element, or change the shape")
}

fn packed<'a>(
    tensor: &Tensor<'_>,
    dtype: DType,
    bytes: &[u8],
    at: usize,
) -> Result<Contents<'a>, Fault> {
    let stored = ShapedType::flat(dtype, bytes);
    let Some(wanted) = volume(&tensor.shape) else {
        return Ok(contents_of(&stored, bytes));
    };
    let ty = u64::try_from(wanted)
        .ok()
        .and_then(|count| ShapedType::new([count], dtype));
    match ty.filter(|ty| ty.byte_len() == bytes.len() as u64) {
        Some(ty) => Ok(contents_of(&ty, bytes)),
        None => Err(wrong_count(tensor, stored.count() as usize, wanted, at)),
    }
}

fn written<'a>(tensor: &Tensor<'_>, value: &'a Value) -> Result<Contents<'a>, Fault> {
    let mut elements = Vec::new();
    flatten(tensor, &tensor.shape, value, &mut elements)?;
    if tensor.element == "string" {
        let mut string = None;
        for element in elements {
            match &element.form {
                Form::String(text) => string = Some(text.as_str()),
                _ => return Err(wrong_element(tensor, element)),
            }
        }
        return Ok(Contents {
            string,
            ..Contents::default()
        });
    }
    let numbers = (elements.into_iter())
        .map(|it| number(tensor, &it.form).ok_or_else(|| wrong_element(tensor, it)))
        .collect::<Result<Vec<_>, _>>()?;
    if tensor.is_float() {
        let bytes = Vec::from_iter(numbers.into_iter().flat_map(f64::to_le_bytes));
        return Ok(contents_of(&ShapedType::flat(DType::F64, &bytes), &bytes));
    }
    // Most literals are axes and flags, which need no statistics.
    Ok(Contents {
        numbers: Some(numbers).filter(|it| it.len() as u64 <= MAX_NUMBERS),
        ..Contents::default()
    })
}

/// Collects the elements of a part of `tensor` that has `shape`. Its lists may nest as the axes do,
/// or be flat.
fn flatten<'a>(
    tensor: &Tensor<'_>,
    shape: &[Extent],
    value: &'a Value,
    elements: &mut Vec<&'a Value>,
) -> Result<(), Fault> {
    let items = match &value.form {
        Form::List(items) => items,
        _ => std::slice::from_ref(value),
    };
    let is_nested = shape.len() > 1 && items.iter().any(|it| matches!(it.form, Form::List(_)));
    let wanted = if is_nested { shape[0] } else { volume(shape) };
    if let Some(wanted) = wanted.filter(|&wanted| wanted != items.len() as i128) {
        return Err(wrong_count(tensor, items.len(), wanted, value.at));
    }
    if is_nested {
        return (items.iter()).try_for_each(|item| flatten(tensor, &shape[1..], item, elements));
    }
    elements.extend(items);
    Ok(())
}

/// The value of an element of `tensor`, if it can be written in this form.
fn number(tensor: &Tensor<'_>, form: &Form) -> Option<f64> {
    match (form, tensor.element) {
        (Form::Word(word), "bool") => word.parse().ok().map(|it: bool| f64::from(it)),
        (Form::Word(word), _) if tensor.is_float() => word.parse().ok(),
        (Form::Float(number), _) if tensor.is_float() => Some(*number),
        (Form::Integer(number), _) if tensor.is_float() => Some(*number as f64),
        (Form::Integer(number), element) => {
            let (least, greatest) = integer_range(element)?;
            (least..=greatest)
                .contains(number)
                .then_some(*number as f64)
        }
        _ => None,
    }
}

fn integer_range(element: &str) -> Option<(i128, i128)> {
    let (sign, bits) = element.split_once("int")?;
    let count = 1_i128 << bits.parse::<u8>().ok()?;
    Some(if sign.is_empty() {
        (-count / 2, count / 2 - 1)
    } else {
        (0, count - 1)
    })
}

fn wrong_element(tensor: &Tensor<'_>, value: &Value) -> Fault {
    let element = tensor.element;
    if matches!(value.form, Form::Typed(..)) {
        return malformed(
            value.at,
            "an element of a literal has a type of its own".into(),
        )
        .help("write the elements bare, as in `tensor<fp16, [2]>([1.0, 2.0])`");
    }
    let wanted = match (element, integer_range(element)) {
        ("bool", _) => "`true` or `false`".into(),
        ("string", _) => "text in double quotes".into(),
        (_, Some((least, greatest))) => format!("an integer from {least} to {greatest}"),
        _ => "a number".into(),
    };
    malformed(value.at, format!("this is no {element} value")).help(format!("write {wanted}"))
}

fn contents_of<'a>(ty: &ShapedType, bytes: &[u8]) -> Contents<'a> {
    let values = || ty.dtype().values(bytes).take(ty.count() as usize);
    let range = || {
        let stats = Stats::of_tensor(ty, bytes);
        let has = |infinity: f64| {
            (stats.inf > 0 && values().any(|it| it == infinity)).then_some(infinity)
        };
        let (below, above) = (has(f64::NEG_INFINITY), has(f64::INFINITY));
        ValueRange {
            min: below.or(stats.min()).or(above).unwrap_or_default(),
            max: above.or(stats.max()).or(below).unwrap_or_default(),
            mean: stats.mean().unwrap_or_default(),
            has_nan: stats.nan > 0,
        }
    };
    Contents {
        numbers: (ty.count() <= MAX_NUMBERS).then(|| values().collect()),
        string: None,
        range: ty.dtype().is_float().then(range),
    }
}
