use super::*;

fn pattern(shape: &[u64], is_sample: bool, is_marked: impl Fn(u64, u64) -> bool) -> Pattern {
    let width = shape.last().copied().unwrap_or(1);
    let indices = (0..shape.iter().product()).filter(|at| is_marked(at / width, at % width));
    Pattern::of(shape, indices, is_sample)
}

/// True for about one in `odds`, with no regularity.
fn by_chance(row: u64, column: u64, odds: u64) -> bool {
    let mixed = (row << 32 | column).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32).is_multiple_of(odds)
}

#[test]
fn patterns_of_a_matrix_are_named() {
    type IsMarked = fn(u64, u64) -> bool;
    let cases: [(IsMarked, &str); 19] = [
        (|_, _| true, "everywhere"),
        (|r, c| (r, c) == (5, 3), "the element at [0, 5, 3]"),
        (|r, c| (r, c) == (31, 31), "the last element"),
        (|_, c| c == 31, "in the last column"),
        (|r, c| c == 31 && r % 7 != 3, "in the last column"),
        (|r, _| r >= 29, "in the last 3 rows"),
        (|r, _| r % 2 == 1, "in every other row from 1"),
        (|_, c| c % 8 >= 6, "in 2 of every 8 columns from 6"),
        (|r, _| r == 3 || r == 20, "in rows [3, 20]"),
        (|r, c| r == 2 && c < 4, "in row 2 and the first 4 columns"),
        (|r, c| r * 32 + c >= 980, "the last 44 elements"),
        (|r, c| r == c, "on the diagonal"),
        (|r, c| r < c, "above the diagonal"),
        (
            |r, c| r / 8 == 1 && c / 4 == 3,
            "in one tile of 8x4, [0, 8..16, 12..16]",
        ),
        (
            |r, c| (3..8).contains(&r) && c < 3,
            "in one block, [0, 3..8, 0..3]",
        ),
        (|r, c| by_chance(r, c, 20), "scattered"),
        (|r, c| !by_chance(r, c, 20), "all over"),
        (
            |r, c| r >= 24 && by_chance(r, c, 5),
            "scattered within the last 8 rows",
        ),
        (
            |r, c| c % 2 == 0 && by_chance(r, c, 5),
            "scattered within every other column from 0",
        ),
    ];
    for (is_marked, words) in cases {
        assert_eq!(pattern(&[1, 32, 32], false, is_marked).words, words);
    }
}

#[test]
fn other_ranks_have_their_own_words() {
    let words = |shape, is_marked: fn(u64, u64) -> bool| pattern(shape, false, is_marked).words;
    assert_eq!(words(&[], |_, _| true), "everywhere");
    assert_eq!(words(&[100], |_, c| c >= 96), "the last 4 elements");
    let odd = words(&[100], |_, c| c % 2 == 1);
    assert_eq!(odd, "in every other element from 1");
    assert_eq!(words(&[1000], |r, c| by_chance(r, c, 9)), "scattered");
    let slice = words(&[3, 4, 5], |r, _| r / 4 == 1);
    assert_eq!(slice, "in slice 1 of dimension 0");
}

#[test]
fn a_sample_shows_only_what_chance_does_not_explain() {
    let column = pattern(&[512, 64], true, |r, c| c == 63 && by_chance(r, c, 40));
    assert_eq!(column.words, "within the last column");
    let two = pattern(&[512, 64], true, |r, c| {
        (r, c) == (3, 4) || (r, c) == (90, 9)
    });
    assert_eq!(two.words, "in no pattern that the sample shows");
}

#[test]
fn the_map_counts_each_element_in_its_cell() {
    let map = pattern(&[2, 65, 130], false, |_, c| c == 129).map;
    assert_eq!((map.cell, map.columns), ([3, 3], 44));
    assert_eq!(map.counts.iter().sum::<u32>(), 130);
    assert_eq!(map.counts[42..45], [0, 3, 0]);
}
