//! The commands and flags that a binary's help lists.

use std::collections::BTreeSet;
use std::path::Path;

use halscope_testkit::Program;

/// A line for each command, each spelling of a flag, and each value that a flag offers.
pub(super) fn flags_of(binary: &Path) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    add_command(binary, &[], &mut lines);
    lines
}

fn add_command(binary: &Path, words: &[&str], lines: &mut BTreeSet<String>) {
    let help = Program::new(binary).args(words).arg("-h").exits(0).stdout;
    let command = [&["halscope"], words].concat().join(" ");
    for paragraph in help.split("\n\n") {
        let lists_commands = words.is_empty() || paragraph.starts_with("Commands:");
        if paragraph.starts_with("Example") {
            continue;
        }
        for entry in entries(paragraph) {
            let name = entry.split(' ').next().unwrap();
            if name.starts_with('-') {
                lines.extend(spellings(&entry).map(|flag| format!("{command} {flag}")));
            } else if lists_commands && name != "help" && name.starts_with(char::is_lowercase) {
                add_command(binary, &[words, &[name]].concat(), lines);
            }
        }
    }
    lines.insert(command);
}

/// The entries of a list in the help, each with its wrapped lines joined.
fn entries(paragraph: &str) -> Vec<String> {
    /// A flag without a short form is indented this far, and a wrapped line further.
    const MAX_INDENT: usize = 6;

    let mut entries: Vec<String> = Vec::new();
    for line in paragraph.lines().filter(|line| line.starts_with("  ")) {
        let text = line.trim_start();
        match entries.last_mut() {
            Some(entry) if line.len() - text.len() > MAX_INDENT => *entry += &format!("  {text}"),
            _ => entries.push(text.to_owned()),
        }
    }
    entries
}

/// `-o VALUE` and `--out VALUE` for `-o, --out <DIR>  Save…`, and `--format text` for a choice.
fn spellings(entry: &str) -> impl Iterator<Item = String> {
    let (usage, description) = entry.split_once("  ").unwrap_or((entry, ""));
    let description = Vec::from_iter(description.split_whitespace()).join(" ");
    let listed = |label: &str| -> Vec<String> {
        let rest = description.split_once(label).map_or("", |(_, rest)| rest);
        let list = rest.split(']').next().unwrap();
        list.split_terminator(", ").map(str::to_owned).collect()
    };
    let (names, takes_value) = match usage.split_once(['<', '[']) {
        Some((names, _)) => (names, " VALUE"),
        None => (usage, ""),
    };
    let names = Vec::from_iter(names.trim().split(", ").map(str::to_owned));
    let long = names.last().unwrap().clone();
    let choices = listed("[possible values: ").into_iter();
    ([names, listed("[alias: "), listed("[aliases: ")].concat())
        .into_iter()
        .map(move |name| name + takes_value)
        .chain(choices.map(move |choice| format!("{long} {choice}")))
}
