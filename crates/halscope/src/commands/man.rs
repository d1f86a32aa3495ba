//! `halscope man`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

use crate::files::OutputFolder;
use crate::term::{Out, Safe, plural};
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
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let mut root = cli::definition().disable_help_subcommand(true);
        root.build();
        let mut folder = OutputFolder::create(&self.out, self.force, &[])?;
        let pages = plural(add_pages(&root, &mut folder)?, "page");
        folder.commit()?;
        writeln!(out, "wrote {pages} to {}", Safe(self.out.display()))?;
        Ok(Outcome::Clean)
    }
}

/// Adds the page of a command and those of its subcommands, and counts them.
fn add_pages(command: &Command, folder: &mut OutputFolder) -> Result<usize> {
    let page = Man::new(command.clone()).source(concat!("halscope ", env!("CARGO_PKG_VERSION")));
    folder.add(page.get_filename(), |to| page.render(to))?;
    (command.get_subcommands()).try_fold(1, |pages, sub| Ok(pages + add_pages(sub, folder)?))
}
