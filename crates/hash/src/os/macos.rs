//! What the crate asks of macOS.

#![allow(unsafe_code, reason = "IOSurface and sysctl are C interfaces")]

use std::ffi::CStr;
use std::ptr::{self, NonNull};

use objc2_core_foundation::{CFBoolean, CFDictionary, CFNumber, CFRetained, CFString, CFType};
use objc2_io_surface::{self as io_surface, IOSurfaceLockOptions, IOSurfaceRef};

use crate::buffer::GRANULE;
use crate::{Error, Handle};

/// An IOSurface of one-byte elements, whose rows have no padding.
pub(crate) struct Pages {
    surface: CFRetained<IOSurfaceRef>,
    bytes: NonNull<[u8]>,
}

// SAFETY: IOSurfaces are made to be shared among threads, and `bytes` is only an address.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Pages {
    /// `len` is a multiple of [`GRANULE`].
    pub(crate) fn new(len: usize) -> Result<Self, Error> {
        let number = |n: usize| CFNumber::new_i64(n as i64);
        let (one, row, rows, size) = (
            number(1),
            number(GRANULE),
            number(len / GRANULE),
            number(len),
        );
        // Deprecated, but the only way to let another process look a surface up by its id.
        let is_global = CFString::from_static_str("IOSurfaceIsGlobal");
        // SAFETY: the keys are constants of the framework.
        let properties: [(&CFString, &CFType); 6] = unsafe {
            [
                (io_surface::kIOSurfaceBytesPerElement, &one),
                (io_surface::kIOSurfaceWidth, &row),
                (io_surface::kIOSurfaceBytesPerRow, &row),
                (io_surface::kIOSurfaceHeight, &rows),
                (io_surface::kIOSurfaceAllocSize, &size),
                (&is_global, CFBoolean::new(true)),
            ]
        };
        let properties =
            CFDictionary::from_slices(&properties.map(|p| p.0), &properties.map(|p| p.1));
        // SAFETY: each property has the type that its key calls for.
        let surface = unsafe { IOSurfaceRef::new(properties.as_opaque()) }
            .filter(|surface| surface.alloc_size() >= len)
            .ok_or(Error::OutOfMemory { bytes: len })?;

        // Locking maps the pages, and they stay where they are for the surface's life.
        // SAFETY: the seed is optional.
        let status = unsafe { surface.lock(IOSurfaceLockOptions::empty(), ptr::null_mut()) };
        if status != 0 {
            return Err(Error::system(
                "lock an IOSurface",
                format!("status {status:#x}"),
            ));
        }
        let start = surface.base_address().cast::<u8>();
        // SAFETY: the surface has `len` bytes that nothing else knows of yet, and is locked.
        unsafe {
            start.write_bytes(0, len);
            surface.unlock(IOSurfaceLockOptions::empty(), ptr::null_mut());
        }
        let bytes = NonNull::slice_from_raw_parts(start, len);
        Ok(Self { surface, bytes })
    }

    pub(crate) fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }

    pub(crate) fn handle(&self) -> Handle {
        Handle::IoSurface(self.surface.id())
    }
}

pub(crate) fn cpu_name() -> Option<String> {
    let name = sysctl::<128>(c"machdep.cpu.brand_string")?;
    Some(
        CStr::from_bytes_until_nul(&name)
            .ok()?
            .to_string_lossy()
            .into_owned(),
    )
}

/// The share of the machine's memory that the kernel reports as free of pressure.
pub(crate) fn spare_memory() -> Option<u64> {
    let total = u64::from_ne_bytes(sysctl(c"hw.memsize")?);
    let percent = sysctl(c"kern.memorystatus_level").map_or(100, u32::from_ne_bytes);
    Some(total / 100 * u64::from(percent))
}

fn sysctl<const N: usize>(name: &CStr) -> Option<[u8; N]> {
    let (mut value, mut len) = ([0; N], N);
    // SAFETY: `value` has room for `len` bytes, and nothing is set.
    let status = unsafe {
        libc::sysctlbyname(
            name.as_ptr(),
            value.as_mut_ptr().cast(),
            &raw mut len,
            ptr::null_mut(),
            0,
        )
    };
    (status == 0).then_some(value)
}
