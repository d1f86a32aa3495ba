//! Models are lists of numbers here, so that each test can say just what a compiler did to them.

use super::*;

const ROWS: usize = 8;
const COLUMNS: usize = 32;

/// Numbers between -1 and 1 that depend on nothing but `seed`.
fn noise(seed: u32) -> Vec<f32> {
    let value = |at: usize| (f64::from(seed * 7919 + at as u32).powi(2) * 0.37).sin() as f32;
    (0..ROWS * COLUMNS).map(value).collect()
}

fn plus(a: &[f32], factor: f32, b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

/// A layer that mixes its input's elements, so that it is nothing like that, and carries its errors.
fn mixed(input: &[f32], seed: u32) -> Vec<f32> {
    let weights = noise(seed);
    let term =
        |at: usize, step| input[(at + step) % input.len()] * weights[(at * 3 + step) % input.len()];
    (0..input.len())
        .map(|at| term(at, 1) + term(at, 7) + term(at, 40))
        .collect()
}

/// `length` such layers. `fault` may change each before the next is computed from it.
fn chain(input: u32, length: u32, fault: impl Fn(u32, Vec<f32>) -> Vec<f32>) -> Vec<Vec<f32>> {
    let mut last = noise(input);
    Vec::from_iter((0..length).map(|at| {
        last = fault(at, mixed(&last, at + 1));
        last.clone()
    }))
}

fn healthy(length: u32) -> Vec<Vec<f32>> {
    chain(0, length, |_, values| values)
}

fn faulty(length: u32, place: u32, fault: impl Fn(Vec<f32>) -> Vec<f32>) -> Vec<Vec<f32>> {
    chain(
        0,
        length,
        |at, values| if at == place { fault(values) } else { values },
    )
}

type Tensor = (ShapedType, Vec<u8>);

fn tensor(ty: &str, values: &[f32]) -> Tensor {
    let ty: ShapedType = ty.parse().unwrap();
    let bytes = values
        .iter()
        .flat_map(|it| ty.dtype().encode(&it.to_string()).unwrap());
    (ty.clone(), bytes.collect())
}

fn tensors(all: &[Vec<f32>]) -> Vec<Tensor> {
    let bytes = |values: &Vec<f32>| values.iter().flat_map(|it| it.to_le_bytes()).collect();
    all.iter()
        .map(|it| ("8x32xf32".parse().unwrap(), bytes(it)))
        .collect()
}

/// Each dispatch writes one tensor, from that of the one before.
fn compare(layers: &[Tensor], written: &[Tensor], is_ordered: bool) -> Findings {
    compare_run(layers, written, is_ordered, true)
}

fn compare_run(
    layers: &[Tensor],
    written: &[Tensor],
    is_ordered: bool,
    is_finished: bool,
) -> Findings {
    let names = Vec::from_iter((0..layers.len()).map(|at| "n".repeat(at + 1)));
    let layers = layers.iter().zip(&names);
    let reference = Reference {
        layers: layers
            .map(|((ty, bytes), name)| Layer { name, ty, bytes })
            .collect(),
        is_ordered,
        has_same_inputs: false,
        release: &|_| {},
    };
    let work = Vec::from_iter((0..written.len()).map(|at| Work {
        sources: Vec::from_iter(at.checked_sub(1)),
        computes: true,
        depends_on_inputs: true,
        writes_result: is_finished && at + 1 == written.len(),
        kernel: at,
        family: at.to_string(),
        ..Work::default()
    }));
    let input = tensors(&[noise(0)]).remove(0).1;
    let mut matcher = Matcher::new(&reference, &[&input], Tolerance::default());
    for (at, (ty, bytes)) in written.iter().enumerate() {
        matcher.add(at, &work[at], ty, bytes);
    }
    let mut again = |at: usize| Ok(vec![(written[at].0.clone(), written[at].1.clone().into())]);
    blame::judge(matcher, &work, None, is_finished, &mut again).unwrap()
}

fn first(found: &Findings) -> Option<u64> {
    assert!(found.is_related);
    found.departure.as_ref().map(|it| it.dispatch)
}

fn statuses(found: &Findings) -> Vec<Status> {
    found.outcomes.iter().map(|it| it.status).collect()
}

#[test]
fn a_fault_is_found_whatever_its_size_and_the_order_of_the_layers() {
    let mut layers = tensors(&healthy(12));
    for is_ordered in [true, false] {
        assert_eq!(
            first(&compare(&layers, &tensors(&healthy(12)), is_ordered)),
            None
        );
        for size in [2e-5, 1e-3, 0.3, 100.0] {
            let written = faulty(12, 5, |values| plus(&values, size, &noise(99)));
            let found = compare(&layers, &tensors(&written), is_ordered);
            assert_eq!(first(&found), Some(5), "{size}, {is_ordered}");
            assert_eq!(found.departure.unwrap().is_by_position, size > 1.0);
        }
        layers.reverse();
    }
}

#[test]
fn overflow_is_blamed_where_it_starts() {
    let written = faulty(6, 2, |values| vec![f32::NAN; values.len()]);
    assert_eq!(
        first(&compare(&tensors(&healthy(6)), &tensors(&written), true)),
        Some(2)
    );
}

#[test]
fn a_layer_that_fusion_hid_is_counted_even_just_before_a_fault() {
    let bias = Vec::from_iter(
        noise(50)[..COLUMNS]
            .iter()
            .copied()
            .cycle()
            .take(ROWS * COLUMNS),
    );
    let start = healthy(2);
    let product = mixed(&start[1], 3);
    let relu = product.iter().map(|it| it.max(0.0)).collect();
    for stored in [
        plus(&product, 0.1, &bias),
        plus(&product, 0.3, &bias),
        plus(&product, 1.0, &start[0]),
        relu,
    ] {
        let next = mixed(&stored, 4);
        let layers = tensors(&[&start[..], &[product.clone(), next.clone()]].concat());
        for (size, expected) in [(0.0, None), (0.2, Some(3))] {
            let written = [&start[..], &[stored.clone(), plus(&next, size, &noise(99))]].concat();
            let found = compare(&layers, &tensors(&written), true);
            assert_eq!(
                (first(&found), statuses(&found)[2]),
                (expected, Status::Hidden)
            );
            assert!(found.departure.is_none_or(|it| it.suspects == [2]));
        }
    }
}

#[test]
fn after_a_fault_a_layer_is_hidden_only_if_no_dispatch_is_left_to_be_it() {
    let mut layers = healthy(6);
    layers.insert(4, noise(70));
    let status_of_inner = |size| {
        let written = faulty(6, 2, |values| plus(&values, size, &noise(99)));
        let found = compare(&tensors(&layers), &tensors(&written), true);
        assert_eq!(first(&found), Some(2));
        statuses(&found)[4]
    };
    assert_eq!(status_of_inner(1e-3), Status::Hidden);
    assert_eq!(status_of_inner(100.0), Status::Unmatched);
}

#[test]
fn layers_that_a_dead_runner_never_reached_are_not_hidden() {
    for is_ordered in [true, false] {
        let found = compare_run(
            &tensors(&healthy(4)),
            &tensors(&healthy(2)),
            is_ordered,
            false,
        );
        assert_eq!(statuses(&found)[2..], [Status::Unmatched; 2]);
    }
}

#[test]
fn layers_are_found_through_transposes_of_collapsed_shapes() {
    let values = noise(1);
    // A batch of 2 with 4 tokens and 4 heads of 8, stored head by head with the batch folded in.
    let place = |at: usize| at / 128 * 128 + at / 8 % 4 * 32 + at / 32 % 4 * 8 + at % 8;
    let heads = Vec::from_iter((0..values.len()).map(|at| values[place(at)]));
    let last = tensor("8x32xf32", &noise(2));
    for (layer, written) in [
        ("2x4x4x8xf32", "256xf32"),
        ("8x32xf32", "2x4x4x8xf32"),
        ("2x4x32xf32", "8x4x8xf32"),
    ] {
        let layers = [tensor(layer, &values), last.clone()];
        let found = compare(&layers, &[tensor(written, &heads), last.clone()], true);
        let counterpart = found.outcomes[0].counterpart.as_ref().unwrap();
        assert!(counterpart.is_transposed && counterpart.difference.max_error == 0.0);
    }
}

#[test]
fn a_result_in_the_wrong_order_departs() {
    let layers = healthy(2);
    let wrong = Vec::from_iter((0..256).map(|at| layers[1][at % 16 * 16 + at / 16]));
    let square = |all: [&Vec<f32>; 2]| all.map(|values| tensor("16x16xf32", values));
    let found = compare(
        &square([&layers[0], &layers[1]]),
        &square([&layers[0], &wrong]),
        true,
    );
    assert_eq!(first(&found), Some(1));
}

#[test]
fn a_narrower_type_agrees_and_still_shows_a_fault() {
    for dtype in ["f16", "bf16", "i8"] {
        let narrowed = |values: &Vec<f32>| {
            let quantised = Vec::from_iter(
                values
                    .iter()
                    .map(|it| f32::from((it * 20.0 + 5.0).round() as i8)),
            );
            tensor(
                &format!("8x32x{dtype}"),
                if dtype == "i8" { &quantised } else { values },
            )
        };
        let layers = tensors(&healthy(4));
        let found = compare(
            &layers,
            &Vec::from_iter(healthy(4).iter().map(narrowed)),
            true,
        );
        assert_eq!(statuses(&found), [Status::Agrees; 4], "{dtype}");
        assert_eq!(found.judged_as, dtype.parse().ok());

        let written = faulty(4, 2, |values| plus(&values, 1.2, &noise(99)));
        let found = compare(&layers, &Vec::from_iter(written.iter().map(narrowed)), true);
        assert_eq!(first(&found), Some(2), "{dtype}");
    }
}

#[test]
fn inputs_copies_and_zeros_are_no_evidence() {
    let (chain, zeros) = (healthy(2), vec![0.0; ROWS * COLUMNS]);
    let layers = [
        noise(0),
        chain[0].clone(),
        chain[0].clone(),
        zeros.clone(),
        chain[1].clone(),
    ];
    let written = [
        plus(&noise(0), 0.01, &noise(9)),
        chain[0].clone(),
        zeros,
        chain[1].clone(),
    ];
    let found = compare(&tensors(&layers), &tensors(&written), true);
    assert_eq!((first(&found), statuses(&found)[0]), (None, Status::Input));
    let counterparts = found
        .outcomes
        .iter()
        .filter_map(|it| it.counterpart.as_ref());
    let counterparts = Vec::from_iter(counterparts.map(|it| (it.dispatch, it.is_ambiguous)));
    assert_eq!(
        counterparts,
        [(1, false), (1, false), (2, true), (3, false)]
    );
}

#[test]
fn a_reference_for_other_inputs_neither_agrees_nor_blames() {
    let other = chain(77, 4, |_, values| values);
    let found = compare(&tensors(&other), &tensors(&healthy(4)), true);
    assert!(!found.is_related);
    assert_eq!(statuses(&found), [Status::Unmatched; 4]);

    // With the same input among the layers, the first dispatch is at fault.
    let layers = [&[noise(0)], &other[..]].concat();
    assert_eq!(
        first(&compare(&tensors(&layers), &tensors(&healthy(4)), true)),
        Some(0)
    );
}

#[test]
fn what_follows_the_last_layer_is_said_to_be_unchecked() {
    let found = compare(&tensors(&healthy(3)), &tensors(&healthy(5)), true);
    assert_eq!(
        (first(&found), &found.unchecked[..], found.last_agreeing),
        (None, &[3, 4][..], Some(2))
    );

    let mut with_cast = tensors(&healthy(3));
    with_cast.push(with_cast[2].clone());
    assert!(
        compare(&with_cast[..3], &with_cast, true)
            .unchecked
            .is_empty()
    );
}

#[test]
fn a_missing_last_operation_departs() {
    let mut layers = healthy(4);
    layers.push(layers[3].iter().map(|it| it.max(0.0)).collect());
    assert_eq!(
        first(&compare(&tensors(&layers), &tensors(&healthy(4)), true)),
        Some(3)
    );
}

#[test]
fn the_shortlist_finds_each_among_many_layers_of_one_size() {
    let layers = tensors(&Vec::from_iter((1..60).map(noise)));
    let found = compare(&layers, &layers, false);
    assert_eq!(statuses(&found), [Status::Agrees; 59]);
}

#[test]
fn rows_that_an_overflow_zeroed_are_still_their_layer() {
    let written = faulty(6, 2, |mut values| {
        values[COLUMNS..].fill(0.0);
        values
    });
    let found = compare(&tensors(&healthy(6)), &tensors(&written), false);
    assert_eq!(first(&found), Some(2));
    assert!(!found.departure.unwrap().is_by_position);
}

#[test]
fn a_fault_shows_even_if_the_result_is_no_layer() {
    let mut written = tensors(&faulty(8, 3, |_| noise(99)));
    written.push(tensor("2xf32", &[0.3, 0.7]));
    assert_eq!(
        first(&compare(&tensors(&healthy(8)), &written, true)),
        Some(3)
    );
}

#[test]
fn an_argmax_that_agrees_clears_no_floats() {
    let with_argmax = |chain: &[Vec<f32>]| {
        let indices = tensor("8xi64", &[3., 17., 9., 30., 4., 21., 12., 26.]);
        [tensors(chain), vec![indices]].concat()
    };
    let layers = with_argmax(&healthy(6));
    let written = with_argmax(&faulty(6, 2, |values| plus(&values, 0.01, &noise(99))));
    let without_the_faulty_layer = [&layers[..2], &layers[3..]].concat();
    let departure = compare(&without_the_faulty_layer, &written, true).departure;
    assert_eq!(
        departure.map(|it| (it.dispatch, it.suspects)),
        Some((3, vec![2]))
    );

    let without_the_last_floats = [&layers[..4], &layers[6..]].concat();
    let found = compare(&without_the_last_floats, &layers, true);
    assert_eq!((first(&found), &found.unchecked[..]), (None, &[4, 5][..]));
}

#[test]
fn integers_that_agree_clear_the_integers_before_them() {
    let integers = |factor: f32| {
        tensor(
            "8xi32",
            &[2., 3., 5., 7., 11., 13., 17., 19.].map(|it| it * factor),
        )
    };
    let written = [integers(1.), integers(-4.), integers(50.)];
    let found = compare(&written[2..], &written, true);
    assert_eq!((first(&found), &found.unchecked[..]), (None, &[][..]));
}
