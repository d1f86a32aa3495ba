//! `.mlmodelc` and `.mlpackage`: folders that hold a program and the weights that it names.

use serde_json::{Value, json};

use super::member::read_member;
use super::store::Store;
use super::weights::Weights;
use super::{espresso, mil, mlmodel, sidecar, text};
use crate::{Bundle, Contents, Finding, Folder, Location, Parsed, Part, Summary, Tree};

/// The program's text, in a compiled model or in a folder for Apple's compiler.
pub const MIL_FILE: &str = "model.mil";
const MANIFEST: &str = "Manifest.json";
const DEFAULT_MODEL_FILE: &str = "Data/com.apple.CoreML/model.mlmodel";

pub(super) const MLMODELC: Bundle = Bundle {
    id: "mlmodelc",
    title: "compiled Core ML model",
    detect: is_compiled,
    parse: read_compiled,
};

pub(super) const MLPACKAGE: Bundle = Bundle {
    id: "mlpackage",
    title: "Core ML package",
    detect: is_package,
    parse: read_package,
};

/// What a bundle's members say together.
#[derive(Default)]
struct Model {
    /// The member that holds the program.
    program: Option<String>,
    /// The subfolders of a pipeline, each a bundle of its own.
    stages: Vec<String>,
    weights: Weights,
}

/// A compiler's working folder counts too: it has a program and weights.
fn is_compiled(folder: &Folder<'_>) -> bool {
    folder.has(espresso::NET_FILE)
        || (folder.has(MIL_FILE) && (is_marked_compiled(folder) || folder.list("weights").is_ok()))
        || (is_marked_compiled(folder) && !stages(folder).is_empty())
}

/// Whether the folder has the name or the marker file of a `.mlmodelc`.
fn is_marked_compiled(folder: &Folder<'_>) -> bool {
    folder.has_extension("mlmodelc") || folder.has("coremldata.bin")
}

fn is_stage(name: &str, parent: &Folder<'_>) -> bool {
    is_marked_compiled(parent) && stages(parent).iter().any(|stage| stage == name)
}

/// The subfolders that are the stages of a compiled pipeline, in order.
pub fn stages(folder: &Folder<'_>) -> Vec<String> {
    (0..)
        .map(|index| format!("model{index}"))
        .take_while(|stage| folder.list(stage).is_ok())
        .collect()
}

/// The weight files of the program that is the member `program` of `folder`.
pub fn store_of<'a>(folder: &Folder<'a>, program: &str) -> Store<'a> {
    // The stages of a pipeline may share weights, as `@model_path/../weights/weights.bin`.
    Store::new(folder.nested(is_stage), program)
}

/// Whether Core ML's tools made the folder, so that Core ML will run it.
pub fn is_core_ml(folder: &Folder<'_>) -> bool {
    folder.has("coremldata.bin") || is_package(folder)
}

/// The member that holds the folder's program, as MIL text or as a protobuf.
pub fn program_file(folder: &Folder<'_>) -> Option<String> {
    if is_package(folder) {
        return Some(root_model(folder, &mut Tree::default()));
    }
    folder.has(MIL_FILE).then(|| MIL_FILE.into())
}

fn read_compiled(folder: &Folder<'_>, tree: &mut Tree) -> Parsed<'static> {
    let mut model = Model {
        stages: stages(folder),
        ..Model::default()
    };
    if folder.has(MIL_FILE) {
        model.program = Some(MIL_FILE.into());
        if let Some(file) = read_member(folder, MIL_FILE, tree) {
            let (program, error) = mil::parse(&text::to_utf8(&file));
            report_unrecognized(mil::is_mil(&file), error, MIL_FILE, tree);
            model.weights = Weights::resolve(store_of(folder, MIL_FILE), MIL_FILE, &program, tree);
        }
    } else if folder.has(espresso::NET_FILE) {
        model.program = Some(espresso::NET_FILE.into());
        model.weights = espresso::named_weights(folder, tree);
    }
    Ok(Box::new(model))
}

fn is_package(folder: &Folder<'_>) -> bool {
    folder.has(DEFAULT_MODEL_FILE)
        || folder
            .read(MANIFEST)
            .is_ok_and(|file| (sidecar::MANIFEST.detect)(&file))
}

fn root_model(package: &Folder<'_>, tree: &mut Tree) -> String {
    let listed = read_member(package, MANIFEST, tree).and_then(|manifest| {
        sidecar::root_model(&manifest)
            .map_err(|error| tree.report(Finding::from(error).in_file(MANIFEST)))
            .ok()
    });
    listed.map_or_else(
        || DEFAULT_MODEL_FILE.to_owned(),
        |path| format!("Data/{path}"),
    )
}

fn read_package(folder: &Folder<'_>, tree: &mut Tree) -> Parsed<'static> {
    let member = root_model(folder, tree);
    let mut model = Model::default();
    if let Some(file) = read_member(folder, &member, tree) {
        let (program, error) = mlmodel::parse_program(&file);
        report_unrecognized(mlmodel::is_model(&file), error, &member, tree);
        model.weights = Weights::resolve(store_of(folder, &member), &member, &program, tree);
    }
    model.program = Some(member);
    Ok(Box::new(model))
}

/// Reports that `member` is no program. The errors of one that `is_recognized` are left out here,
/// since they are reported when the member is read by itself.
fn report_unrecognized(
    is_recognized: bool,
    error: Option<crate::Error>,
    member: &str,
    tree: &mut Tree,
) {
    match error {
        _ if is_recognized => {}
        Some(error) => tree.report(Finding::from(error).in_file(member)),
        None => tree.report(Finding::error(Location::Whole, "holds no program").in_file(member)),
    }
}

impl Contents for Model {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("program", self.program.as_deref());
        summary.fact(
            "pipeline",
            (!self.stages.is_empty()).then(|| self.stages.join(", ")),
        );
        self.weights.summarize(summary);
    }

    fn json(&self) -> Value {
        json!({ "program": self.program, "stages": self.stages, "weights": self.weights.json() })
    }

    fn parts(&self) -> Vec<Part<'_>> {
        self.weights.parts()
    }
}
