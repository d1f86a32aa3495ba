//! A device's primary context, which is the one that PyTorch, CuPy and JAX allocate in.

use std::marker::PhantomData;
use std::ptr;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{DriverError, result};

use super::failed;
use crate::{Device, Error};

pub(super) struct Context {
    device: sys::CUdevice,
    raw: sys::CUcontext,
}

// SAFETY: any thread may enter a context.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

impl Context {
    /// NVIDIA's library must be present and initialised.
    pub(super) fn retain(ordinal: i32) -> Result<Self, DriverError> {
        let device = result::device::get(ordinal)?;
        // SAFETY: the device exists, and `Drop` releases the context once.
        let raw = unsafe { result::primary_ctx::retain(device) }?;
        Ok(Self { device, raw })
    }

    /// Makes this the thread's context until the guard is dropped. Leaving it there would change
    /// the current device of the program that called us.
    pub(super) fn enter(&self) -> Result<Entered<'_>, Error> {
        // SAFETY: the guard borrows the context, and pops it on this thread.
        let pushed = unsafe { sys::cuCtxPushCurrent_v2(self.raw) }.result();
        pushed.map_err(failed("use the CUDA device"))?;
        Ok(Entered(PhantomData))
    }

    /// The device, and its compute capability.
    pub(super) fn query(&self) -> Result<(Device, (u32, u32)), DriverError> {
        let get = |attribute| {
            // SAFETY: the device exists.
            unsafe { result::device::get_attribute(self.device, attribute) }.map(i32::cast_unsigned)
        };
        let device = Device {
            name: result::device::get_name(self.device)?,
            execution_width: get(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            max_width: Some(get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?),
            cores: Some(get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?),
        };
        let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok((device, (major, minor)))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this undoes `retain`, and whatever was made in the context holds this value.
        let _ = unsafe { result::primary_ctx::release(self.device) };
    }
}

/// See [`Context::enter`]. The raw pointer keeps it on its thread.
#[must_use]
pub(super) struct Entered<'a>(PhantomData<(&'a Context, *const ())>);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        let mut popped = ptr::null_mut();
        // SAFETY: guards are dropped in the reverse order of their pushes.
        let _ = unsafe { sys::cuCtxPopCurrent_v2(&raw mut popped) };
    }
}
