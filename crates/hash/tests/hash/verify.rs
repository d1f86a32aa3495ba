use halscope_hash::{Error, Verifier};

use crate::{random, reference};

#[test]
fn the_fill_is_split_mix_64() {
    let published: [u64; 3] = [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
    ];
    assert_eq!(
        random(1234567, 24),
        published.map(u64::to_le_bytes).as_flattened()
    );
}

#[test]
fn a_shorter_fill_starts_a_longer_one_which_never_repeats() {
    let long = random(1, 1 << 20);
    for len in [0, 1, 13, (256 << 10) + 3] {
        assert!(random(1, len) == long[..len]);
    }
    let words: std::collections::HashSet<_> = long.chunks(8).collect();
    assert_eq!(words.len(), long.len() / 8);
}

#[test]
fn every_wrong_digest_is_counted_and_the_first_are_shown() {
    let messages = random(2, 32 * 20_000);
    let verifier = Verifier::new(&messages).unwrap();
    let right = reference(32, &messages);
    assert_eq!(verifier.check(&right).unwrap().count, 0);

    let wrong = [3, 8191, 8192, 9000, 12_000, 16_384, 19_999];
    let mut digests = right.clone();
    for index in wrong {
        digests[32 * index + 31] ^= 1;
    }
    let found = verifier.check(&digests).unwrap();
    assert_eq!(found.count, wrong.len());
    assert_eq!(
        found.first.iter().map(|m| m.index).collect::<Vec<_>>(),
        wrong[..5]
    );
    assert_eq!(found.first[0].expected.as_bytes(), &right[96..128]);
    assert_eq!(found.first[0].actual.as_bytes(), &digests[96..128]);
}

#[test]
fn wrong_lengths_are_errors() {
    assert!(matches!(
        Verifier::new(&[0; 33]),
        Err(Error::PartialRecord { .. })
    ));
    let short = Verifier::new(&[0; 64]).unwrap().check(&[0; 32]);
    assert!(matches!(short, Err(Error::ShortBuffer { .. })));
}
