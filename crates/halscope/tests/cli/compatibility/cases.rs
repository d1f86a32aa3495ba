//! Running the command lines of a `.cases` file.
//!
//! `[name]` opens a group, whose first word is its command. Every other line is an exit code and
//! the arguments, in which `$C` and the like stand for [folders](FOLDERS). The lines of a group
//! run in order, in a folder that holds `testdata` and the files of [`write_inputs`].

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use halscope_testkit::capture::{Builder, UNORDERED, range};
use halscope_testkit::{Folder, Program, testdata, tool};
use serde_json::{Deserializer, Value};

const FOLDERS: [(&str, &str); 6] = [
    ("$A", "testdata/ane"),
    ("$C", "testdata/captures"),
    ("$D", "testdata/damaged"),
    ("$M", "testdata/coreml"),
    ("$S", "testdata/synthetic"),
    ("$X", "testdata/executables"),
];

/// Command lines whose outputs are looked at together.
pub(super) struct Group {
    pub(super) name: &'static str,
    cases: Vec<(i32, &'static str)>,
}

/// What the cases of a group did.
#[derive(Default)]
pub(super) struct Outputs {
    /// Every JSON document and line that they printed.
    pub(super) documents: Vec<Value>,
    /// A message for each case that exited with another code than its own.
    pub(super) wrong_exits: Vec<String>,
}

pub(super) fn groups(file: &'static str) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let is_blank = |line: &str| line.is_empty() || line.starts_with('#');
    for line in file.lines().filter(|line| !is_blank(line)) {
        if let Some(name) = line.strip_prefix('[') {
            let (name, cases) = (name.trim_end_matches(']'), Vec::new());
            groups.push(Group { name, cases });
        } else {
            let (code, arguments) = line.split_once(' ').expect("an exit code and arguments");
            let group = groups.last_mut().expect("a group comes first");
            group.cases.push((code.parse().unwrap(), arguments));
        }
    }
    groups
}

impl Group {
    pub(super) fn command(&self) -> &'static str {
        self.name.split(' ').next().unwrap()
    }

    pub(super) fn needs_iree(&self) -> bool {
        [
            "run", "verify", "trace", "explain", "compare", "shake", "isolate", "profile",
        ]
        .contains(&self.command())
    }

    pub(super) fn run(&self, binary: &Path) -> Outputs {
        let folder = Folder::default();
        write_inputs(&folder);
        let mut outputs = Outputs::default();
        for &(code, line) in &self.cases {
            let expand = |line: String, (short, long): &(&str, &str)| line.replace(short, long);
            let line = FOLDERS.iter().fold(line.to_owned(), expand);
            let mut program = Program::new(binary).args(line.split(' '));
            if self.needs_iree() {
                program = program.env("HALSCOPE_RUNNER", tool("iree-run-replay"));
            }
            let run = program.cwd(folder.path()).run();
            if run.code != Some(code) {
                let (found, stderr) = (run.code, &run.stderr);
                let message = format!("`halscope {line}` exits {found:?}, not {code}: {stderr}");
                outputs.wrong_exits.push(message);
            }
            if line.contains("--json") || line.contains("jsonl") {
                let documents = Deserializer::from_slice(&run.bytes).into_iter();
                (outputs.documents).extend(documents.map(|document| document.expect(&line)));
            }
        }
        outputs
    }
}

/// Inputs for the keys that no file in `testdata` brings out.
fn write_inputs(folder: &Folder) {
    symlink(testdata(""), folder.join("testdata")).unwrap();
    let hwx = fs::read(testdata("ane/h13.hwx")).unwrap();
    folder.write("torn.hwx", &hwx[..hwx.len() / 2]);
    for name in ["torn.mil", "torn.mlmodelc/model.mil"] {
        folder.write(name, "program(1.3)\n{\n    func main<ios18>(");
    }
    folder.write("crashing.ireereplay", with_illegal_instruction());
    folder.write("wrong.sums", format!("{:064}  torn.mil\n", 0));

    let mut builder = Builder::default();
    builder.begin_scope("prefill");
    let [source, target] = [(); 2].map(|()| builder.allocate(8));
    let constant = builder.allocate_constant(8);
    builder.host_write(constant, 0, b"constant");
    builder.host_write(source, 0, b"an input");
    let file = builder.external_file("weights", 8);
    builder.file_write(range(source, 0, 8), file, 0, UNORDERED);
    let commands = builder.begin(true, 0);
    builder.fill(commands, range(target, 0, 8), 1);
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.end_scope("prefill");
    builder.allocate(8);
    builder.fail_last(8);
    folder.write("built.ireereplay", builder.finish());

    let mut builder = Builder::default();
    let buffer = builder.allocate(8);
    let commands = builder.begin(true, 0);
    for _ in 0..150 {
        builder.fill(commands, range(buffer, 8, 8), 1);
        builder.barrier(commands);
    }
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    folder.write("many-errors.ireereplay", builder.finish());

    let mut builder = Builder::default();
    let [source, target] = [(); 2].map(|()| builder.allocate(64));
    let commands = builder.begin(true, 0);
    builder.copy(commands, range(source, 0, 64), range(target, 0, 64));
    builder.end(commands);
    builder.execute(commands, &[], UNORDERED);
    builder.host_read(target, 0, 64);
    folder.write("uninitialised.ireereplay", builder.finish());
}

/// `mlp`, whose first kernel starts with x86's `ud2` in place of its prologue.
fn with_illegal_instruction() -> Vec<u8> {
    const PROLOGUE: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];
    const UD2: [u8; 2] = [0x0f, 0x0b];

    let mut capture = fs::read(testdata("captures/mlp.ireereplay")).unwrap();
    let at = capture.windows(4).position(|code| code == PROLOGUE);
    capture[at.unwrap()..][..UD2.len()].copy_from_slice(&UD2);
    capture
}
