//! The HTML page.
//!
//! The Rust here gathers the data, within limits that keep the file small. The scripts in this
//! crate's `page/` folder draw it.

mod against;
mod cells;
mod data;
mod heat;
mod html;
mod involved;
mod ir;
mod kernels;
mod layers;
mod measures;
mod runs;
mod scopes;
mod time;
mod values;
mod verdicts;

use std::io::Write;
use std::path::Path;

use halscope_analysis::overview::Overview;
use halscope_analysis::{Selector, Severity};
use halscope_session::{Damage, Result, Session, plural};

use self::data::Data;
pub use self::measures::Measures;
pub use self::runs::Runs;

/// The most kernels, buffers, files, executables, devices and names of scopes that are listed.
const MAX_ROWS: usize = 5000;

/// What goes on a page.
#[derive(Clone, Copy)]
pub struct Options<'o> {
    /// The steps to keep in full, if the capture has too many to keep them all.
    pub selector: &'o Selector,
    /// What running the capture showed.
    pub measures: &'o Measures,
}

/// What a page shows.
#[derive(Debug)]
pub struct Summary {
    /// How many steps the capture has.
    pub steps: u64,
    /// How many of them the page has in full. The others are counted in groups.
    pub steps_in_full: u64,
    /// What it shows to be wrong with the program, each to follow the words "it shows".
    pub faults: Vec<String>,
    /// All that is wrong with the capture as a file.
    pub damage: Vec<Damage>,
}

/// Writes a capture's timeline, memory, kernels and findings as one file that opens offline.
pub fn write(session: &Session, options: Options<'_>, out: impl Write) -> Result<Summary> {
    let overview = session.overview()?;
    let data = Data::new(session, &overview, options)?;
    html::write(out, &data, &data.unused_modules())?;
    Ok(Summary {
        steps: overview.run.steps,
        steps_in_full: data.steps_in_full(),
        faults: faults(&overview, options.measures),
        damage: session.damage(overview.run.damage.as_ref())?,
    })
}

fn faults(overview: &Overview<'_>, measures: &Measures) -> Vec<String> {
    let errors = overview.findings.count(Severity::Error);
    let first_nan = measures.values.as_ref().and_then(|values| values.first_nan);
    let faults = [
        (errors > 0).then(|| plural(errors, "error")),
        (overview.run.failure()).map(|failure| format!("that {failure}")),
        first_nan.map(|step| format!("a NaN, first in step {step}")),
    ];
    Vec::from_iter(faults.into_iter().flatten().chain(measures.faults.clone()))
}

/// A page is passed around, so it does not tell where a capture was kept.
fn base_name(session: &Session) -> String {
    let name = session.name();
    let base = Path::new(&name).file_name();
    base.map_or_else(|| name.clone(), |base| base.to_string_lossy().into_owned())
}
