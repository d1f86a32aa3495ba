//! What comparing the capture with a framework's layers found.

use std::path::Path;

use halscope_session::compare::Verdict;
use halscope_session::layers::{self, LayerComparison, Status};
use halscope_tensor::{DType, DifferenceSummary};
use serde::Serialize;

use super::{MAX_ROWS, Measures};

#[derive(Serialize)]
pub(super) struct Layers {
    /// The reference's file, without its folders.
    name: String,
    verdict: Verdict,
    summary: String,
    /// The step of the first dispatch that departs.
    pub first: Option<u64>,
    first_layer: Option<String>,
    last_agreeing: Option<String>,
    /// The steps where the fault may be instead.
    suspects: Vec<u64>,
    doubts: Vec<String>,
    judged_as: Option<DType>,
    failure: Option<String>,
    layers: Vec<Layer>,
    /// How many there are, with those that the page has no room for.
    total: usize,
}

#[derive(Serialize)]
struct Layer {
    name: String,
    status: Status,
    /// Absent unless a dispatch was compared with it.
    #[serde(flatten)]
    compared: Option<Compared>,
}

#[derive(Serialize)]
struct Compared {
    step: u64,
    dispatch: Option<u64>,
    difference: DifferenceSummary,
    transposed: bool,
    ambiguous: bool,
}

impl From<&layers::Layer> for Layer {
    fn from(layer: &layers::Layer) -> Self {
        let compared = layer.place.as_ref().zip(layer.difference.clone());
        Self {
            name: layer.name.clone(),
            status: layer.status,
            compared: compared.map(|(at, difference)| Compared {
                step: at.place.step,
                dispatch: at.place.dispatch,
                difference,
                transposed: layer.transposed,
                ambiguous: layer.ambiguous,
            }),
        }
    }
}

impl Measures {
    /// Adds what comparing the capture with the layers at `reference` found.
    pub(super) fn add_layers(&mut self, found: &LayerComparison, reference: &Path) {
        // Where there are too many, those that say least are left out.
        let mut kept = Vec::from_iter(found.layers.iter().enumerate());
        kept.sort_by_key(|(_, it)| {
            let is_named = [&found.first_layer, &found.last_agreeing]
                .iter()
                .any(|name| name.as_ref() == Some(&it.name));
            (!is_named, it.place.is_none())
        });
        kept.truncate(MAX_ROWS);
        kept.sort_by_key(|&(index, _)| index);
        let name = reference.file_name().unwrap_or("the reference".as_ref());
        let suspects = found.suspects.iter().take(MAX_ROWS);
        self.reference = Some(Layers {
            name: name.to_string_lossy().into_owned(),
            verdict: found.verdict,
            summary: found.summary(),
            first: found.first.as_ref().map(|it| it.place.step),
            first_layer: found.first_layer.clone(),
            last_agreeing: found.last_agreeing.clone(),
            suspects: suspects.map(|it| it.place.step).collect(),
            doubts: found.doubts.clone(),
            judged_as: found.judged_as,
            failure: found.failure.as_ref().map(|it| it.message.clone()),
            layers: kept.into_iter().map(|(_, it)| it.into()).collect(),
            total: found.layers.len(),
        });
    }
}
