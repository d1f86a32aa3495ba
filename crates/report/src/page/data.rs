//! All that the page is told. `page/types.d.ts` has the same types.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use halscope_analysis::overview::Overview;
use halscope_analysis::{Action, Event, Objects, Severity, walk};
use halscope_session::{Finding, Result, Session};
use serde::Serialize;
use serde_json::{Value, json};

use super::cells::{Cell, Cells};
use super::kernels::{self, Kernels};
use super::measures::Measures;
use super::scopes::{Bar, Scopes};
use super::{MAX_ROWS, Options, base_name, ir};

#[derive(Serialize)]
pub(super) struct Data<'o> {
    halscope: &'static str,
    name: String,
    info: Value,
    /// How long each list is in the capture.
    totals: BTreeMap<String, usize>,
    errors: u64,
    warnings: u64,
    findings: Vec<Finding>,
    kernels: Vec<kernels::Row<'o>>,
    buffers: Vec<Buffer>,
    scopes: Vec<Vec<Bar>>,
    /// The stretch in which the selector chose steps.
    chosen: Option<Range<u64>>,
    cells: Vec<Cell<'o>>,
    /// The text of the kernels, packed.
    ir: Option<String>,
    #[serde(flatten)]
    measures: &'o Measures,
}

#[derive(Serialize)]
struct Buffer {
    id: u64,
    size: u64,
    allocated: u64,
    released: Option<u64>,
}

impl<'o> Data<'o> {
    /// Follows the capture a second time, now that the overview says how much there is.
    pub(super) fn new(
        session: &Session,
        overview: &'o Overview<'_>,
        options: Options<'o>,
    ) -> Result<Self> {
        let Options { selector, measures } = options;
        let capture = &session.capture()?;
        let (run, activity, findings) = (&overview.run, &overview.activity, &overview.findings);
        let landmarks = (findings.kept.iter())
            .flat_map(|finding| [finding.place.step, finding.other.and_then(|o| o.0.step)])
            .chain([activity.memory.peak_step(), run.steps.checked_sub(1)])
            .chain(measures.landmarks().map(Some));
        let mut cells = Cells::new(run.steps, selector, landmarks.flatten().collect());
        let mut reader = session.step_reader()?;
        let scope_count = activity.scopes.values().map(|total| total.count).sum();
        let mut scopes = Scopes::new(scope_count, cells.steps_in_a_group());
        let ir = session.ir()?;
        let mut kernels = Kernels::new(overview, ir.as_deref());
        let mut steps = 0;
        walk(capture, |event, objects| match event {
            Event::Step(step) => {
                let kernel = match &step.action {
                    Action::Dispatch(launch) => kernels.add(step.index, launch),
                    _ => None,
                };
                reader.follow(step, objects);
                cells.add(step, objects, &reader, kernel);
                steps += 1;
            }
            Event::ScopeBegin(name) => scopes.begin(activity.scopes.get_index_of(name), steps),
            Event::ScopeEnd(_) => scopes.end(steps),
            _ => {}
        });
        scopes.end_all(steps);

        let mut totals = BTreeMap::from([("buffers".to_owned(), run.objects.buffers().len())]);
        let mut info = json!(session.info_from(overview)?);
        for (key, value) in info.as_object_mut().into_iter().flatten() {
            if let Value::Array(list) = value {
                totals.insert(key.clone(), list.len());
                // The kernel table has rows of its own.
                list.truncate(if key == "kernels" { 0 } else { MAX_ROWS });
            }
        }
        Ok(Self {
            halscope: env!("CARGO_PKG_VERSION"),
            name: base_name(session),
            info,
            totals,
            errors: findings.count(Severity::Error),
            warnings: findings.count(Severity::Warning),
            findings: findings.kept.iter().map(Finding::from).collect(),
            kernels: kernels.rows,
            buffers: largest_buffers(&run.objects),
            scopes: scopes.levels,
            chosen: cells.chosen.take(),
            cells: cells.finish(measures),
            ir: (ir.map(|ir| ir::listings(&ir, &run.objects))).transpose()?,
            measures,
        })
    }

    /// The page's modules that draw only what this report lacks. The others call them only where
    /// that is there, so no report has to carry the code of every flag.
    pub(super) fn unused_modules(&self) -> Vec<&'static str> {
        let measures = self.measures;
        let has_heat = measures.values.is_some() || measures.verify.is_some();
        let optional: [(bool, &[&str]); 6] = [
            (
                self.ir.is_some(),
                &["flow.js", "lane-flow.js", "kernel-ir.js"],
            ),
            (measures.time.is_some(), &["time.js", "lane-time.js"]),
            (measures.verify.is_some(), &["verdicts.js"]),
            (measures.reference.is_some(), &["layers.js"]),
            (
                measures.against.is_some(),
                &["against.js", "against-cards.js"],
            ),
            (has_heat, &["heat-map.js"]),
        ];
        let unused = optional.into_iter().filter(|(is_used, _)| !is_used);
        unused.flat_map(|(_, names)| names).copied().collect()
    }

    /// How many steps are there in full.
    pub(super) fn steps_in_full(&self) -> u64 {
        self.cells.iter().filter(|cell| cell.is_in_full()).count() as u64
    }
}

fn largest_buffers(objects: &Objects<'_>) -> Vec<Buffer> {
    let mut buffers: Vec<_> = objects.buffers().iter().collect();
    buffers.sort_by_key(|buffer| Reverse(buffer.size));
    (buffers.into_iter().take(MAX_ROWS))
        .map(|buffer| Buffer {
            id: buffer.id,
            size: buffer.size,
            allocated: buffer.allocated,
            released: buffer.released,
        })
        .collect()
}
