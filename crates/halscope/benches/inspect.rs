//! `inspect` on a gigabyte, beside the speed of memory: `cargo bench -p halscope --bench inspect`.
//!
//! Each turn runs the real binary on a file in the page cache, so it pays for starting, mapping
//! the file and printing. The peers only add up the same bytes on all cores, from the page cache
//! and from their own memory.

use std::ffi::OsStr;
use std::fs::File;
use std::hint::black_box;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{iter, thread};

use halscope_testkit::{Contender, Folder, contender, race};

const SIZE: usize = 1 << 30;

/// A weight file of one blob of `f16` values from `next`.
fn weights(mut next: impl FnMut() -> u64) -> Vec<u8> {
    let mut words = vec![0; 16];
    (words[0], words[8]) = (2 << 32 | 1, 1 << 32 | 0xdead_beef);
    (words[9], words[10]) = (SIZE as u64 - 128, 128);
    words.resize_with(SIZE / 8, &mut next);
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// Runs `read` on an equal share of the bytes on each core.
fn on_all_cores(read: impl Fn(Range<usize>) + Sync) {
    let share = SIZE.div_ceil(thread::available_parallelism().map_or(1, usize::from));
    thread::scope(|scope| {
        for (start, read) in (0..SIZE).step_by(share).zip(iter::repeat(&read)) {
            scope.spawn(move || read(start..SIZE.min(start + share)));
        }
    });
}

fn add_up(bytes: &[u8]) {
    let words = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_le_bytes(word));
    black_box(words.fold(0, u64::wrapping_add));
}

fn read_file(file: &File, range: Range<usize>) {
    let mut buffer = vec![0; 128 << 10];
    for at in range.step_by(buffer.len()) {
        let len = file.read_at(&mut buffer, at as u64).unwrap();
        add_up(&buffer[..len]);
    }
}

fn program(program: impl AsRef<OsStr>, flags: &str, file: &Path) -> Contender<'static> {
    let name = Path::new(&program)
        .file_name()
        .unwrap()
        .display()
        .to_string();
    let mut command = Command::new(program);
    command
        .args(flags.split_whitespace())
        .arg(file)
        .env("LC_ALL", "C")
        .stdout(Stdio::null());
    contender(
        format!("{name} {flags}").replace("halscope ", ""),
        move || {
            assert!(matches!(command.status().unwrap().code(), Some(0 | 1)));
        },
    )
}

fn main() {
    let mut state = 1_u64;
    let mut random = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        state ^ state >> 29
    };
    let folder = Folder::default();
    let ones = u64::from(1_f32.to_bits());
    for (title, mut bytes) in [
        // Finite values: the top bit of each exponent is clear.
        (
            "random f16 weights",
            weights(|| random() & 0xbfff_bfff_bfff_bfff),
        ),
        ("a match in every word", weights(|| ones << 32 | 17)),
    ] {
        let blob = folder.write("blob", &bytes);
        // Without its header and record the file is of no known format, and has no statistics to compute.
        bytes[..128].fill(0xff);
        let raw = folder.write("raw", &bytes);
        // Otherwise the files would be written back to disk during the turns.
        let [_, file] = [&blob, &raw].map(|path| {
            let file = File::open(path).unwrap();
            file.sync_all().unwrap();
            file
        });
        let halscope = |flags, file| program(env!("CARGO_BIN_EXE_halscope"), flags, file);
        let contenders = vec![
            contender("add up the file", || {
                on_all_cores(|part| read_file(&file, part))
            }),
            contender("add up memory", || {
                on_all_cores(|part| add_up(&bytes[part]))
            }),
            program("cat", "", &raw),
            halscope("inspect --find u32:17", &raw),
            halscope("inspect --find str:ANEC", &raw),
            halscope("inspect --scan", &raw),
            halscope("inspect", &blob),
        ];
        race(title, "GB/s", SIZE as f64 / 1e9, contenders);
    }
}
