//! Running a program and looking at what it did.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use serde_json::Value;

/// A command line, which runs in the root of the repository unless told otherwise.
pub struct Program {
    command: Command,
    stdin: Vec<u8>,
}

impl Program {
    /// Starts a command line.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command
            .current_dir(crate::root())
            .env_remove("CLICOLOR_FORCE");
        Self {
            command,
            stdin: Vec::new(),
        }
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets the working folder.
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Pipes these bytes to it.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    /// The command, for tests that wire its streams or signal it.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs it to its end.
    pub fn run(mut self) -> Run {
        let mut child = (self.command.stdin(Stdio::piped()))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("{:?}: {error}", self.command));
        let mut pipe = child.stdin.take().unwrap();
        // The program may end without reading all of it.
        let feeder = thread::spawn(move || drop(pipe.write_all(&self.stdin)));
        let output = child.wait_with_output().unwrap();
        feeder.join().unwrap();
        Run {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            bytes: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Runs it, and asserts its exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        let line = format!("{:?}", self.command);
        let run = self.run();
        let start: String = run.stdout.chars().take(2000).collect();
        assert_eq!(run.code, Some(code), "{line}\n{start}\n{}", run.stderr);
        run
    }
}

/// What a program did.
#[derive(Debug)]
pub struct Run {
    /// Its exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Its standard output, as text.
    pub stdout: String,
    /// Its standard output, exactly.
    pub bytes: Vec<u8>,
    /// Its standard error.
    pub stderr: String,
}

impl Run {
    /// Its standard output as one JSON document.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).expect("one JSON document")
    }

    /// Its standard output as JSON Lines.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        let text = str::from_utf8(&self.bytes).expect("UTF-8");
        (text.lines().map(serde_json::from_str))
            .collect::<Result<_, _>>()
            .expect("JSON Lines")
    }
}
