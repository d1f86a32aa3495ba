//! Help, man pages and completions, which all come from one definition.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use halscope_testkit::{Folder, Program, testdata, tool};

use crate::halscope;

/// The words of each command, such as `["ane", "patch"]`, as the help pages list them.
fn commands(parent: &[String]) -> Vec<Vec<String>> {
    let help = halscope().args(parent).arg("-h").exits(0).stdout;
    let lists = help.split("\n\n").filter(|paragraph| match parent {
        [] => !paragraph.starts_with("Example"),
        _ => paragraph.starts_with("Commands:"),
    });
    let names = (lists.flat_map(str::lines))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| name.starts_with(char::is_lowercase) && *name != "help");
    let words = names.map(|name| [parent, &[name.to_owned()]].concat());
    (words.flat_map(|words| [commands(&words), vec![words]].concat())).collect()
}

/// The heading and the command lines of the example that ends a command's help.
fn example(command: &[String]) -> (String, String) {
    let narrow = halscope().env("COLUMNS", "40");
    let help = narrow.args(command).arg("--help").exits(0).stdout;
    let last = help.trim_end().rsplit("\n\n").next().unwrap();
    assert!(last.starts_with("Example"), "{command:?} ends with {last}");
    let (heading, lines) = last.split_once('\n').unwrap();
    (heading.to_owned(), lines.to_owned())
}

#[test]
fn the_front_page_lists_commands_by_job() {
    let help = halscope().arg("--help").exits(0).stdout;
    assert!(help.contains("Read a capture:\n  info "), "{help}");
    assert!(help.lines().all(|line| line.len() <= 100), "{help}");
    assert_eq!(halscope().exits(2).stderr, help);
}

#[test]
fn each_example_is_of_its_command_and_is_not_wrapped() {
    let commands = commands(&[]);
    assert!(commands.iter().any(|words| *words == ["ane", "patch"]));
    for command in commands {
        let (_, lines) = example(&command);
        assert!(
            lines.contains(&format!("halscope {}", command.join(" "))),
            "{lines}"
        );
        assert!(
            lines.lines().all(|line| line.starts_with("  halscope ")),
            "{lines}"
        );
    }
}

#[test]
#[ignore = "needs IREE's runner"]
fn each_example_works() {
    let programs = [
        env!("CARGO_BIN_EXE_halscope").into(),
        tool("iree-run-replay"),
        tool("iree-compile"),
    ];
    let folders = programs.iter().map(|path| path.parent().unwrap());
    let path = env::join_paths(folders.chain(["/usr/bin", "/bin"].map(Path::new))).unwrap();
    for command in commands(&[]).into_iter().chain([Vec::new()]) {
        let (heading, lines) = example(&command);
        if heading.contains("on macOS") {
            continue;
        }
        let folder = Folder::default();
        symlink(testdata(""), folder.join("testdata")).unwrap();
        let shell = Program::new("sh").args(["-ec", &lines]).env("PATH", &path);
        let run = shell.cwd(folder.path()).run();
        // An example may well find something, which is exit 1.
        assert!(matches!(run.code, Some(0 | 1)), "{lines}\n{}", run.stderr);
        assert!(
            !run.stdout.is_empty() || folder.names().len() > 1,
            "{lines}"
        );
    }
}

#[test]
fn each_command_has_a_man_page_with_its_example() {
    let folder = Folder::default();
    halscope().args(["man", "-o"]).arg(folder.path()).exits(0);
    let commands = commands(&[]);
    assert_eq!(folder.names().len(), commands.len() + 1);
    for command in commands {
        let name = format!("halscope-{}.1", command.join("-"));
        let page = fs::read_to_string(folder.join(&name)).unwrap();
        assert!(
            page.contains(".SH SYNOPSIS") && page.contains(".SH EXAMPLE\n.nf\n  halscope"),
            "{name}"
        );
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = halscope().args(["completions", "bash"]).exits(0).stdout;
    for (line, expected) in [("ext", "extract\n"), ("diff --rem", "--remap\n")] {
        let ask = format!(
            "{script}\nCOMP_WORDS=(halscope {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n\
             _halscope halscope ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}\n\
             echo ${{COMPREPLY[@]}}"
        );
        assert_eq!(Program::new("bash").stdin(ask).exits(0).stdout, expected);
    }
    for shell in ["zsh", "fish"] {
        let script = halscope().args(["completions", shell]).exits(0).stdout;
        assert!(script.contains("embed-files"), "{shell}");
    }
}

#[test]
fn a_flag_of_another_command_is_met_with_what_does_its_job() {
    for (words, said) in [
        ("trace FILE -o DIR", "--save DIR"),
        ("isolate FILE --kernel=x", "`halscope steps`"),
        ("rewrite FILE --ir x", "--attach-ir"),
        ("dump FILE --json", "--format=jsonl"),
        ("run FILE --stop-at nan", "--stop-at is a flag of: trace"),
    ] {
        let stderr = halscope().args(words.split(' ')).exits(2).stderr;
        assert!(stderr.contains(said), "{words}: {stderr}");
        assert!(!stderr.contains("as a value"), "{words}: {stderr}");
    }
}
