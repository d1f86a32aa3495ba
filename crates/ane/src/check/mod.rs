//! Says why Apple's compiler would refuse a MIL program, or run part of it off the Neural Engine.
//!
//! This is hard because the compiler cannot be asked: it is closed, runs only on a Mac, and
//! answers most faults with `callback_status=1`. So there are three kinds of knowledge here, kept
//! apart as the [`Class`] of a finding:
//!
//! - What valid MIL is. coremltools defines it. `signatures.tsv` is derived from coremltools, and
//!   `infer` is tested against it. Only these findings are certain.
//! - What the Neural Engine takes. That is other people's reverse engineering, so each rule in
//!   `placement` names its [`Evidence`], and only a recorded verdict makes an error.
//! - What fits in `fp16`. That depends on the data, so `range` only warns.
//!
//! `walk` goes through each function once, in order. One fault gives one finding: an operation
//! that uses a faulty value is passed over.
//!
//! # The score in `docs/ane.md`
//!
//! It is taken with the rules fixed, on the records of `joshuaswarren/mil-hwx-compiler`. Those are
//! not ours to keep, so no test repeats it.
//!
//! - The sample has up to 12 cases from each of 15 families, each with a chip, drawn with a fixed
//!   seed. Cases that the rules cite are left out, on every chip. 17 cases that their chip lacks are
//!   taken from h14, and 2 have no record.
//! - Programs and weights are rebuilt from that project's script templates. 12 programs are rebuilt
//!   from records, and have no weights.
//! - Most verdicts are inferred from the record's length: only an accepted program's record has tasks.
//! - Most of the scripts write a malformed blob record, which Apple's compiler refuses in 7 programs
//!   and accepts in 38. In `h14/binary_add_c64_constant_blob` it took the file's header for weights.

mod call;
mod code;
mod declared;
mod excerpt;
mod infer;
mod literal;
mod placement;
mod range;
mod report;
mod scopes;
mod signature;
mod spelling;
mod syntax;
mod target;
mod tensor;
mod walk;

use std::io;
use std::path::Path;

use halscope_artifact::apple::{bundle, mil, mlmodel, text};
use halscope_artifact::{FileData, Folder, Format, refuse_lfs_pointer};

pub use code::{Certainty, Class, Code, Evidence};
pub use excerpt::Excerpt;
pub use halscope_artifact::Severity;
pub use report::{Detour, Finding, Function, Place, Placement, Report};
pub use target::Target;

use self::code::Fault;
use self::literal::Weights;

/// How deep the stages of a pipeline may nest. A link could otherwise make a folder its own stage.
const MAX_PIPELINE_DEPTH: usize = 4;

/// Why there is nothing to check.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input is something else.
    #[error(
        "it is {0}; the check takes MIL text, which opens with `program(`, or a .mlmodelc or .mlpackage folder"
    )]
    NotMil(String),
    /// A model of the form that came before ML programs.
    #[error("it holds no ML program; convert the model with `convert_to=\"mlprogram\"`")]
    NoProgram,
    /// The file only stands in for the program.
    #[error(transparent)]
    Placeholder(io::Error),
    /// The file of a bundle's program could not be read.
    #[error("cannot read {member}: {error}")]
    Unreadable {
        /// Its path in the bundle.
        member: String,
        /// The reason.
        error: io::Error,
    },
}

/// What to check for.
#[derive(Debug, Clone)]
pub struct Checker {
    /// The chip whose limits apply.
    pub target: Target,
    /// The findings to leave out.
    pub allow: Vec<Code>,
    /// Reads or maps a file of a bundle.
    pub load: fn(&Path) -> io::Result<FileData>,
}

impl Default for Checker {
    fn default() -> Self {
        Self {
            target: Target::default(),
            allow: Vec::new(),
            load: FileData::read,
        }
    }
}

/// One file that holds a program.
struct Source<'a> {
    data: &'a [u8],
    /// The folder that `@model_path` is, or the package around it.
    root: &'a Path,
    /// The file's path from `root`.
    member: &'a str,
    /// Its path from the bundle that is being checked; `None` for a file by itself.
    shown_as: Option<String>,
    /// Whether Core ML will run it, and so move elsewhere what the Neural Engine refuses.
    has_fallback: bool,
}

impl Checker {
    /// Checks `data`, the MIL text or the `.mlmodel` at `path`. Weights are looked for beside it.
    pub fn file(&self, path: &Path, data: &[u8]) -> Result<Report, Error> {
        refuse_lfs_pointer(data).map_err(Error::Placeholder)?;
        let is_named_mil = path.extension().is_some_and(|it| it == "mil");
        match Format::of(data) {
            Some(format) if matches!(format.id, "mil" | "mlmodel") => {}
            None if is_named_mil => {}
            Some(format) => return Err(Error::NotMil(format!("of the format {}", format.id))),
            None => return Err(Error::NotMil("of no known format".into())),
        }
        let root = path.parent().filter(|it| *it != Path::new(""));
        let source = Source {
            data,
            root: root.unwrap_or(Path::new(".")),
            member: "",
            shown_as: None,
            has_fallback: mlmodel::is_model(data),
        };
        let mut report = Report::new(self.target);
        self.program(&source, &mut report)?;
        Ok(report)
    }

    /// Checks a `.mlpackage`, a `.mlmodelc` with all its stages, or any folder with a `model.mil`.
    pub fn folder(&self, path: &Path) -> Result<Report, Error> {
        let mut report = Report::new(self.target);
        self.stage(path, "", &mut report)?;
        if report.functions.is_empty() && report.findings.is_empty() {
            return Err(Error::NoProgram);
        }
        Ok(report)
    }

    /// Checks the bundle or the pipeline stage in `root`. `prefix` is its path within the bundle.
    fn stage(&self, root: &Path, prefix: &str, report: &mut Report) -> Result<(), Error> {
        let folder = Folder::with_loader(root, self.load);
        if let Some(member) = bundle::program_file(&folder) {
            let shown_as = format!("{prefix}{member}");
            let data = folder.read(&member).map_err(|error| Error::Unreadable {
                member: shown_as.clone(),
                error,
            })?;
            let source = Source {
                data: &data,
                root,
                member: &member,
                shown_as: Some(shown_as),
                has_fallback: !prefix.is_empty() || bundle::is_core_ml(&folder),
            };
            return self.program(&source, report);
        }
        let stages = bundle::stages(&folder);
        if stages.is_empty() && prefix.is_empty() && !bundle::is_core_ml(&folder) {
            return Err(Error::NotMil("a folder without a model.mil".into()));
        }
        if stages.is_empty() || prefix.matches('/').count() == MAX_PIPELINE_DEPTH {
            report.pass_over_stage(prefix);
            return Ok(());
        }
        (stages.iter())
            .try_for_each(|it| self.stage(&root.join(it), &format!("{prefix}{it}/"), report))
    }

    fn program(&self, source: &Source<'_>, report: &mut Report) -> Result<(), Error> {
        let is_protobuf = mlmodel::is_model(source.data) || source.member.ends_with(".mlmodel");
        let text = (!is_protobuf).then(|| text::to_utf8(source.data));
        let (program, error) = match &text {
            Some(text) => mil::parse(text),
            None => mlmodel::parse_program(source.data),
        };
        let is_empty = program.functions.is_empty() && error.is_none();
        if is_empty && is_protobuf {
            return Err(Error::NoProgram);
        }

        let folder = Folder::with_loader(source.root, self.load);
        let store = bundle::store_of(&folder, source.member);
        // A program for the compiler itself may be handed its weights in memory.
        let may_lack_files = source.shown_as.is_none();
        let mut weights = Weights::new(store, &program.references, may_lack_files);
        let context = walk::Context {
            target: self.target,
            has_fallback: source.has_fallback,
        };
        let mut walked = walk::program(&program, error.is_none(), context, &mut weights);
        if is_empty {
            walked.add(Fault::new(Code::Syntax, 0, "the program has no function"));
        }
        if let Some(error) = error {
            walked.add(syntax::fault(error, text.as_deref()));
            // Said apart from the finding, which the user may have allowed.
            let file = source.shown_as.as_ref().map(|file| format!(" in {file}"));
            report.unchecked.push(format!(
                "all that follows the syntax error{}",
                file.unwrap_or_default()
            ));
        }
        walked
            .faults
            .retain(|(fault, _)| !self.allow.contains(&fault.code));
        report.unchecked.extend(weights.absent);
        for stage in &program.other_stages {
            report.pass_over_stage(stage);
        }
        report.add(
            walked,
            text.as_deref(),
            source.shown_as.as_deref(),
            source.has_fallback,
        );
        Ok(())
    }
}
