//! The places where CUPTI may be.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::runner::find::own_folders;

/// The newest first, since an older CUPTI does not know newer GPUs.
const NAMES: [&str; 2] = ["libcupti.so.13", "libcupti.so.12"];
const IN_TOOLKIT: [&str; 2] = ["lib64", "extras/CUPTI/lib64"];
/// Those of `nvidia-cuda-cupti` and `nvidia-cuda-cupti-cu12`, one of which PyTorch brings.
const IN_PACKAGES: [&str; 2] = ["nvidia/cu13/lib", "nvidia/cuda_cupti/lib"];

/// What to give `dlopen`, in order: for each version its name alone, then the files that exist.
pub(super) fn candidates(runner: &Path) -> Vec<OsString> {
    let toolkits = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    let toolkits = toolkits
        .map(PathBuf::from)
        .chain(["/usr/local/cuda".into()]);
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(env::var_os);
    let programs = (own_folders().iter().cloned())
        .chain(runner.parent().map(Path::to_owned))
        .chain(
            runner
                .canonicalize()
                .ok()
                .and_then(|real| Some(real.parent()?.to_owned())),
        )
        .chain(active.map(|environment| Path::new(&environment).join("bin")));
    among(toolkits, programs)
}

fn among(
    toolkits: impl Iterator<Item = PathBuf>,
    programs: impl Iterator<Item = PathBuf>,
) -> Vec<OsString> {
    let packages = programs.flat_map(|folder| site_packages(&folder));
    // An empty variable must not make a library in the working folder one to load.
    let folders: Vec<PathBuf> = (toolkits.flat_map(|root| IN_TOOLKIT.map(|part| root.join(part))))
        .chain(packages.flat_map(|root| IN_PACKAGES.map(|part| root.join(part))))
        .filter(|folder| folder.is_absolute())
        .collect();
    let mut candidates = Vec::new();
    for name in NAMES {
        candidates.push(name.into());
        for file in folders
            .iter()
            .map(|folder| folder.join(name).into_os_string())
        {
            if Path::new(&file).is_file() && !candidates.contains(&file) {
                candidates.push(file);
            }
        }
    }
    candidates
}

/// The packages of the Python environment that has a program in `folder`: in its `bin`, or inside
/// one of those packages.
fn site_packages(folder: &Path) -> Vec<PathBuf> {
    let is_packages =
        |path: &&Path| path.ends_with("site-packages") || path.ends_with("dist-packages");
    if let Some(packages) = folder.ancestors().find(is_packages) {
        return vec![packages.to_owned()];
    }
    let libraries = fs::read_dir(folder.with_file_name("lib"))
        .into_iter()
        .flatten()
        .flatten();
    let pythons =
        libraries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"));
    (pythons
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.path().join(name))))
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toolkits_and_pips_packages_are_searched_newest_first() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        let [toolkit, beside, around] = [
            "cuda/extras/CUPTI/lib64/libcupti.so.12",
            "one/lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13",
            "two/lib/python3.11/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12",
        ]
        .map(|path| {
            fs::create_dir_all(at(path).parent().unwrap()).unwrap();
            fs::write(at(path), "").unwrap();
            at(path).into_os_string()
        });
        let runner = "two/lib/python3.11/site-packages/iree/_runtime_libs";
        let programs = ["one/bin", runner, "one/bin", "absent/bin"].map(at);
        assert_eq!(
            among([at("cuda")].into_iter(), programs.into_iter()),
            [NAMES[0].into(), beside, NAMES[1].into(), toolkit, around]
        );
    }
}
