//! Operations with several right outcomes accept each, and still refuse a wrong one. The kernels
//! are those of `testdata/ir/kernels.mlir`.

use std::fs;

use halscope_ir::Module;
use halscope_reference::{Array, Dispatch, Options, Unchecked, Verdict};
use halscope_testkit::testdata;

fn ints(values: impl IntoIterator<Item = i32>) -> Vec<u8> {
    values.into_iter().flat_map(i32::to_le_bytes).collect()
}

fn floats(values: impl IntoIterator<Item = i32>) -> Vec<u8> {
    (values
        .into_iter()
        .flat_map(|value| (value as f32).to_le_bytes()))
    .collect()
}

fn arrays(all: &[Vec<u8>]) -> Vec<Array<'_>> {
    all.iter().map(|bytes| Array::whole(bytes)).collect()
}

fn with<T>(kernel: &str, reads: &[Vec<u8>], question: impl Fn(Dispatch) -> T) -> T {
    let module = Module::parse(&fs::read_to_string(testdata("ir/kernels.mlir")).unwrap()).unwrap();
    let kernel = module.kernel(kernel).unwrap();
    question(Dispatch {
        kernel,
        constants: &[],
        reads: &arrays(reads),
    })
}

fn expected(kernel: &str, reads: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, Unchecked> {
    with(kernel, reads, |dispatch| {
        dispatch.expected(&Options::default())
    })
}

fn is_right(kernel: &str, reads: &[Vec<u8>], writes: &[Vec<u8>]) -> bool {
    let judged = with(kernel, reads, |d| {
        d.judge(&arrays(writes), &Options::default()).unwrap()
    });
    let worst = judged.iter().map(|each| each.verdict).max().unwrap();
    assert!(
        worst <= Verdict::Rounding || worst == Verdict::Wrong,
        "{judged:?}"
    );
    worst != Verdict::Wrong
}

#[test]
fn only_an_unstable_sort_may_swap_equal_keys() {
    let swapped = |a: usize, b: usize, count: i32| {
        let mut order = Vec::from_iter(0..count);
        order.swap(a, b);
        order
    };
    // Two columns, in each of which two rows in a row have the same key.
    let reads = [ints((0..24).map(|at| at / 4)), floats(0..24)];
    let sorted = |order| [reads[0].clone(), floats(order)];
    assert!(is_right(
        "unstable_sort",
        &reads,
        &sorted(swapped(0, 0, 24))
    ));
    assert!(is_right(
        "unstable_sort",
        &reads,
        &sorted(swapped(0, 2, 24))
    ));
    assert!(!is_right(
        "unstable_sort",
        &reads,
        &sorted(swapped(2, 8, 24))
    ));

    let reads = [ints((0..11).map(|at| -at / 2)), floats(0..11)];
    let sorted = |order| {
        let mut writes = expected("stable_sort", &reads).unwrap();
        *writes.last_mut().unwrap() = floats(order);
        writes
    };
    assert!(is_right("stable_sort", &reads, &sorted(swapped(0, 0, 11))));
    assert!(!is_right("stable_sort", &reads, &sorted(swapped(0, 1, 11))));
}

#[test]
fn a_tie_for_the_last_place_may_go_either_way() {
    let reads = [
        ints([9, 1, 2, 3, 4, 5, 5, 9, 9, 9, 9, 9, 9]),
        ints(100..113),
    ];
    let least = |last| [ints(1..6), ints([101, 102, 103, 104, last])];
    assert_eq!(expected("least_five", &reads).unwrap(), least(105));
    assert!(is_right("least_five", &reads, &least(106)));
    assert!(!is_right("least_five", &reads, &least(107)));
}

#[test]
fn any_of_equal_maxima_may_be_named() {
    let reads = [ints((0..63).map(|at| i32::from(matches!(at % 21, 3 | 4))))];
    let named = |at: i64| [ints([1; 3]), at.to_le_bytes().repeat(3)];
    assert_eq!(expected("arg_max", &reads).unwrap(), named(103));
    assert!(is_right("arg_max", &reads, &named(104)));
    assert!(!is_right("arg_max", &reads, &named(105)));
}

#[test]
fn any_update_of_a_row_may_be_the_last() {
    let rows = |rows: &[i32]| floats(rows.iter().flat_map(|&value| [value; 3]));
    let updates = rows(&[10, 11, 20, 30, 40, 50, 60]);
    let reads = |last| {
        [
            updates.clone(),
            ints([0, 0, 1, 2, 3, 4, last]),
            rows(&[0; 6]),
        ]
    };
    let with_first = |first| {
        is_right(
            "overwrite",
            &reads(5),
            &[rows(&[first, 20, 30, 40, 50, 60])],
        )
    };
    assert!(with_first(10) && with_first(11) && !with_first(0));

    let reason = expected("overwrite", &reads(6)).unwrap_err().to_string();
    assert!(reason.contains("scatter` has the index [6]"), "{reason}");
}

#[test]
fn each_lane_takes_its_own_turns() {
    let numbers = [0, 1, 2, 3, 4, 7, 8, 100, -5, 1 << 20, 1, 0];
    let halvings = [0, 1, 2, 2, 3, 3, 4, 7, 0, 21, 1, 0];
    assert_eq!(
        expected("halvings", &[ints(numbers)]).unwrap(),
        [ints(halvings)]
    );

    let turns = [3, 0, 1, -1, 2, 0, 5, 0, 0, 1];
    let powers = floats(turns.map(|turns: i32| 2 << turns.max(0)));
    assert_eq!(
        expected("uneven_loops", &[ints(turns), floats([2; 10])]).unwrap(),
        [powers]
    );
}
