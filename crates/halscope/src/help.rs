//! The layout of the help: commands by job, and examples that can be pasted.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// Every command belongs to one of these, which a test checks.
const JOBS: [(&str, &[&str]); 8] = [
    ("Make a capture, with IREE's compiler", &["record"]),
    ("Read a capture", &["info", "steps", "report", "dump"]),
    ("Check a capture, without a device", &["check", "diff"]),
    (
        "Run a capture, with IREE's runner",
        &[
            "run", "verify", "trace", "explain", "compare", "profile", "isolate", "shake",
        ],
    ),
    (
        "Make files of a capture",
        &["extract", "rewrite", "repair", "export"],
    ),
    ("Compiled artifacts", &["inspect", "ane"]),
    ("Hashing", &["hash", "hash-bench"]),
    ("Set up", &["completions", "man"]),
];

const TOP: &str = "{about-with-newline}\n{usage-heading} {usage}\n";

/// Lays out the help of `root` and of every command under it.
pub(crate) fn lay_out(root: Command) -> Command {
    let page = by_job(&root);
    with_example(root, page)
}

/// Ends a page with its command's example. Only what is part of a template escapes wrapping, which
/// would break a command line in two.
fn with_example(command: Command, mut page: StyledStr) -> Command {
    if let Some(example) = command.get_after_help() {
        let _ = write!(page, "\n\n{example}");
    }
    command
        .help_template(page)
        .mut_subcommands(|command| with_example(command, format!("{TOP}\n{{all-args}}").into()))
}

fn by_job(root: &Command) -> StyledStr {
    let styles = root.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let names = root.get_subcommands().map(|command| command.get_name());
    let width = names.map(str::len).max().unwrap_or(0);

    let mut page = StyledStr::from(TOP);
    for (job, names) in JOBS {
        let _ = writeln!(page, "\n{header}{job}:{header:#}");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about());
            let about = about.map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(page, "  {literal}{name:width$}{literal:#}  {about}");
        }
    }
    let _ = write!(page, "\n{header}Options:{header:#}\n{{options}}");
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_one_job() {
        let root = crate::cli::definition();
        let mut defined: Vec<_> = root.get_subcommands().map(Command::get_name).collect();
        let mut listed = JOBS.map(|(_, names)| names).concat();
        defined.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, defined);
    }

    #[test]
    fn the_definition_is_consistent() {
        crate::cli::definition().debug_assert();
    }
}
