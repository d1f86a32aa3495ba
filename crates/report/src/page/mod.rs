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
mod running;
mod scopes;
mod time;
mod verdicts;

use std::io::Write;
use std::path::Path;

use halscope_analysis::{FailedCalls, Selector, Severity};
use halscope_session::{Damage, Info, Result, Session};

use self::data::Data;
pub use self::measures::Measures;
pub use self::verdicts::Wording;

/// The most kernels, buffers, files, executables, devices and names of scopes that are listed.
const MAX_ROWS: usize = 5000;

/// What goes on a page.
#[derive(Clone, Copy)]
pub struct Options<'o> {
    /// The steps to keep in full, if the capture has too many to keep them all.
    pub selector: &'o Selector,
    /// What running the capture showed.
    pub measures: &'o Measures,
    /// Lets a front end add its own way out to each obstacle to replay.
    pub advise: fn(Info) -> Info,
}

/// What a page shows.
#[derive(Debug)]
pub struct Summary {
    /// How many steps the capture has.
    pub steps: u64,
    /// How many of them the page has in full. The others are counted in groups.
    pub steps_in_full: u64,
    /// How many findings are errors.
    pub errors: u64,
    /// The step that writes the first NaN, if the values were traced and one does.
    pub first_nan: Option<u64>,
    /// The failed call that ended the recording, if one did.
    pub recorded_failure: Option<FailedCalls>,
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
        errors: overview.findings.count(Severity::Error),
        first_nan: (options.measures.values.as_ref()).and_then(|values| values.first_nan),
        recorded_failure: overview.run.failure(),
        damage: session.damage(overview.run.damage.as_ref())?,
    })
}

/// A page is passed around, so it does not tell where a capture was kept.
fn base_name(session: &Session) -> String {
    let name = session.name();
    let base = Path::new(&name).file_name();
    base.map_or_else(|| name.clone(), |base| base.to_string_lossy().into_owned())
}
