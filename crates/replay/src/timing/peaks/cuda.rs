//! The rated peaks of an NVIDIA GPU, from its attributes. Asking takes no context and no memory.
#![allow(unsafe_code, reason = "this is device code")]

use cudarc::driver::result::{self, device};
use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute as Attribute};

use super::Peaks;

/// `path` is what follows `cuda://`: nothing, a number or a UUID.
pub(super) fn rated(path: &str) -> Option<Peaks> {
    // SAFETY: this loads NVIDIA's library, which is trusted to initialise itself soundly.
    unsafe { sys::is_culib_present() }
        .then(result::init)?
        .ok()?;
    let gpu = find(path)?;
    let get = |attribute| {
        // SAFETY: the device exists.
        let value = unsafe { device::get_attribute(gpu, attribute) };
        value.ok()
    };
    let amount = |attribute| get(attribute).filter(|&n| n > 0).map(f64::from);
    let gigahertz = |attribute| Some(amount(attribute)? / 1e6);
    let lanes = f32_lanes(
        get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    )? * amount(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    let bus_bytes = amount(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8.0;
    let name = device::get_name(gpu).ok()?;
    // A lane multiplies and adds in one cycle, and memory moves data on both edges of its clock.
    Some(Peaks {
        gflops: 2.0 * lanes * gigahertz(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
        gbps: 2.0 * bus_bytes * gigahertz(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
        basis: format!("those rated for the {name}, for f32 without tensor cores"),
    })
}

fn find(path: &str) -> Option<CUdevice> {
    let Some(uuid) = path.strip_prefix("GPU-") else {
        return device::get(if path.is_empty() {
            0
        } else {
            path.parse().ok()?
        })
        .ok();
    };
    let uuid = u128::from_str_radix(&uuid.replace('-', ""), 16)
        .ok()?
        .to_be_bytes();
    let mut gpus = (0..device::get_count().ok()?).filter_map(|ordinal| device::get(ordinal).ok());
    gpus.find(|&gpu| {
        device::get_uuid(gpu).is_ok_and(|id| id.bytes.map(|byte| byte.to_ne_bytes()[0]) == uuid)
    })
}

/// The `f32` units of one multiprocessor, by compute capability.
fn f32_lanes(major: i32, minor: i32) -> Option<f64> {
    match (major, minor) {
        (6 | 8, 0) | (7, _) => Some(64.0),
        (5..=12, _) => Some(128.0),
        _ => None,
    }
}
