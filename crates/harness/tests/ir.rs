//! Seeded damage to the compiler's IR, which keeps more of its syntax than a fuzzer's does.

use std::fs;

use halscope_testkit::testdata;

#[test]
fn damaged_ir_is_refused_or_read() {
    let text = fs::read_to_string(testdata("ir/forms.mlir")).unwrap();
    let words: Vec<&str> = (text.split_inclusive(|c: char| !c.is_alphanumeric())).collect();
    let numbers: Vec<usize> = (0..words.len())
        .filter(|&at| words[at].starts_with(|c: char| c.is_ascii_digit()))
        .collect();
    let extremes = ["0", "1", "2", "65", "4294967295", "9223372036854775807"];
    let mut random = fastrand::Rng::with_seed(11);
    let mut read = 0;
    for _ in 0..400 {
        let mut damaged: Vec<String> = words.iter().map(|&word| word.into()).collect();
        let at = random.usize(..words.len());
        match random.u8(..8) {
            0 => damaged.truncate(at),
            1 => damaged[at].clear(),
            2 => damaged[at].push('é'),
            3 => damaged[at] = words[random.usize(..words.len())].into(),
            _ => {
                let at = numbers[random.usize(..numbers.len())];
                let rest = words[at].trim_start_matches(|c: char| c.is_ascii_digit());
                damaged[at] = [extremes[random.usize(..extremes.len())], rest].concat();
            }
        }
        read += usize::from(halscope_harness::ir(damaged.concat().as_bytes()));
    }
    assert!((100..300).contains(&read), "{read} of 400 were read");
}
