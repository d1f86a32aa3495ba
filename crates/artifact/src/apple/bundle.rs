//! `.mlmodelc` and `.mlpackage`: folders that hold a program and the weights that it names.

use serde_json::{Value, json};

use super::member::read_member;
use super::mlmodel::Model;
use super::weights::Weights;
use super::{espresso, mil, sidecar};
use crate::{Bundle, Contents, Finding, Folder, Location, Parsed, Part, Reader, Summary, Tree};

const MIL: &str = "model.mil";
const MANIFEST: &str = "Manifest.json";
const USUAL_MODEL: &str = "Data/com.apple.CoreML/model.mlmodel";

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
struct Whole {
    /// The member that holds the program.
    program: Option<String>,
    /// The subfolders of a pipeline, each a bundle of its own.
    stages: Vec<String>,
    weights: Weights,
}

/// A compiler's working folder counts too: it has a program and weights.
fn is_compiled(folder: &Folder<'_>) -> bool {
    folder.has(espresso::NET_FILE)
        || (folder.has(MIL) && (is_marked(folder) || folder.list("weights").is_ok()))
        || (is_marked(folder) && !stages(folder).is_empty())
}

fn is_marked(folder: &Folder<'_>) -> bool {
    folder.has_extension("mlmodelc") || folder.has("coremldata.bin")
}

fn is_stage(name: &str, parent: &Folder<'_>) -> bool {
    is_marked(parent) && stages(parent).iter().any(|stage| stage == name)
}

fn stages(folder: &Folder<'_>) -> Vec<String> {
    (0..)
        .map(|index| format!("model{index}"))
        .take_while(|stage| folder.list(stage).is_ok())
        .collect()
}

fn read_compiled(folder: &Folder<'_>, tree: &mut Tree) -> Parsed<'static> {
    // The stages of a pipeline may share weights, as `@model_path/../weights/weights.bin`.
    let folder = &folder.nested(is_stage);
    let mut whole = Whole {
        stages: stages(folder),
        ..Whole::default()
    };
    if folder.has(MIL) {
        whole.program = Some(MIL.into());
        if let Some(text) = read_member(folder, MIL, tree) {
            let (program, error) = mil::parse(&text);
            report_unless(mil::is_mil(&text), error, MIL, tree);
            whole.weights = Weights::resolve(folder, MIL, &program.references, tree);
        }
    } else if folder.has(espresso::NET_FILE) {
        whole.program = Some(espresso::NET_FILE.into());
        whole.weights = espresso::named_weights(folder, tree);
    }
    Ok(Box::new(whole))
}

fn is_package(folder: &Folder<'_>) -> bool {
    folder.has(USUAL_MODEL)
        || folder
            .read(MANIFEST)
            .is_ok_and(|file| (sidecar::MANIFEST.detect)(&file))
}

fn read_package(folder: &Folder<'_>, tree: &mut Tree) -> Parsed<'static> {
    let listed = read_member(folder, MANIFEST, tree).and_then(|manifest| {
        sidecar::root_model(&manifest)
            .map_err(|error| tree.report(Finding::from(error).in_file(MANIFEST)))
            .ok()
    });
    let member = listed.map_or_else(|| USUAL_MODEL.to_owned(), |path| format!("Data/{path}"));
    let mut whole = Whole::default();
    if let Some(file) = read_member(folder, &member, tree) {
        let (model, error) = Model::parse(Reader::new(&file));
        report_unless(super::mlmodel::is_model(&file), error, &member, tree);
        whole.weights = Weights::resolve(folder, &member, &model.program.references, tree);
    }
    whole.program = Some(member);
    Ok(Box::new(whole))
}

/// A member that `is_recognized` reports its own errors, when it is read by itself.
fn report_unless(is_recognized: bool, error: Option<crate::Error>, member: &str, tree: &mut Tree) {
    match error {
        _ if is_recognized => {}
        Some(error) => tree.report(Finding::from(error).in_file(member)),
        None => tree.report(Finding::error(Location::Whole, "holds no program").in_file(member)),
    }
}

impl Contents for Whole {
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
