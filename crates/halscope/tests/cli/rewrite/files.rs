//! `--embed-files` and `--remap`.

use std::fs;

use halscope_testkit::capture::{Builder, UNORDERED, range};
use halscope_testkit::{Folder, testdata};

use super::{holds, refused, rewrite, rewrite_exits, sample, steps};
use crate::halscope;

fn weights() -> Vec<u8> {
    fs::read(testdata("captures/params.irpa")).unwrap()
}

#[test]
fn embedding_takes_only_the_ranges_that_are_read() {
    let weights = weights();
    let (output, run) = rewrite_exits(0, &sample("params-digest"), "--embed-files");
    assert!(
        run.stderr.contains("embedded 640 B") && !run.stderr.contains("warning"),
        "{run:?}"
    );
    assert!(holds(&output, &weights[256..768]) && holds(&output, &weights[768..896]));
    let before = fs::metadata(sample("params-digest")).unwrap().len() as usize;
    assert_eq!(output.len(), before + 640);
    let dump = halscope().args(["dump", "-"]).stdin(output).exits(0);
    assert!(dump.stdout.contains("hermetic: yes"));

    let (output, _) = rewrite_exits(0, &sample("params-digest"), "--embed-files --until 1");
    assert!(holds(&output, &weights[256..768]) && !holds(&output, &weights[768..896]));
}

#[test]
fn a_copied_file_is_used_with_a_warning_and_a_wrong_one_is_refused() {
    let (_, run) = rewrite_exits(0, &sample("params-ref"), "--embed-files");
    assert!(
        run.stderr.contains("only its length could be checked"),
        "{run:?}"
    );

    let (folder, mut changed) = (Folder::default(), weights());
    changed[4000] ^= 1;
    folder.write("changed", &changed);
    folder.write("short", &changed[1..]);
    for embed in ["", "--embed-files"] {
        for (name, says) in [
            ("changed", "does not have the recorded digest"),
            ("short", "has 4095 bytes, but had 4096"),
            ("missing", "cannot be read"),
            (".", "is not a regular file"),
        ] {
            let flags = format!(
                "{embed} --remap params.irpa={}",
                folder.join(name).display()
            );
            refused(&sample("params-digest"), &flags, says);
        }
    }
}

#[test]
fn a_relative_path_starts_from_the_working_folder_or_else_beside_the_capture() {
    let (beside, working) = (Folder::default(), Folder::default());
    let capture = beside.write("in", fs::read(sample("params-ref")).unwrap());
    let embed = || {
        let command = halscope().args(["rewrite", "--embed-files", "-o", "-"]);
        command.arg(&capture).cwd(working.path())
    };
    assert!(embed().exits(2).stderr.contains("--remap OLD=NEW"));
    beside.write("params.irpa", [b'b'; 4096]);
    assert!(holds(&embed().exits(0).bytes, &[b'b'; 512]));
    working.write("params.irpa", [b'w'; 4096]);
    assert!(holds(&embed().exits(0).bytes, &[b'w'; 512]));
}

#[test]
fn remapping_renews_the_identity() {
    let folder = Folder::default();
    folder.write("lr=0.1/moved.irpa", weights());
    let command = halscope().arg("rewrite").arg(sample("params-ref"));
    let flags = ["--remap", "params.irpa=lr=0.1/moved.irpa", "-o", "out"];
    command.args(flags).cwd(folder.path()).exits(0);
    let check = || {
        halscope()
            .args(["check", "--deny", "warnings"])
            .arg(folder.join("out"))
    };
    check().exits(0);

    let again = folder.write("again/moved.irpa", weights());
    let old = folder.path().canonicalize().unwrap().join("lr=0.1");
    let flags = format!(
        "--remap {}={}",
        old.display(),
        folder.join("again").display()
    );
    assert!(holds(
        &rewrite(&folder.join("out"), &flags),
        again.as_os_str().as_encoded_bytes()
    ));

    fs::rename(again, folder.join("lr=0.1/moved.irpa")).unwrap();
    assert!(check().exits(1).stdout.contains("changed-file"));
}

#[test]
fn a_remap_must_match_the_start_of_a_path() {
    let says = "matches no external file; the capture names `params.irpa`";
    refused(&sample("params-ref"), "--remap arams.irpa=x", says);
    refused(&sample("mlp"), "--remap a=b", "the capture names none");
    refused(
        &sample("params-ref"),
        "--remap params.irpa",
        "expected OLD=NEW",
    );
}

#[test]
fn the_output_never_replaces_an_external_file() {
    let folder = Folder::default();
    let path = folder.write("params.irpa", weights());
    let command = halscope().arg("rewrite").arg(sample("params-digest"));
    let flags = ["--embed-files", "--force", "-o", "params.irpa"];
    assert!(
        command
            .args(flags)
            .cwd(folder.path())
            .exits(2)
            .stderr
            .contains("is an input")
    );
    assert_eq!(fs::read(path).unwrap(), weights());
}

#[test]
fn a_range_that_is_read_many_times_is_stored_once() {
    let (folder, mut capture) = (Folder::default(), Builder::default());
    folder.write("w", [[b'a'; 1000], [b'b'; 1000]].concat());
    let (file, buffer) = (capture.external_file("w", 2000), capture.allocate(1000));
    for _ in 0..50 {
        capture.file_read(file, 1000, range(buffer, 0, 1000), UNORDERED);
    }
    let input = capture.finish();
    let output = rewrite(&folder.write("in", &input), "--embed-files");
    assert!(output.len() < input.len() + 1100);
    assert!(holds(&output, &[b'b'; 1000]) && !holds(&output, b"aaaa"));
    assert_eq!(steps(&output), steps(&input));
}

#[test]
fn sizes_that_a_capture_only_claims_cost_nothing() {
    const HUGE: u64 = 1 << 50;
    let (folder, mut capture) = (Folder::default(), Builder::default());
    folder.write("w", [0; 16]);
    let (file, buffer) = (capture.external_file("w", HUGE), capture.allocate(HUGE));
    capture.file_read(file, 0, range(buffer, 0, HUGE), UNORDERED);
    let path = folder.write("in", capture.finish());
    refused(&path, "--embed-files", "has 16 bytes");
    assert!(rewrite(&path, "--strip-data").len() < 2000);

    capture.file_write(range(buffer, 0, HUGE), file, 0, UNORDERED);
    refused(
        &folder.write("in", capture.finish()),
        "--strip-data",
        "more than 1 GiB",
    );

    let mut capture = Builder::default();
    let (file, buffer) = (capture.external_file("w", 16), capture.allocate(HUGE));
    capture.file_read(file, 8, range(buffer, 0, HUGE), UNORDERED);
    let path = folder.write("in", capture.finish());
    refused(&path, "--embed-files", "record 6 reads past the end of `w`");
}
