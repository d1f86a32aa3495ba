//! The manual: its examples give the output that it shows, and its links lead somewhere.
//!
//! An example is a `$ command` line in a `console` block. The lines after it are its stdout and
//! stderr together, where `...` stands for any lines. It must exit 0, unless its line ends in a
//! comment such as `# exits 1`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use halscope_testkit::{Folder, Program, files_in, root, testdata, tool};

/// A page that has any of these in an example needs IREE's tools.
const EXECUTING: [&str; 11] = [
    "halscope explain",
    "halscope record",
    "halscope run",
    "halscope verify",
    "halscope trace",
    "halscope compare",
    "halscope isolate",
    "halscope shake",
    "--values",
    "--against",
    "iree-",
];

fn pages() -> Vec<PathBuf> {
    let mut pages = files_in(root().join("docs"), ".md");
    pages.push(root().join("README.md"));
    pages
}

/// Each command of a page, with its output.
fn examples(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut examples: Vec<(&str, Vec<&str>)> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| *line != "```") {
            match line.strip_prefix("$ ") {
                Some(command) => examples.push((command, Vec::new())),
                None => examples
                    .last_mut()
                    .expect("a command comes first")
                    .1
                    .push(line),
            }
        }
    }
    examples
}

fn exit_code(command: &str) -> i32 {
    let comment = command.rsplit_once("# exits ");
    comment.map_or(0, |(_, code)| code.parse().expect(command))
}

fn matches(expected: &[&str], found: &[&str]) -> bool {
    match expected.split_first() {
        None => found.is_empty(),
        Some((line, rest)) if line.trim() == "..." => {
            (0..=found.len()).any(|skipped| matches(rest, &found[skipped..]))
        }
        Some((line, rest)) => {
            found
                .first()
                .is_some_and(|first| first.trim_end() == line.trim_end())
                && matches(rest, &found[1..])
        }
    }
}

/// Runs each page's examples in order, in a folder that has only `testdata`.
fn run_examples(with_iree: bool) {
    let mut programs = vec![PathBuf::from(env!("CARGO_BIN_EXE_halscope"))];
    if with_iree {
        programs.extend(["iree-run-replay", "iree-compile"].map(tool));
    }
    let folders = programs
        .iter()
        .filter_map(|program| program.parent().map(Path::to_owned));
    let inherited = env::var_os("PATH").unwrap();
    let path = env::join_paths(folders.chain(env::split_paths(&inherited))).unwrap();

    let (mut ran, mut stale) = (0, String::new());
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let examples = examples(&text);
        let executes = |command: &str| EXECUTING.iter().any(|word| command.contains(word));
        if examples.iter().any(|(command, _)| executes(command)) != with_iree {
            continue;
        }
        let folder = Folder::default();
        std::os::unix::fs::symlink(testdata(""), folder.join("testdata")).unwrap();
        for (command, expected) in examples {
            let shell = Program::new("sh")
                .arg("-c")
                .arg(format!("exec 2>&1; {command}"));
            let run = shell.env("PATH", &path).cwd(folder.path()).run();
            let (found, code) = (run.stdout, run.code);
            if code != Some(exit_code(command)) {
                stale += &format!("{}: `{command}` exits {code:?}\n", page.display());
            }
            if !matches(&expected, &found.lines().collect::<Vec<_>>()) {
                stale += &format!("{} should have:\n$ {command}\n{found}\n", page.display());
            }
            ran += 1;
        }
    }
    assert!(ran > 0 && stale.is_empty(), "{stale}");
}

#[test]
fn examples_print_what_is_shown() {
    run_examples(false);
}

#[test]
#[ignore = "needs IREE's tools"]
fn examples_that_run_a_capture_print_what_is_shown() {
    run_examples(true);
}

#[test]
fn links_lead_to_files_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    for page in pages() {
        let name = page.strip_prefix(root()).unwrap().display().to_string();
        assert!(
            name == "README.md" || readme.contains(&format!("]({name})")),
            "{name}"
        );
        for link in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap();
            let exists = page.with_file_name(target).exists();
            assert!(exists || target.starts_with("https://"), "{name}: {target}");
        }
    }
}
