//! The devices that a capture runs on. A device's name starts with its driver's, as in `cuda://0`.

use halscope_analysis::Objects;

use crate::{Error, Result};

/// How the names of both CPU drivers start.
pub(crate) const LOCAL: &str = "local-";
/// The CPU driver with a pool of threads, which is the default.
pub(crate) const LOCAL_TASK: &str = "local-task";
/// The CPU driver that does all on the runner's own thread, and so blocks on each wait.
pub(crate) const LOCAL_SYNC: &str = "local-sync";
pub(crate) const CUDA: &str = "cuda";
pub(crate) const VULKAN: &str = "vulkan";

/// A name for each of the capture's devices. The user gives one for each, one for all, or none.
pub(crate) fn choose(given: &[String], objects: &Objects<'_>) -> Result<Vec<String>> {
    let ids = objects.devices();
    match given {
        [] => Ok(ids.iter().map(|&id| driver(id, objects).into()).collect()),
        [one] => Ok(vec![one.clone(); ids.len()]),
        each if each.len() == ids.len() => Ok(each.to_vec()),
        each => Err(Error::Devices {
            given: each.len(),
            needed: ids.len(),
        }),
    }
}

/// The driver for a device's executables, or for any in the capture if it loads none.
fn driver(device: u64, objects: &Objects<'_>) -> &'static str {
    let all = objects.executables();
    let executable = all.iter().find(|e| e.device == device).or(all.first());
    (executable.and_then(|e| e.gpu_driver())).unwrap_or(LOCAL_TASK)
}
