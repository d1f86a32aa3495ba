//! Choosing a device, and a target that runs on it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::process::{Command, Stdio};

use super::flags::Flags;
use super::{Result, ToolError};

const HOST_DEVICE: &str = "local-task";

/// The CUDA architectures that the compiler knows. A driver compiles their PTX for any later GPU.
const CUDA_ARCHITECTURES: [u32; 6] = [60, 70, 75, 80, 86, 89];
/// The first version of PTX that has all of them.
const PTX_VERSION: &str = "+ptx78";

/// Linux has a folder here for each processor that ROCm can use.
const ROCM_TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";

/// Where a model runs, and what the compiler must be told for that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// The device's URI.
    pub device: String,
    /// The compiler's flags that the given ones lack.
    pub added_flags: Vec<String>,
}

impl Target {
    /// The host's CPU or `device`, for a module that is compiled already.
    pub fn of_module(device: Option<&str>) -> Self {
        Self {
            device: device.unwrap_or(HOST_DEVICE).to_owned(),
            added_flags: Vec::new(),
        }
    }

    /// Flags that name a target are left as they are, unless they could not compile that way.
    /// Without `device`, it is the one that they name, or else the host's CPU.
    pub fn choose(device: Option<&str>, flags: &[OsString]) -> Result<Self> {
        let flags = Flags::new(flags);
        let named_device = flags.value("iree-hal-target-device");
        let named_backend = flags.value("iree-hal-target-backends");
        let named = (named_device.or(named_backend)).map(OsStr::to_string_lossy);
        let mut target = Self::of_module(device.or(named.as_deref().map(device_for)));
        let driver = target.device.split(':').next().unwrap_or_default();
        let is_local = driver.starts_with("local");

        let mut added = Vec::new();
        let mut add = |name: &str, value: &str| {
            if flags.value(name).is_none() {
                added.push(format!("--{name}={value}"));
            }
        };
        if named.is_none() {
            let kind = if is_local { "local" } else { driver };
            if !["local", "cuda", "hip", "vulkan", "metal"].contains(&kind) {
                return Err(ToolError::UnknownDevice(target.device));
            }
            add("iree-hal-target-device", kind);
        }
        if is_local && named_backend.is_none() {
            add("iree-hal-local-target-device-backends", "llvm-cpu");
        }
        let has_any = |names: &[&str]| names.iter().any(|name| flags.value(name).is_some());
        match driver {
            "hip" if !has_any(&["iree-rocm-target", "iree-hip-target"]) => {
                add("iree-rocm-target", &amd_gpu().ok_or(ToolError::NoAmdGpu)?);
            }
            _ if named.is_some() => {}
            "cuda" if !has_any(&["iree-cuda-target"]) => {
                if let Some(architecture) = nvidia_gpu() {
                    add("iree-cuda-target", &architecture);
                    add("iree-cuda-target-features", PTX_VERSION);
                }
            }
            _ if is_local
                && !has_any(&[
                    "iree-llvmcpu-target-cpu-features",
                    "iree-llvmcpu-target-triple",
                ]) =>
            {
                add("iree-llvmcpu-target-cpu", "host");
            }
            _ => {}
        }
        target.added_flags = added;
        Ok(target)
    }
}

/// The device that runs a target, which is spelt as `cuda`, `gpu=hip[0]` or `vulkan-spirv`.
fn device_for(target: &str) -> &'static str {
    let drivers = [
        ("cuda", "cuda"),
        ("hip", "hip"),
        ("rocm", "hip"),
        ("vulkan", "vulkan"),
        ("metal", "metal"),
    ];
    let mut words = target.split(|c: char| !c.is_ascii_alphanumeric());
    let known = words.find_map(|word| drivers.iter().find(|(name, _)| *name == word));
    known.map_or(HOST_DEVICE, |&(_, driver)| driver)
}

fn nvidia_gpu() -> Option<String> {
    let mut query = Command::new("nvidia-smi");
    query.args(["--query-gpu=compute_cap", "--format=csv,noheader"]);
    let output = query.stdin(Stdio::null()).output().ok()?;
    cuda_architecture(&String::from_utf8_lossy(&output.stdout))
}

/// The latest architecture that all GPUs run, given their compute capabilities, one a line.
fn cuda_architecture(capabilities: &str) -> Option<String> {
    let number = |line: &str| line.trim().replace('.', "").parse::<u32>().ok();
    let oldest = capabilities.lines().filter_map(number).min()?;
    let known = CUDA_ARCHITECTURES.iter().rfind(|&&known| known <= oldest)?;
    Some(format!("sm_{known}"))
}

fn amd_gpu() -> Option<String> {
    (0..)
        .map_while(|node| fs::read_to_string(format!("{ROCM_TOPOLOGY}/{node}/properties")).ok())
        .find_map(|properties| rocm_architecture(&properties))
}

/// The version has two decimal digits each for minor and stepping, and is 0 for a CPU.
fn rocm_architecture(properties: &str) -> Option<String> {
    let version = (properties.lines()).find_map(|line| line.strip_prefix("gfx_target_version "));
    let version: u32 = version?.trim().parse().ok().filter(|&it| it != 0)?;
    let (major, minor, stepping) = (version / 10_000, version / 100 % 100, version % 100);
    Some(format!("gfx{major}{minor:x}{stepping:x}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_flags_leave_open_is_chosen() {
        const LOCAL: &str = "--iree-hal-target-device=local";
        const LLVM: &str = "--iree-hal-local-target-device-backends=llvm-cpu";
        const HOST: &str = "--iree-llvmcpu-target-cpu=host";
        const VULKAN: &str = "--iree-hal-target-device=vulkan";
        const HIP: &str = "--iree-hal-target-device=hip";
        let cases: [(_, &[&str], _, &[&str]); 8] = [
            (None, &[], HOST_DEVICE, &[LOCAL, LLVM, HOST]),
            (None, &[LOCAL, LLVM], HOST_DEVICE, &[]),
            (Some("local-sync"), &[LOCAL], "local-sync", &[LLVM]),
            (
                None,
                &["-iree-llvmcpu-target-cpu", "generic"],
                HOST_DEVICE,
                &[LOCAL, LLVM],
            ),
            (None, &["--iree-hal-target-backends=vmvx"], HOST_DEVICE, &[]),
            (None, &["--iree-hal-target-device=a=cuda[1]"], "cuda", &[]),
            (Some("vulkan://0"), &[], "vulkan://0", &[VULKAN]),
            (Some("hip"), &["--iree-rocm-target=gfx942"], "hip", &[HIP]),
        ];
        for (device, flags, chosen, added) in cases {
            let flags = Vec::from_iter(flags.iter().map(OsString::from));
            let target = Target::choose(device, &flags).unwrap();
            assert_eq!(target.device, chosen, "{flags:?}");
            assert_eq!(target.added_flags, added, "{flags:?}");
        }
        assert!(Target::choose(Some("tpu"), &[]).is_err());
    }

    #[test]
    fn architectures_are_named_as_the_compiler_knows_them() {
        for (capabilities, name) in [
            ("9.0\n", Some("sm_89")),
            ("12.0\n8.7\n", Some("sm_86")),
            ("No devices were found\n", None),
        ] {
            assert_eq!(cuda_architecture(capabilities).as_deref(), name);
        }
        for (version, name) in [
            (90010, Some("gfx90a")),
            (110000, Some("gfx1100")),
            (0, None),
        ] {
            let properties = format!("simd_count 0\ngfx_target_version {version}\n");
            assert_eq!(rocm_architecture(&properties).as_deref(), name);
        }
    }
}
