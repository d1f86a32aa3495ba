//! `halscope man`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

use crate::files::OutputFolder;
use crate::term::{self, plural};
use crate::{Outcome, cli};

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  halscope man -o man/man1")]
pub(crate) struct Args {
    /// The folder to write to, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// Replace pages that exist
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Outcome> {
        let mut root = cli::definition().disable_help_subcommand(true);
        root.build();
        let mut folder = OutputFolder::create(&self.out, self.force, &[])?;
        let pages = plural(add_pages(&root, &mut folder)?, "page");
        folder.commit()?;
        term::note(format_args!("wrote {pages} to {}", self.out.display()));
        Ok(Outcome::Clean)
    }
}

/// Adds the page of a command and those of its subcommands, and counts them.
fn add_pages(command: &Command, folder: &mut OutputFolder) -> Result<usize> {
    let ending = command.get_after_help().map(ToString::to_string);
    let page = Man::new(command.clone().after_help(None::<&str>))
        .source(concat!("halscope ", env!("CARGO_PKG_VERSION")));
    folder.add(page.get_filename(), |to| {
        page.render(to)?;
        write_ending(to, &ending.unwrap_or_default())
    })?;
    (command.get_subcommands()).try_fold(1, |pages, sub| Ok(pages + add_pages(sub, folder)?))
}

/// What a command's help ends with. The example is not filled or hyphenated, so it can be pasted.
fn write_ending(to: &mut dyn Write, ending: &str) -> io::Result<()> {
    let ending = ending
        .replace('\\', "\\e")
        .replace('-', "\\-")
        .replace('\'', "\\(aq");
    let (note, example) = ending.split_once("Example").unwrap_or((&ending, ""));
    let example = example.split_once('\n').unwrap_or_default().1;
    if !note.is_empty() {
        writeln!(to, ".SH NOTES\n{}", note.trim_end())?;
    }
    writeln!(to, ".SH EXAMPLE\n.nf\n{example}\n.fi")
}
