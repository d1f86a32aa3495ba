use std::fs;
use std::path::Path;

use halscope_hash::fingerprint;
use halscope_testkit::{Folder, Program, testdata, tool};
use serde_json::Value;

use crate::halscope;

fn extract(name: &str, folder: impl AsRef<Path>) -> Program {
    let capture = testdata(format!("captures/{name}.ireereplay"));
    let command = halscope().arg("extract").arg(capture);
    command.arg("-o").arg(folder.as_ref())
}

fn files(folder: &Folder) -> Vec<Value> {
    let manifest = fs::read(folder.join("manifest.json")).unwrap();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap();
    manifest["files"].as_array().unwrap().clone()
}

#[test]
fn the_manifest_says_where_each_file_came_from() {
    let folder = Folder::default();
    let printed = extract("params-all", folder.path()).arg("--json").exits(0);
    assert_eq!(
        printed.bytes,
        fs::read(folder.join("manifest.json")).unwrap()
    );
    let capture = fs::read(testdata("captures/params-all.ireereplay")).unwrap();
    let files = files(&folder);
    let kinds: Vec<_> = files.iter().map(|file| &file["kind"]).collect();
    assert_eq!(
        kinds,
        ["executable", "weights", "weights", "input", "weights"]
    );
    for file in &files {
        let bytes = fs::read(folder.join(file["name"].as_str().unwrap())).unwrap();
        let offset = file["capture_offset"].as_u64().unwrap() as usize;
        assert_eq!(file["size"], bytes.len());
        assert_eq!(file["fingerprint"], fingerprint(&bytes).to_string());
        assert!(capture[offset..].starts_with(&bytes));
    }
    let archive = fs::read(testdata("captures/params.irpa")).unwrap();
    assert_eq!(
        fs::read(folder.join("weights-file6.irpa")).unwrap(),
        archive
    );
    assert_eq!(
        fs::read(folder.join("weights-step1.bin")).unwrap(),
        archive[256..768]
    );
}

#[test]
fn a_typed_input_is_the_array_that_was_given() {
    let folder = Folder::default();
    let typed = extract("mlp", folder.path()).args(["--step", "3", "--as", "16x32xf32"]);
    typed.exits(0);
    assert_eq!(folder.names(), ["input-step3.npy", "manifest.json"]);
    let given = fs::read(testdata("captures/mlp.in1.npy")).unwrap();
    assert_eq!(fs::read(folder.join("input-step3.npy")).unwrap(), given);

    let flat = Folder::default();
    extract("mlp", flat.path()).args(["--as", "fp32"]).exits(0);
    let types: Vec<_> = files(&flat).iter().map(|f| f["type"].clone()).collect();
    assert_eq!(types, ["64xf32", "512xf32", "256xf32"]);
}

#[test]
fn a_dispatch_selects_its_executable() {
    let folder = Folder::default();
    extract("twodev", folder.path())
        .args(["--dispatch", "1"])
        .exits(0);
    assert!(matches!(&files(&folder)[..], [file] if file["device"] == 3));
}

#[test]
fn a_refusal_writes_nothing() {
    let folder = Folder::default();
    for (arguments, expected) in [
        (
            "--step 1 --as 4x4xf32",
            "input-step1 has 256 bytes, but a 4x4xf32 takes 64",
        ),
        ("--step 0", "nothing to extract"),
        ("--as 4x4xf33", "f33"),
    ] {
        let run = extract("mlp", folder.join("out"))
            .args(arguments.split(' '))
            .exits(2);
        assert!(run.stderr.contains(expected), "{run:?}");
        assert!(folder.names().is_empty());
    }
    folder.write("manifest.json", "mine");
    extract("mlp", folder.path()).exits(2);
    assert_eq!(folder.names(), ["manifest.json"]);
    extract("mlp", folder.path()).arg("--force").exits(0);
    assert_eq!(files(&folder).len(), 4);
}

#[test]
fn weights_that_are_not_embedded_are_mentioned() {
    let folder = Folder::default();
    let run = extract("params-ref", folder.path()).exits(0);
    assert!(
        run.stderr.contains("`params.irpa` are not embedded"),
        "{run:?}"
    );
}

#[test]
fn what_comes_before_damage_is_extracted() {
    let folder = Folder::default();
    let command = halscope()
        .arg("extract")
        .arg(testdata("damaged/crash.ireereplay"));
    command.arg("-o").arg(folder.path()).exits(1);
    assert_eq!(files(&folder).len(), 3);
}

/// Replays a capture with its own executables in the place of those that it holds.
fn substitute(name: &str, devices: &[&str]) {
    let folder = Folder::default();
    extract(name, folder.path())
        .args(["--only", "executables"])
        .exits(0);
    let flags = files(&folder).into_iter().map(|file| {
        let [format, name] = ["format", "name"].map(|key| file[key].as_str().unwrap());
        format!(
            "--replay_executable_substitution={}@{format}={name}",
            file["executable"]
        )
    });
    let flags: Vec<_> = flags.collect();
    let replay = || {
        Program::new(tool("iree-run-replay"))
            .args(devices.iter().map(|device| format!("--device={device}")))
            .args(&flags)
            .arg(testdata(format!("captures/{name}.ireereplay")))
            .cwd(folder.path())
    };
    replay().exits(0);
    folder.write(files(&folder)[0]["name"].as_str().unwrap(), [0; 256]);
    assert_ne!(replay().run().code, Some(0), "the file is not used");
}

#[test]
#[ignore = "needs IREE's runner, and an x86-64 Linux machine"]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn the_runner_takes_machine_code_back() {
    substitute("mlp", &["local-sync"]);
    substitute("mlp-system", &["local-task"]);
    substitute("twodev", &["local-task", "local-task"]);
}

#[test]
#[ignore = "needs IREE's runner"]
fn the_runner_takes_bytecode_back() {
    substitute("mlp-vmvx", &["local-sync"]);
}

mod with_vulkan {
    #[test]
    #[ignore = "needs IREE's runner and a Vulkan device"]
    fn the_runner_takes_spirv_back() {
        super::substitute("mlp-vulkan", &["vulkan"]);
    }
}
