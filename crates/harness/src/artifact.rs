//! Compiled artifacts: each is parsed, and then looked at in every way that `inspect` has.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};

use halscope_ane::check::{Checker, Report};
use halscope_ane::patch::{DTYPES, Request, patch};
use halscope_artifact::apple::hwx::Hwx;
use halscope_artifact::scan::Scan;
use halscope_artifact::{Artifact, Field, FieldMap, FileData, Folder, Format, Reader, Tree, diff};

use crate::testdata;

const PACKAGE: &str = "coreml/matmul.mlpackage";
const PROGRAM: &str = "fuzz/program.mlmodelc";
const ESPRESSO: &str = "fuzz/espresso.mlmodelc";

/// IREE's modules and executables, and the ELF, PTX, SPIR-V and Metal code inside them.
pub fn iree(data: &[u8]) -> bool {
    let is_executable = halscope_artifact::iree::Executable::parse(data).is_some();
    let is_ours = is_executable || matches!(format(data), "vmfb" | "fatelf");
    is_ours && file(data)
}

/// A `.hwx`, which is then patched in a way that the sum of its bytes picks.
pub fn hwx(data: &[u8]) -> bool {
    if format(data) != "hwx" {
        return false;
    }
    let ports = Hwx::read(Reader::new(data), &mut Tree::default()).map(|hwx| hwx.ports);
    let choice: usize = data.iter().map(|&byte| usize::from(byte)).sum();
    if let Some(port) = ports
        .unwrap_or_default()
        .iter()
        .cycle()
        .nth(choice / 10 % 8)
    {
        let request = Request {
            port: &port.name,
            dtype: DTYPES[choice % DTYPES.len()],
            descriptor_only: choice % 2 == 1,
        };
        if let Ok(patched) = patch(data, request) {
            Hwx::read(Reader::new(&patched.bytes), &mut Tree::default()).unwrap();
        }
    }
    Scan::run(data, 0..data.len(), &|_| {});
    file(data)
}

/// MIL text, alone and as the program of a compiled model, which is then checked.
pub fn mil(data: &[u8]) -> bool {
    format(data) == "mil" && file(data) && member(PROGRAM, "model.mil", data)
}

/// Weight blobs, alone and as the weights of a compiled model.
pub fn blob(data: &[u8]) -> bool {
    Scan::run(data, 0..data.len(), &|_| {});
    match format(data) {
        "blob" => file(data) && member(PROGRAM, "weights/weight.bin", data),
        "espresso-weights" => file(data) && member(ESPRESSO, "model.espresso.weights", data),
        _ => false,
    }
}

/// Core ML's protobuf, `net.plist`, Espresso networks, MLIR bytecode and the JSON files of bundles.
pub fn coreml(data: &[u8]) -> bool {
    let is_ours = match format(data) {
        "mlmodel" => member(PACKAGE, "model.mlmodel", data),
        "mlpackage-manifest" => member(PACKAGE, "Manifest.json", data),
        "espresso-net" => member(ESPRESSO, "model.espresso.net", data),
        id => matches!(
            id,
            "net-plist" | "mlmodelc-metadata" | "aimodel-metadata" | "mlir-bytecode"
        ),
    };
    is_ours && file(data)
}

fn format(data: &[u8]) -> &'static str {
    Format::of(data).map_or("", |format| format.id)
}

fn file(data: &[u8]) -> bool {
    let Some(artifact) = Artifact::parse(data) else {
        return false;
    };
    exercise(&artifact, data);
    true
}

/// Does all that `inspect` can do with an artifact that was parsed from `data`.
pub(crate) fn exercise(artifact: &Artifact<'_>, data: &[u8]) {
    look_at(artifact);
    assert_within(&artifact.fields, data.len());
    let map = FieldMap::new(&artifact.fields, data.len());
    assert!(map.gaps().all(|gap| gap.end <= data.len()));
    let file = diff::File { data, map: &map };
    assert!(diff::changes(file, file).is_empty());
}

fn assert_within(fields: &[Field], length: usize) {
    for field in fields {
        let range = &field.range;
        assert!(
            range.start <= range.end && range.end <= length,
            "{}",
            field.name
        );
        drop(field.value.to_string());
        assert_within(&field.children, length);
    }
}

fn look_at(artifact: &Artifact<'_>) {
    drop((artifact.summary(), artifact.json()));
    artifact
        .findings
        .iter()
        .for_each(|finding| drop(finding.to_string()));
    for part in artifact.parts() {
        drop(part.write_to(&mut io::sink()));
    }
}

thread_local! {
    /// The member of a bundle that is replaced, and its new contents.
    static REPLACED: RefCell<(PathBuf, Vec<u8>)> = RefCell::default();
}

/// Reads a bundle of `testdata/` as if one of its members held `data`.
fn member(bundle: &str, name: &str, data: &[u8]) -> bool {
    fn load(path: &Path) -> io::Result<FileData> {
        REPLACED.with_borrow(|(name, data)| match path.ends_with(name) {
            true => Ok(FileData::new(data.clone())),
            false => std::fs::read(path).map(FileData::new),
        })
    }
    REPLACED.set((name.into(), data.to_vec()));
    let root = testdata(bundle);
    look_at(&Artifact::parse_bundle(&Folder::with_loader(&root, load)).unwrap());
    let checker = Checker {
        load,
        ..Checker::default()
    };
    if let Ok(report) = checker.folder(&root) {
        assert_consistent(&report);
    }
    true
}

fn assert_consistent(report: &Report) {
    assert_eq!(
        report.errors + report.warnings,
        report.findings.len() as u64
    );
    assert!(report.findings.iter().all(|it| !it.help.is_empty()));
    for function in &report.functions {
        let computed = function.placement.as_ref().map(|it| it.operations);
        assert!(computed <= Some(function.operations));
    }
    serde_json::to_string(report).unwrap();
}
