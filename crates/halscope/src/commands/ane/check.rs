//! `halscope ane check`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, TypedValueParser};
use halscope_ane::check::{
    Checker, Code, Detour, Excerpt, Finding, Function, Place, Report, Severity, Target,
};
use halscope_artifact::FileData;
use unicode_width::UnicodeWidthStr;

use crate::Outcome;
use crate::files::Input;
use crate::term::style::{DIM, ERROR, HEADING, WARNING, paint};
use crate::term::{Count, Out, Safe, plural};
use crate::view::{Deny, one_of};

/// How many findings of one code, or detours of one function, the text shows. The JSON has all.
const MAX_ERRORS_SHOWN: u64 = 20;
const MAX_WARNINGS_SHOWN: u64 = 3;
const MAX_DETOURS_SHOWN: usize = 8;

/// Say why Apple's compiler would refuse a MIL program, or keep part of it off the Neural Engine
///
/// Runs on any system. Exits 1 if the program is invalid, or if Apple's compiler is on record as
/// refusing its like. Warnings alone exit 0, unless they are denied. A clean result is no promise
/// that the program compiles.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  halscope ane check testdata/ane/faulty.mil --target h16")]
pub(super) struct Args {
    /// MIL text, a .mlmodelc or a .mlpackage; or - for standard input
    program: PathBuf,

    /// The chip whose limits apply: h13 (M1), h14 (M2), h15 (M3), h16 (M4), h17 (M5) or h18
    #[arg(long, default_value_t)]
    target: Target,

    /// Leave out the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = code_parser())]
    allow: Vec<Code>,

    /// Exit 1 for warnings too
    #[arg(long, value_name = "WHAT")]
    deny: Option<Deny>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn code_parser() -> impl TypedValueParser<Value = Code> {
    let choice = |&code: &Code| (PossibleValue::new(code.name()).help(code.summary()), code);
    one_of(Code::ALL.iter().map(choice))
}

impl Args {
    pub(super) fn run(self, out: &mut Out) -> Result<Outcome> {
        let checker = Checker {
            target: self.target,
            allow: self.allow,
            load: |path| {
                Input::open(path)
                    .map(FileData::new)
                    .map_err(io::Error::other)
            },
        };
        let report = if self.program.is_dir() {
            checker.folder(&self.program)
        } else {
            checker.file(&self.program, &Input::open(&self.program)?)
        };
        let report =
            report.with_context(|| format!("cannot check {}", Input::name(&self.program)))?;
        if self.json {
            out.json(&report)?;
        } else {
            print(out, &self.program, &report)?;
        }
        Ok(Outcome::found_if(report.fails(self.deny.is_some())))
    }
}

pub(super) fn print(out: &mut Out, program: &Path, report: &Report) -> io::Result<()> {
    let mut counts = BTreeMap::new();
    for finding in &report.findings {
        let (count, most) = counts
            .entry(finding.code)
            .or_insert(match finding.severity {
                Severity::Error => (0, MAX_ERRORS_SHOWN),
                Severity::Warning => (0, MAX_WARNINGS_SHOWN),
            });
        *count += 1;
        if count <= most {
            print_finding(out, program, finding)?;
        }
    }
    for (code, (count, most)) in counts.into_iter().filter(|(_, (count, most))| count > most) {
        writeln!(
            out,
            "and {} more of {}; --json has all\n",
            Count(count - most),
            code.name()
        )?;
    }

    for function in &report.functions {
        print_function(out, function, report.target)?;
    }
    for file in &report.unchecked {
        writeln!(out, "not checked: {}", Safe(file))?;
    }
    write!(
        out,
        "{} and {}",
        plural(report.errors, "error"),
        plural(report.warnings, "warning")
    )?;
    if report.errors == 0 {
        write!(
            out,
            ". That is no promise that it compiles: not all of Apple's rules are known."
        )?;
    }
    writeln!(out)
}

fn print_finding(out: &mut Out, program: &Path, finding: &Finding) -> io::Result<()> {
    let (style, severity) = match finding.severity {
        Severity::Error => (ERROR, "error"),
        Severity::Warning => (WARNING, "warning"),
    };
    let title = paint(style, format!("{severity}[{}]", finding.code.name()));
    writeln!(out, "{title}: {}", paint(HEADING, Safe(&finding.message)))?;

    let number = finding
        .line
        .map(|line| line.to_string())
        .unwrap_or_default();
    let margin = " ".repeat(number.len());
    let mut place = match &finding.file {
        Some(member) => program.join(member).display().to_string(),
        None => Input::name(program),
    };
    match (
        finding.line.zip(finding.column),
        &finding.function,
        &finding.operation,
    ) {
        (Some((line, column)), ..) => place += &format!(":{line}:{column}"),
        (_, Some(function), Some(operation)) => {
            place += &format!(", `{operation}` in function {function}")
        }
        (_, Some(function), None) => place += &format!(", function {function}"),
        _ => {}
    }
    writeln!(out, "{margin}{} {}", paint(DIM, "-->"), Safe(place))?;
    if let Some(Excerpt {
        before,
        marked,
        after,
    }) = &finding.excerpt
    {
        let [before, marked, after] =
            [before, marked, after].map(|part| Safe(part.replace('\t', " ")).to_string());
        let (indent, carets) = (
            " ".repeat(before.width()),
            "^".repeat(marked.width().max(1)),
        );
        writeln!(
            out,
            "{} {before}{marked}{after}",
            paint(DIM, format!("{number} |"))
        )?;
        writeln!(
            out,
            "{margin} {} {indent}{}",
            paint(DIM, "|"),
            paint(style, carets)
        )?;
    }
    writeln!(out, "{margin} = help: {}", Safe(&finding.help))?;
    if let Some(evidence) = finding.evidence {
        let (class, phrase) = (finding.class.name(), evidence.certainty.phrase());
        writeln!(out, "{margin} = {class}: {phrase} {}", evidence.source)?;
    }
    writeln!(out)
}

fn print_function(out: &mut Out, function: &Function, target: Target) -> io::Result<()> {
    let stage = function
        .file
        .as_ref()
        .filter(|file| file.contains("/model.mil"));
    let stage = stage.map(|file| format!(" of {file}")).unwrap_or_default();
    let title = paint(HEADING, Safe(format!("function {}{stage}", function.name)));
    write!(
        out,
        "{title}: {}, ",
        plural(function.operations, "operation")
    )?;
    match function.not_inferred.values().sum() {
        0 => writeln!(out, "all of whose types were inferred")?,
        count => {
            let kinds = function
                .not_inferred
                .iter()
                .map(|(kind, count)| format!("{kind} {count}"));
            let kinds = Vec::from_iter(kinds).join(", ");
            writeln!(
                out,
                "of which the types of {} were not inferred ({})",
                Count(count),
                Safe(kinds)
            )?;
        }
    }
    let Some(placement) = &function.placement else {
        return Ok(());
    };
    writeln!(
        out,
        "  {} of the {} computed at run time ({}%) pass every rule for the Neural Engine of {target}",
        Count(placement.on_ane),
        Count(placement.operations),
        // Rounded down, so that 100% means all.
        (100 * placement.on_ane)
            .checked_div(placement.operations)
            .unwrap_or(100),
    )?;
    let place = |Place { operation, line }: &Place| {
        let line = line.map(|line| format!(" (line {line})"));
        Safe(format!("`{operation}`{}", line.unwrap_or_default()))
    };
    for Detour {
        leaves,
        returns,
        operations,
        codes,
    } in placement.detours.iter().take(MAX_DETOURS_SHOWN)
    {
        let codes = Vec::from_iter(codes.iter().map(|code| code.name())).join(", ");
        write!(
            out,
            "  leaves it at {} for {} ({codes}), ",
            place(leaves),
            plural(*operations, "operation")
        )?;
        match returns {
            Some(returns) => writeln!(out, "and returns at {}", place(returns))?,
            None => writeln!(out, "and does not return")?,
        }
    }
    match placement.detours.len().saturating_sub(MAX_DETOURS_SHOWN) {
        0 => Ok(()),
        more => writeln!(out, "  and leaves it {}", plural(more as u64, "more time")),
    }
}
