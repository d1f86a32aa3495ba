//! Reads the capsule in which a library lends a tensor under DLPack.
//!
//! The capsule is only looked into, never consumed, so it returns the tensor when it is dropped.

#![allow(unsafe_code, reason = "DLPack is a C interface")]

use std::ffi::c_void;
use std::slice;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// `DLTensor`, with which an unversioned capsule starts.
#[repr(C)]
struct Tensor {
    data: *const c_void,
    device: [i32; 2],
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null means row-major.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    major: u32,
    minor: u32,
    manager: *const c_void,
    deleter: *const c_void,
    flags: u64,
    tensor: Tensor,
}

/// The address and size of a tensor's bytes, which must be in row-major order.
#[pyfunction]
pub(crate) fn dlpack_span(capsule: &Bound<'_, PyCapsule>) -> PyResult<(usize, usize)> {
    let tensor = match capsule.pointer_checked(Some(c"dltensor_versioned")) {
        Ok(pointer) => {
            // SAFETY: every version starts with its number.
            let major = unsafe { pointer.cast::<u32>().read() };
            if major != 1 {
                let reason = format!("it is lent under DLPack {major}, and halscope reads 1");
                return Err(PyValueError::new_err(reason));
            }
            // SAFETY: the name and the version give the type, and the capsule keeps it alive.
            unsafe { &pointer.cast::<Versioned>().as_ref().tensor }
        }
        // SAFETY: the name gives the type, and the capsule keeps it alive.
        Err(_) => unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast().as_ref() },
    };
    let per_axis = |numbers: *const i64| {
        let rank = usize::try_from(tensor.rank).ok()?;
        // SAFETY: the shape and the strides are each null or have a number for every axis.
        (!numbers.is_null()).then(|| unsafe { slice::from_raw_parts(numbers, rank) })
    };
    let shape = per_axis(tensor.shape).unwrap_or_default();
    let bits = usize::from(tensor.bits) * usize::from(tensor.lanes);
    let size = size_in_bytes(shape, per_axis(tensor.strides), bits);
    let address = tensor.data.expose_provenance() + tensor.byte_offset as usize;
    Ok((address, size.map_err(PyValueError::new_err)?))
}

fn size_in_bytes(shape: &[i64], strides: Option<&[i64]>, bits: usize) -> Result<usize, String> {
    if shape.contains(&0) {
        return Ok(0);
    }
    // Libraries disagree on whether such elements are packed.
    if !bits.is_multiple_of(8) {
        return Err(format!("its elements have {bits} bits; view it as bytes"));
    }
    let mut elements = 1;
    for (axis, &extent) in shape.iter().enumerate().rev() {
        if extent != 1 && strides.is_some_and(|strides| strides[axis] != elements) {
            let reason = "it is not contiguous in row-major order; \
                          pass a copy that is, such as ascontiguousarray() makes";
            return Err(reason.to_owned());
        }
        elements *= extent;
    }
    Ok(elements as usize * (bits / 8))
}
