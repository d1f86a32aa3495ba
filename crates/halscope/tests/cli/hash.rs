//! `halscope hash`.

use std::fs;

use halscope_hash::{Backend, Hasher};
use halscope_testkit::{Folder, Program, tool};

use crate::halscope;

/// BLAKE2b-256 of `abc` and of nothing.
const ABC: &str = "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319";
const EMPTY: &str = "0e5751c026e543b2e8ab2eb06099daa1d1e5df47778f7787faab45cdf12fe3a8";

fn hash(folder: &Folder, args: &str) -> Program {
    halscope()
        .cwd(folder.path())
        .arg("hash")
        .args(args.split_whitespace())
}

fn random(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    halscope_hash::fill(len as u64, &mut bytes);
    bytes
}

fn digests(record_len: usize, data: &[u8]) -> Vec<u8> {
    let mut params = blake2b_simd::Params::new();
    params.hash_length(32);
    data.chunks(record_len)
        .flat_map(|record| params.hash(record).as_bytes().to_vec())
        .collect()
}

#[test]
fn prints_a_line_for_each_file_in_order() {
    let folder = Folder::default();
    folder.write("a", "abc");
    folder.write("b", "");
    assert_eq!(
        hash(&folder, "b a").exits(0).stdout,
        format!("{EMPTY}  b\n{ABC}  a\n")
    );
    assert_eq!(
        hash(&folder, "").stdin("abc").exits(0).stdout,
        format!("{ABC}  -\n")
    );
    assert_eq!(
        hash(&folder, "- -").stdin("abc").exits(0).stdout,
        format!("{ABC}  -\n{EMPTY}  -\n")
    );
}

#[test]
fn an_unreadable_file_does_not_stop_the_others() {
    let folder = Folder::default();
    folder.write("a", "abc");
    let run = hash(&folder, "missing . a").exits(2);
    assert_eq!(run.stdout, format!("{ABC}  a\n"));
    assert!(run.stderr.contains("missing") && run.stderr.contains("2 of 3 files"));
}

#[test]
#[ignore = "needs b2sum"]
fn agrees_with_b2sum_both_ways() {
    let folder = Folder::default();
    let names = [
        "plain",
        "two  spaces",
        "back\\slash",
        "new\nline",
        "return\r",
        "é",
    ];
    for (name, len) in names.iter().zip([0, 1, 128, 129, 300_000, 1 << 20]) {
        folder.write(name, random(len));
    }
    let b2sum = |flags: &[&str]| {
        Program::new("b2sum")
            .cwd(folder.path())
            .args(flags)
            .args(names)
            .exits(0)
            .bytes
    };
    assert_eq!(
        hash(&folder, "").args(names).exits(0).bytes,
        b2sum(&["-l256"])
    );
    for flags in [&["-l256"][..], &["-l256", "--tag"], &["--binary"]] {
        let run = hash(&folder, "--check").stdin(b2sum(flags)).exits(0);
        assert_eq!(run.stdout.matches(": OK\n").count(), names.len());
    }
}

#[test]
fn check_says_which_files_fail() {
    let folder = Folder::default();
    folder.write("a", "abc");
    folder.write("good", format!("{ABC}  a\r\n"));
    assert_eq!(hash(&folder, "--check good").exits(0).stdout, "a: OK\n");

    folder.write("bad", format!("{EMPTY}  a\n{ABC}  gone\u{1b}\n{ABC}  a"));
    let run = hash(&folder, "--check bad").exits(1);
    assert_eq!(
        run.stdout,
        "a: FAILED\ngone\\u{1b}: FAILED open or read\na: OK\n"
    );
    assert!(run.stderr.contains("2 of 3 files"));
}

#[test]
fn check_does_not_pass_what_it_could_not_parse() {
    let folder = Folder::default();
    folder.write("a", "abc");
    let run = hash(&folder, "-c")
        .stdin(format!("{ABC}  a\nnonsense\n"))
        .exits(1);
    assert!(run.stderr.contains("line 2"));
    assert!(
        hash(&folder, "-c a")
            .exits(2)
            .stderr
            .contains("no line of the form")
    );
}

#[test]
fn check_takes_trailing_spaces_unless_a_name_has_them() {
    let folder = Folder::default();
    folder.write("a", "abc");
    folder.write("b", "abc");
    folder.write("b ", "");
    let list = format!("{ABC}  a \t \r\nBLAKE2b-256 (a) = {ABC}  \n{EMPTY}  b \n  \n");
    let run = hash(&folder, "-c").stdin(list).exits(0);
    assert_eq!(run.stdout, "a: OK\na: OK\nb : OK\n");
}

#[test]
fn check_names_the_hash_that_made_a_list() {
    const SHA256: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    const MD5: &str = "900150983cd24fb0d6963f7d28e17f72";
    let folder = Folder::default();
    folder.write("a", "abc");
    folder.write("changed", "");
    let tree = halscope_hash::fingerprint(b"abc");
    for (flags, list, code, cause) in [
        (
            "-c",
            format!("{SHA256}  changed\n{SHA256}  a"),
            1,
            "`sha256sum -c`",
        ),
        ("-c --tree", format!("{SHA256} *a"), 1, "has SHA-256"),
        ("-c", format!("SHA256 (a) = {SHA256}"), 2, "has SHA-256"),
        ("-c", format!("SHA2-256(a)= {SHA256}"), 2, "has SHA-256"),
        ("-c", format!("{MD5}  a"), 2, "`md5sum -c`"),
        ("-c", format!("{tree}  a"), 1, "with --tree"),
        ("-c --tree", format!("{ABC}  a"), 1, "without --tree"),
    ] {
        let run = hash(&folder, flags).stdin(list).exits(code);
        assert!(run.stderr.contains(cause), "{cause}: {}", run.stderr);
    }
    let changed = hash(&folder, "-c").stdin(format!("{ABC}  changed"));
    let stderr = changed.exits(1).stderr;
    assert!(!stderr.contains("SHA") && !stderr.contains("--tree"));
}

#[test]
fn each_hashes_records_from_files_and_pipes() {
    let folder = Folder::default();
    for (len, count) in [
        (32, 0),
        (32, 300_001),
        (1, 270_000),
        (100, 7),
        (1001, 5000),
        (32 << 10, 33),
        (5 << 20, 3),
    ] {
        let data = random(len * count);
        let expected = digests(len, &data);
        folder.write("in", &data);
        assert!(hash(&folder, &format!("--each {len} in")).exits(0).bytes == expected);
        assert!(
            hash(&folder, &format!("--each {len}"))
                .stdin(data)
                .exits(0)
                .bytes
                == expected
        );
    }
}

#[test]
fn every_path_of_the_cpu_can_be_forced() {
    let folder = Folder::default();
    let data = random(32 * 10_001);
    folder.write("in", &data);
    let tree = format!("{}  in\n", halscope_hash::fingerprint(&data));
    for variant in Hasher::new(Backend::Cpu).unwrap().variants() {
        let flags = format!("--backend {variant} --threads 3 in");
        assert!(hash(&folder, &format!("--each 32 {flags}")).exits(0).bytes == digests(32, &data));
        assert_eq!(
            hash(&folder, &format!("--tree {flags}")).exits(0).stdout,
            tree
        );
    }
}

#[test]
fn a_partial_record_leaves_no_output() {
    let folder = Folder::default();
    for len in [33, (5 << 20) + 1] {
        folder.write("in", random(len));
        let run = hash(&folder, "--each 32 in").exits(2);
        assert!(run.bytes.is_empty() && run.stderr.contains("partial record: 1 of 32 bytes"));
        hash(&folder, "--each 32 -o out")
            .stdin(random(len))
            .exits(2);
        assert_eq!(folder.names(), ["in"]);
    }
    let run = hash(&folder, "--each 1000000000000000")
        .stdin("abc")
        .exits(2);
    assert!(run.stderr.contains("partial record"));
}

#[test]
fn the_output_replaces_a_file_only_by_force_and_never_the_input() {
    let folder = Folder::default();
    folder.write("in", "abc");
    let output = folder.write("out", "old");
    hash(&folder, "--each 3 in -o out").exits(2);
    hash(&folder, "--each 3 in -o in --force").exits(2);
    assert_eq!(fs::read(&output).unwrap(), b"old");
    hash(&folder, "--each 3 in -o out --force").exits(0);
    assert_eq!(fs::read(&output).unwrap(), digests(3, b"abc"));
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let folder = Folder::default();
    folder.write("in", "abc");
    let foreign_gpu = if cfg!(target_os = "macos") {
        "cuda"
    } else {
        "metal"
    };
    let foreign_cpu = if cfg!(target_arch = "x86_64") {
        "neon"
    } else {
        "avx2"
    };
    for (args, message) in [
        ("--each 0", "at least one byte"),
        ("--each 1.5", "no fraction"),
        ("--each 3 in", "one file"),
        ("--each 3 --tree", "cannot be used"),
        ("--tree -o out", "cannot be used"),
        ("--each 3 --threads 0", "1 to 1024"),
        ("--backend avx2", "--each"),
        (
            &format!("--each 3 --backend {foreign_gpu}"),
            "not available",
        ),
        (&format!("--tree --backend {foreign_cpu}"), "no variant"),
    ] {
        let run = hash(&folder, args).arg("in").exits(2);
        assert!(run.stderr.contains(message), "{args}: {}", run.stderr);
    }
}

#[test]
fn a_tree_is_the_same_from_a_pipe_and_can_be_checked() {
    let folder = Folder::default();
    let data = random((16 << 20) + 1);
    let digest = halscope_hash::fingerprint(&data);
    folder.write("in", &data);
    assert_eq!(
        hash(&folder, "--tree").stdin(data).exits(0).stdout,
        format!("{digest}  -\n")
    );
    hash(&folder, "--tree --check")
        .stdin(format!("{digest}  in"))
        .exits(0);
    hash(&folder, "--check")
        .stdin(format!("{digest}  in"))
        .exits(1);
}

#[test]
#[ignore = "needs Python"]
fn the_manuals_python_reproduces_the_tree() {
    let manual = include_str!("../../../../docs/hashing.md");
    let (_, code) = manual.split_once("```python\n").unwrap();
    let (code, _) = code.split_once("```").unwrap();
    let script = format!("{code}\nprint(fingerprint(open('in', 'rb').read()) + '  in')");
    let folder = Folder::default();
    for len in [0, 16_384, 1_000_000] {
        folder.write("in", random(len));
        let python = Program::new(tool("python"))
            .cwd(folder.path())
            .args(["-c", &script]);
        assert_eq!(
            hash(&folder, "--tree in").exits(0).stdout,
            python.exits(0).stdout
        );
    }
}

const ARRAYS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/arrays");

fn tensors(args: &str) -> Program {
    let program = halscope().cwd(ARRAYS).args(["hash", "--tree", "--tensors"]);
    program.args(args.split_whitespace())
}

fn line(name: &str, bytes: &[u8]) -> String {
    format!("{}  {name}\n", halscope_hash::fingerprint(bytes))
}

#[test]
fn a_tensor_has_the_fingerprint_of_its_bytes_in_any_format() {
    let plain = line("plain", &[0, 1, 2, 3, 4, 5].map(i16::to_le_bytes).concat());
    let mask = line("mask", &[0, 0, 0, 1, 1, 1]);
    let halves = line("halves", &[1, 2].repeat(20_000));
    let doubles = line("doubles", &2_f64.to_le_bytes().repeat(5));
    assert_eq!(
        tensors("four.irpa").exits(0).stdout,
        format!("{plain}{halves}{mask}{doubles}")
    );
    assert!(tensors("two.safetensors").exits(0).stdout.ends_with(&mask));

    let in_rows = [0., 1., 2., 3., 4., 5.].map(f32::to_le_bytes).concat();
    for file in ["stored.npz", "deflated.npz"] {
        let printed = tensors(file).exits(0).stdout;
        assert!(printed.starts_with(&line("column_major", &in_rows)) && printed.ends_with(&plain));
    }
}

#[test]
fn check_names_the_tensors_that_differ_or_that_one_side_lacks() {
    let list = tensors("two.safetensors four.irpa").exits(0).stdout;
    let check = |list: String| tensors("two.safetensors four.irpa --check").stdin(list);
    let run = check(list.replace('\n', " \r\n")).exits(0);
    assert_eq!(run.stdout.matches(": OK\n").count(), 6);

    let halves = line("halves", &[1, 2].repeat(20_000));
    let list = list.replace(&halves, &line("halves", b"other"));
    let run = check(list.replace("doubles", "gone\u{1b}")).exits(1);
    assert_eq!(
        run.stdout,
        "half: OK\nmask: OK\nplain: OK\nhalves: FAILED\nmask: OK\n\
         doubles: FAILED not in the list\ngone\\u{1b}: FAILED not in the checkpoint\n"
    );
    assert!(run.stderr.contains("3 of 7 tensors"), "{}", run.stderr);
}

#[test]
fn a_splat_is_hashed_in_full_unless_its_length_is_absurd() {
    /// Where the length of `halves` is.
    const AT: usize = 236;
    let mut file = fs::read(format!("{ARRAYS}/four.irpa")).unwrap();
    let mut with_len = |len: usize| {
        file[AT..AT + 8].copy_from_slice(&len.to_le_bytes());
        tensors("-").stdin(file.clone())
    };
    for count in [0, (8 << 20) + 3] {
        let printed = with_len(2 * count).exits(0).stdout;
        assert!(printed.contains(&line("halves", &[1, 2].repeat(count))));
    }
    let stderr = with_len(1 << 60).exits(2).stderr;
    assert!(stderr.contains("the splat halves claims"), "{stderr}");
}

#[test]
fn what_is_no_checkpoint_is_refused_by_name() {
    for (args, message) in [
        ("four.irpa ../README.md", "README.md: not a .safetensors"),
        ("absent", "cannot open absent"),
        ("four.irpa --threads 1 stored.npz", "after --tensors"),
        ("four.irpa --check ../README.md", "no line of the form"),
    ] {
        let run = tensors(args).exits(2);
        assert!(run.stderr.contains(message), "{args}: {}", run.stderr);
        assert_eq!(run.stdout, "");
    }
}

mod with_gpu {
    use super::*;

    const GPU: &str = if cfg!(target_os = "macos") {
        "metal"
    } else {
        "cuda"
    };

    #[test]
    #[ignore = "needs a GPU"]
    fn fingerprints_are_those_of_the_cpu() {
        let folder = Folder::default();
        for len in [0, 5, (70 << 20) + 1] {
            let data = random(len);
            folder.write("in", &data);
            let (of_file, of_pipe) = (line("in", &data), line("-", &data));
            let run = hash(&folder, &format!("--tree --backend {GPU} in -")).stdin(data);
            assert_eq!(run.exits(0).stdout, of_file + &of_pipe);
        }
        let files = "four.irpa deflated.npz two.safetensors";
        let on_gpu = tensors(&format!("{files} --backend {GPU}")).exits(0);
        assert_eq!(on_gpu.stdout, tensors(files).exits(0).stdout);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn each_hashes_any_record_length() {
        let folder = Folder::default();
        for (len, count) in [(32, 2_200_001), (77, 5000)] {
            let data = random(len * count);
            folder.write("in", &data);
            let run = hash(&folder, &format!("--each {len} --backend {GPU} in")).exits(0);
            assert!(run.bytes == digests(len, &data));
        }
    }
}
