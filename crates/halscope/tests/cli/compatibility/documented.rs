//! `docs/json.md` names every key that is printed, and no key that is not.
//!
//! Keys are matched by name within a command's sections, not by their place in the document.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use halscope_testkit::root;
use serde_json::Value;

use super::cases::groups;
use super::shape::walk;
use super::{FIRST_RELEASE, LATER, binary};

/// Keys that no case can bring out, by command.
const UNREACHABLE: [(&str, &[&str]); 1] = [
    // These describe a wrong digest.
    ("hash-bench", &["index", "expected", "actual"]),
];

/// The commands that a heading such as `run, trace and shake` or `inspect: Apple formats` is about.
fn commands_of(heading: &str) -> Vec<&str> {
    let list = heading.split(':').next().unwrap();
    let names = list.split(", ").flat_map(|part| part.split(" and "));
    names.map(|name| name.split(' ').next().unwrap()).collect()
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '-'))
        .filter(|word| word.starts_with(char::is_lowercase))
}

fn code_spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The words that stand where keys do: in braces, or in a column with "key" in its heading.
fn promised_keys(text: &str) -> BTreeSet<&str> {
    let mut spans = Vec::from_iter(code_spans(text).filter(|span| span.contains('{')));
    for table in text.split("\n\n").filter(|block| block.contains("---|")) {
        let mut rows = table.lines().map(|row| row.split('|'));
        let is_of_keys = |heading: &str| heading.to_lowercase().contains("key");
        if let Some(column) = rows.next().unwrap().position(is_of_keys) {
            let cells = rows.filter_map(|mut row| row.nth(column));
            // What is in parentheses explains a key's values.
            let outside = cells.flat_map(|cell| cell.split(['(', ')']).step_by(2));
            spans.extend(outside.flat_map(code_spans));
        }
    }
    // `[place]` is a list of objects that are described elsewhere, and quotes mark a value.
    let parts = spans.into_iter().filter(|span| !span.starts_with('"'));
    (parts.flat_map(|span| span.split("[place]")).flat_map(words)).collect()
}

fn check(with_iree: bool) {
    let page = fs::read_to_string(root().join("docs/json.md")).unwrap();
    let mut sections = page.split("\n## ");
    let introduction = sections.next().unwrap();
    let mut texts: BTreeMap<Vec<&str>, String> = BTreeMap::new();
    for (heading, text) in sections.map(|section| section.split_once('\n').unwrap()) {
        *texts.entry(commands_of(heading)).or_default() += &format!("\n{}\n", text.trim());
    }

    let mut groups = Vec::from_iter([FIRST_RELEASE, LATER].into_iter().flat_map(groups));
    // `dump` has IREE's keys.
    groups.retain(|group| group.command() != "dump" && !group.name.ends_with("exit codes"));
    let mut faults = Vec::new();
    for (commands, text) in &texts {
        let own: Vec<_> = (groups.extract_if(.., |g| commands.contains(&g.command()))).collect();
        if own.iter().any(|group| group.needs_iree()) != with_iree {
            continue;
        }
        let mut documents = Vec::new();
        for outputs in own.iter().map(|group| group.run(&binary())) {
            documents.extend(outputs.documents);
            faults.extend(outputs.wrong_exits);
        }
        let (keys, values) = keys_and_values(&documents);
        let spans = code_spans(introduction).chain(code_spans(text));
        let named = BTreeSet::from_iter(spans.flat_map(words));
        for key in keys.iter().filter(|key| !named.contains(key.as_str())) {
            faults.push(format!("{commands:?}: `{key}` is not in docs/json.md"));
        }
        let is_excused = |key| {
            (UNREACHABLE.iter()).any(|(name, keys)| commands.contains(name) && keys.contains(&key))
        };
        for key in promised_keys(text) {
            if !(keys.contains(key) || values.contains(key) || is_excused(key)) {
                faults.push(format!(
                    "{commands:?}: no line of later.cases prints `{key}`"
                ));
            }
        }
    }
    let undocumented = groups.iter().map(|group| group.name);
    faults.extend(undocumented.map(|name| format!("docs/json.md has no section for {name}")));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The keys in the documents, and their strings, which a table of keys may name too.
fn keys_and_values(documents: &[Value]) -> (BTreeSet<String>, BTreeSet<&str>) {
    let (mut keys, mut values) = (BTreeSet::new(), BTreeSet::new());
    for document in documents {
        walk(String::new(), document, &mut |path, value| {
            keys.extend(words(path).last().map(str::to_owned));
            values.extend(value.as_str());
        });
    }
    (keys, values)
}

#[test]
fn keys_are_as_documented() {
    check(false);
}

#[test]
#[ignore = "needs IREE's runner"]
fn keys_of_commands_that_run_a_capture_are_as_documented() {
    check(true);
}
