//! Seeded captures that are well formed and mean nothing.

use fastrand::Rng;

use super::{Fields, close, fields};

/// Each payload's layout, by its code, as a word for each field:
///
/// - `8`, `4`: a random integer of that many bytes;
/// - `e`: a small 32-bit code, known or not;
/// - `r`: a buffer reference, and `a`: an allocation request;
/// - `p`: four bytes of padding;
/// - `#N`: the count of a list of `N`-byte items, which follows the fixed fields, in order;
/// - `!N`: the same for a list that comes after all others;
/// - `+`: any bytes may follow.
const LAYOUTS: [&str; 27] = [
    "+",
    "8 8 8 8 4 4 4 4 4 p",
    "a",
    "8 8 4 4 4 p",
    "8 8 #1 4 4 4 p +",
    "4 4 8 8",
    "#1 8 +",
    "executable",
    "8 8 4 4 4 4 4 4 4 4 r 4 4 #16 #16 #1 #32",
    "8 8 8 #16 #16 #32",
    "8 8 8 8",
    "r r 4 4 8",
    "a 8 8 #16 #16",
    "8 8 8 #8 #40",
    "r 8 8 #16 #16",
    "r 8 8 #16 #16 #1",
    "r 8 8 8 !1 #16 #16",
    "r r 8 8 #16 #16",
    "r 4 4 #1",
    "r 4 4 8 #1",
    "8 4 4 8",
    "8 8",
    "8 8 #8 #8 #40 8",
    "8 8 8 8 8 #1 4 4 4 e e 4 4 8 8 8 8 p",
    "8 8 r 8 8 !1 #16 #16",
    "r 8 8 8 8 #16 #16",
    "a 4 4 #1 +",
];

/// A capture of format 2.0 that IREE's dumper accepts. Its records take every payload type in
/// turn, under random headers, with random reserved fields and zeroed padding.
pub fn random(seed: u64, records: u64) -> Vec<u8> {
    let rng = &mut Rng::with_seed(seed);
    let extension = extension(rng);
    let start = [2 | rng.u32(..2) << 16, 24 + extension.len() as u32, 0];
    let mut capture = fields()
        .bytes(*b"IRRP")
        .u32(start)
        .u64([0])
        .bytes(extension);
    for index in 0..records {
        let code = (index % 30) as u32;
        let payload = match code {
            7 => executable(rng),
            27 => scope(rng),
            28.. => payload(rng, "+"),
            _ => payload(rng, LAYOUTS[code as usize]),
        };
        let kind = match rng.u32(..10) {
            0 => rng.u32(..9) | 1 << 16,
            1 => rng.u32(1..=5),
            _ => rng.u32(2..=3),
        };
        let operation = [0, 10, 20, 45, 100, 200, 300, 400, 500][rng.usize(..9)] + rng.u32(..15);
        let status = if rng.bool() { 0 } else { rng.u32(..40) };
        let extension = self::extension(rng);
        let (header_length, length) = (96 + extension.len() as u64, payload.0.len() as u64);
        capture = (capture.u64([header_length + length, length, index]))
            .u64([(); 4].map(|()| number(rng)))
            .u32([
                header_length as u32,
                kind,
                code,
                rng.u32(..15),
                operation,
                status,
            ])
            .u64([0, 0])
            .bytes(extension)
            .bytes(payload.0);
    }
    close(capture.0)
}

/// Numbers of every length, the extremes among them.
fn number(rng: &mut Rng) -> u64 {
    match rng.u8(..8) {
        0 => 0,
        1 => u64::MAX - rng.u64(..2),
        _ => rng.u64(..) >> rng.u32(..64),
    }
}

fn noise(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

/// Now and then, bytes that a reader passes over.
fn extension(rng: &mut Rng) -> Vec<u8> {
    let length = rng.usize(..40).saturating_sub(30);
    noise(rng, length)
}

fn payload(rng: &mut Rng, layout: &str) -> Fields {
    let layout = layout
        .replace('a', "8 8 8 4 4 4 4")
        .replace('r', "8 8 8 4 4");
    let (mut fixed, mut lists, mut last) = (fields(), Vec::new(), Vec::new());
    for word in layout.split(' ') {
        fixed = match word.split_at(1) {
            ("8", _) => fixed.u64([number(rng)]),
            ("4", _) => fixed.u32([number(rng) as u32]),
            ("e", _) => fixed.u32([rng.u32(..5)]),
            ("p", _) => fixed.u32([0]),
            ("+", _) => {
                last.extend(extension(rng));
                fixed
            }
            (order, size) => {
                let count = rng.usize(..5);
                let items = noise(rng, count * size.parse::<usize>().unwrap());
                if order == "#" { &mut lists } else { &mut last }.extend(items);
                fixed.u64([count as u64])
            }
        };
    }
    fixed.bytes(lists).bytes(last)
}

fn executable(rng: &mut Rng) -> Fields {
    let [functions, parameters, names, format, data, constants] = [(); 6].map(|()| rng.usize(..5));
    let mut table = fields();
    if rng.u8(..4) > 0 {
        table = table.u64([functions as u64, parameters as u64, names as u64, 0]);
        table = table.bytes(noise(rng, 32 * functions + 8 * parameters + names));
    }
    (fields().u64([number(rng), data as u64, constants as u64]))
        .u32([
            rng.u32(..),
            format as u32,
            table.0.len() as u32,
            rng.u32(..),
        ])
        .bytes(noise(rng, format + data + 4 * constants))
        .bytes(table.0)
}

fn scope(rng: &mut Rng) -> Fields {
    let pieces = [
        "init", " ", "\"", "\\", "/", "%s", "é", "計算", "🚀", "\u{2028}",
    ];
    let name: String = (0..rng.usize(1..5))
        .map(|_| pieces[rng.usize(..pieces.len())])
        .collect();
    fields().u64([name.len() as u64, 0, 0]).bytes(name.bytes())
}
