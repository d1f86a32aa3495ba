//! A tensor's bytes, lent to NumPy.

use halscope_replay::Values;
use halscope_tensor::{DType, ShapedType};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arguments::invalid;

/// The elements of a tensor, in row-major order. NumPy sees them as read-only bytes, and keeps this
/// object, and so the bytes, for as long as any array looks at them.
#[pyclass(frozen, module = "halscope._native")]
pub(crate) struct Elements {
    pub(crate) values: Values,
    pub(crate) ty: ShapedType,
}

#[pymethods]
impl Elements {
    #[getter]
    fn shape(&self) -> &[u64] {
        self.ty.shape()
    }

    /// The buffer protocol is in the stable ABI only from Python 3.11 on.
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let length = self.values.len().min(self.ty.byte_len() as usize);
        let (address, is_read_only) = (self.values.as_ptr().expose_provenance(), true);
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("typestr", "|u1")?;
        interface.set_item("shape", (length,))?;
        interface.set_item("data", (address, is_read_only))?;
        Ok(interface)
    }

    /// The file that `--save` writes, in which a type that NumPy lacks is widened exactly.
    fn npy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut file = Vec::new();
        py.detach(|| self.values.write_npy(&mut file, &self.ty))?;
        Ok(PyBytes::new(py, &file))
    }
}

/// The type of an array, given NumPy's name for its elements.
pub(crate) fn array_type(argument: &str, dtype: &str, shape: Vec<u64>) -> PyResult<ShapedType> {
    // NumPy gives an element of a packed type a byte of its own.
    let known = dtype.parse().ok().filter(|it: &DType| !it.is_packed());
    (known.and_then(|dtype| ShapedType::new(shape, dtype))).ok_or_else(|| {
        invalid(
            argument,
            format_args!("an array of {dtype} is not supported"),
        )
    })
}

/// Spells the type of an array as IREE does: `2x3xbf16`.
#[pyfunction]
pub(crate) fn tensor_type(argument: &str, dtype: &str, shape: Vec<u64>) -> PyResult<String> {
    Ok(array_type(argument, dtype, shape)?.to_string())
}
