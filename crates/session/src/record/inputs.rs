//! The inputs of a call, as far as their types can be told without the runtime.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::Path;

use halscope_replay::toolchain::{ModelInput, Spelling, Toolchain};
use halscope_tensor::{ShapedType, arrays, npy};

use crate::{Error, Input, Result};

/// What one `--input` gives to the function.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum GivenInput {
    Tensor(ShapedType),
    Number,
    /// One value, which only the runtime can judge.
    Unknown,
    /// Any number of values.
    Several,
}

impl GivenInput {
    pub(super) fn of(input: &OsStr) -> Result<Self> {
        Ok(match Spelling::of(input) {
            Spelling::UnmarkedFile(path) => return Err(Error::UnmarkedInputFile(path.into())),
            Spelling::FirstArray(path) if path.extension().is_none_or(|it| it != "npy") => {
                return Err(Error::InputNotNpy(path.into()));
            }
            Spelling::FirstArray(path) => first_type(path).map_or(Self::Unknown, Self::Tensor),
            Spelling::Tensor(ty) => Self::Tensor(ty),
            Spelling::Number => Self::Number,
            Spelling::AllArrays(_) => Self::Several,
            Spelling::NextArray(_) | Spelling::Other => Self::Unknown,
        })
    }
}

/// A pipe is not opened, since that would take its bytes from the runtime.
fn map_regular_file(path: &Path) -> Option<Input> {
    path.is_file().then(|| Input::open(path).ok())?
}

fn first_type(path: &Path) -> Option<ShapedType> {
    let file = map_regular_file(path)?;
    let first = arrays::list(&file).ok()?.into_iter().next()?;
    first.ty().ok().filter(|_| !first.is_untyped())
}

/// The input, or a scratch copy of an array that is column-major or big-endian, which the runtime
/// refuses. `numpy.save` writes the former for any transposed array.
pub(super) fn in_runtime_order(
    input: &OsStr,
    position: usize,
    toolchain: &Toolchain,
) -> Result<OsString> {
    if let Spelling::FirstArray(path) = Spelling::of(input)
        && let Some(file) = map_regular_file(path)
        && let Ok([array]) = arrays::list(&file).as_deref()
        && array.in_place().is_none()
        && !array.is_untyped()
        && let (Ok(ty), Ok(data)) = (array.ty(), array.data())
    {
        let copy = toolchain.scratch(format!("input-{position}.npy"));
        npy::write(&mut File::create(&copy)?, &ty, &data)?;
        return Ok(OsString::from_iter(["@".as_ref(), copy.as_os_str()]));
    }
    Ok(input.to_owned())
}

/// Says so if axes that the model gives one name have two extents. The runtime does not check that,
/// and its kernels then read past the smaller input. It is no error, as exporters reuse names.
pub(super) fn unequal_axes(declared: &[ModelInput], given: &[GivenInput]) -> Option<String> {
    let mut first_uses = HashMap::new();
    for (input, given) in declared.iter().zip(given) {
        let ty = match given {
            GivenInput::Tensor(ty) => ty,
            GivenInput::Several => break,
            GivenInput::Number | GivenInput::Unknown => continue,
        };
        for (axis, &extent) in input.axes.iter().zip(ty.shape()) {
            let Some(axis) = axis else { continue };
            let (first, expected) = *first_uses.entry(axis).or_insert((&input.name, extent));
            if extent != expected {
                return Some(format!(
                    "the axis `{axis}` is {expected} in the input `{first}` but {extent} in `{}`; \
                     IREE does not check that, and its kernels may read past the smaller one",
                    input.name
                ));
            }
        }
    }
    None
}
