//! What holds for every command that reads a capture or writes a file.

use std::fs;
use std::io::{Read, Write};
use std::process::Stdio;

use halscope_testkit::capture::{Builder, UNORDERED, boundaries, random, slot};
use halscope_testkit::{Folder, Program, testdata};

use crate::halscope;

const READERS: [&str; 4] = ["dump", "info", "steps", "check"];

fn mlp() -> Vec<u8> {
    fs::read(testdata("captures/mlp-task.ireereplay")).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

#[test]
fn bad_usage_exits_2() {
    let run = halscope().arg("--no-such-flag").exits(2);
    assert!(run.stderr.contains("--no-such-flag"));
}

#[test]
fn a_capture_may_be_compressed_or_piped_whatever_its_name() {
    let (folder, plain) = (Folder::default(), mlp());
    let (front, back) = plain.split_at(1000);
    let expected = halscope()
        .arg("dump")
        .arg(folder.write("plain.gz", &plain))
        .exits(0)
        .stdout;
    for packed in [
        plain.clone(),
        gzip(&plain),
        zstd(&plain),
        [gzip(front), gzip(back)].concat(),
        [zstd(front), zstd(back)].concat(),
    ] {
        let file = folder.write("capture", &packed);
        assert_eq!(halscope().arg("dump").arg(file).exits(0).stdout, expected);
        for pipe in ["-", "/dev/stdin"] {
            assert_eq!(
                halscope()
                    .args(["dump", pipe])
                    .stdin(packed.clone())
                    .exits(0)
                    .stdout,
                expected
            );
        }
    }
}

#[test]
fn a_model_or_its_arrays_in_place_of_a_capture_is_told_where_it_goes() {
    let folder = Folder::default();
    for (file, way_out) in [
        (testdata("ir/dense.onnx"), "`halscope record` makes"),
        (testdata("ir/mlp.mlir"), "`halscope record` makes"),
        (folder.write("layers.npz", b"PK\x03\x04"), "--reference"),
        (
            folder.write("lfs.onnx", b"version https://git-lfs"),
            "git lfs pull",
        ),
    ] {
        let stderr = halscope().arg("info").arg(file).exits(2).stderr;
        assert!(stderr.contains(way_out), "{stderr}");
    }
}

#[test]
fn a_stream_too_long_for_the_heap_is_read_whole() {
    let mut builder = Builder::default();
    let buffer = builder.allocate(9 << 20);
    builder.host_write(buffer, 0, &vec![7; 9 << 20]);
    let packed = zstd(&builder.finish());
    let info = halscope()
        .args(["info", "--json", "-"])
        .stdin(packed.clone())
        .exits(0);
    assert_eq!(info.json()["inputs"]["bytes"], 9 << 20);

    let limited = halscope()
        .args(["info", "--max-decompressed=1MiB", "-"])
        .stdin(packed)
        .exits(2);
    assert!(
        limited
            .stderr
            .contains("more than 1.0 MiB; --max-decompressed"),
        "{limited:?}"
    );
}

#[test]
fn a_torn_archive_gives_what_it_holds() {
    let capture = random(1, 3000);
    for packed in [gzip(&capture), zstd(&capture)] {
        let run = halscope()
            .args(["dump", "-"])
            .stdin(&packed[..packed.len() * 2 / 3])
            .exits(1);
        assert!(run.stdout.lines().count() > 1000);
        assert!(
            run.stderr.contains("decompression fails") && run.stderr.contains("damaged at byte")
        );
    }
}

#[test]
fn the_wrong_kind_of_file_is_told_what_it_is() {
    let folder = Folder::default();
    for (path, says) in [
        (folder.write("empty", ""), "it is empty"),
        (folder.join("missing"), "No such file"),
        (folder.path().to_owned(), "is a directory"),
        (
            testdata("executables/mlp.vmfb"),
            "(.vmfb); `halscope inspect`",
        ),
        (testdata("captures/params.irpa"), "parameter archive"),
        (
            folder.write("packed", gzip(b"hello")),
            "once decompressed, not an IREE capture",
        ),
        (folder.write("short", &mlp()[..20]), "damaged at byte 0"),
        ("/dev/zero".into(), "does not start with `IRRP`"),
    ] {
        for command in READERS {
            let run = halscope().arg(command).arg(&path).exits(2);
            assert!(
                run.stderr.contains(says) && run.stderr.contains(path.to_str().unwrap()),
                "{run:?}"
            );
            assert_eq!(run.stdout, "");
        }
    }
}

#[test]
fn damage_is_located_and_what_precedes_it_is_given() {
    let whole = mlp();
    let start = boundaries(&whole)[60];
    let mut corrupt = whole.clone();
    corrupt[start + 16] = 0xff;
    let mut unclosed = whole.clone();
    unclosed[16..24].fill(0);
    let located = format!("at byte {start}, record 60");
    let lost = format!("{} bytes are lost", whole.len() - start);
    for (bytes, says) in [
        (&whole[..start + 5], [&*located, &lost]),
        (&whole[..start], [&located, &lost]),
        (&corrupt, [&located, &lost]),
        (&unclosed, ["never closed", "killed"]),
        (
            &[&whole[..], b"xyz"].concat(),
            ["3 trailing bytes", "after the end"],
        ),
    ] {
        for (command, shows) in
            READERS
                .into_iter()
                .zip(["#59 ", "3 dispatches", "softmax", "damaged"])
        {
            let run = halscope().args([command, "-"]).stdin(bytes).exits(1);
            assert!(says.iter().all(|says| run.stderr.contains(says)), "{run:?}");
            assert!(run.stdout.contains(shows), "{run:?}");
        }
    }
}

#[test]
fn only_dump_reads_another_version() {
    let mut fork = mlp();
    fork[4..8].copy_from_slice(&[14, 0, 8, 0]);
    for (command, code) in READERS.into_iter().zip([1, 2, 2, 2]) {
        let run = halscope()
            .args([command, "-"])
            .stdin(fork.clone())
            .exits(code);
        assert!(
            run.stderr
                .contains("format 14.8, and halscope decodes 1.0 and 2.0"),
            "{run:?}"
        );
    }
}

#[test]
fn names_cannot_drive_the_terminal() {
    let name = "\x1b[2J\r\nevil\x07";
    let mut b = Builder::default();
    b.begin_scope(name);
    b.external_file(name, 1);
    let (kernels, commands) = (b.executable(&[(name, 0, 0)]), b.begin(true, 0));
    b.dispatch(commands, (kernels, 0), &[], &[slot(0, 0, 4)]);
    b.end(commands);
    b.execute(commands, &[], UNORDERED);
    for command in READERS {
        let run = halscope().args([command, "-"]).stdin(b.finish()).run();
        let all = run.stdout + &run.stderr;
        assert!(all.contains("evil") && !all.contains("\nevil"), "{all}");
        assert!(!all.contains(['\x1b', '\r', '\x07']), "{all}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::default();
    let capture = folder.write("large", random(1, 10_000));
    let mut command = halscope().arg("dump").arg(capture).into_command();
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 100])
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

#[test]
fn a_closed_pipe_does_not_hide_a_verdict() {
    let folder = Folder::default();
    let list = folder.write("list", format!("{:064}  README.md\n", 0));
    let list = list.to_str().unwrap();
    let [a, b] = ["mlp", "nan"].map(|name| format!("testdata/captures/{name}.ireereplay"));
    for arguments in [
        &["check", "testdata/damaged/crash.ireereplay"][..],
        &["diff", &a, &b],
        &["inspect", "--diff", &a, &b],
        &["hash", "--check", list],
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = halscope().args(arguments).into_command();
        let output = command.stdout(closed).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments:?}");
    }
}

#[test]
fn what_would_be_ignored_or_misread_is_refused() {
    let folder = Folder::default();
    let capture = folder.write("mlp", mlp());
    for (arguments, message) in [
        ("extract mlp -o -", "cannot go to standard output"),
        ("report mlp -o out --atol 1 --values", "--against"),
        ("report mlp -o out --device local-sync", "--values"),
        ("hash --each 1 -o mlp --force", "is an input"),
        ("hash-bench --count 1,000", "expected a count"),
    ] {
        let mut command = halscope().args(arguments.split(' ')).into_command();
        let stdin = fs::File::open(&capture).unwrap();
        let output = command
            .current_dir(folder.path())
            .stdin(stdin)
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{arguments}");
        assert!(stderr.contains(message), "{arguments}: {stderr}");
    }
    assert_eq!(folder.names(), ["mlp"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_under_stdout_is_exit_2() {
    for arguments in READERS
        .map(|command| [command, "testdata/captures/mlp.ireereplay"])
        .into_iter()
        .chain([["info", "--help"]])
    {
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let output = halscope()
            .args(arguments)
            .into_command()
            .stdout(full)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"));
    }
}

#[test]
fn a_write_that_fails_midway_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::default();
    let out = folder.write("out", "old");
    Program::new("sh")
        .args([
            "-c",
            "ulimit -f 4; exec \"$@\"",
            "sh",
            env!("CARGO_BIN_EXE_halscope"),
        ])
        .args([
            "repair",
            "testdata/damaged/crash.ireereplay",
            "--force",
            "-o",
        ])
        .arg(&out)
        .exits(2);
    assert_eq!(folder.names(), ["out"]);
    assert_eq!(fs::read(out).unwrap(), b"old");
}

#[test]
fn an_output_replaces_only_by_force_and_never_an_input() {
    let folder = Folder::default();
    let (input, out) = (folder.write("in", mlp()), folder.write("out", "old"));
    let repair = |to| halscope().arg("repair").arg(&input).arg("-o").arg(to);
    assert!(repair(&out).exits(2).stderr.contains("--force"));
    assert!(
        repair(&input)
            .arg("--force")
            .exits(2)
            .stderr
            .contains("is an input")
    );
    let link = folder.join("link");
    std::os::unix::fs::symlink(&out, &link).unwrap();
    repair(&link).arg("--force").exits(0);
    assert_eq!(fs::read(&out).unwrap().len(), mlp().len());
    assert_eq!(fs::read(&input).unwrap(), mlp());
}
