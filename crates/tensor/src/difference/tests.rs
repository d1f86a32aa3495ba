use super::*;

fn floats(reference: &[f32], values: &[f32]) -> Difference {
    let bytes = |floats: &[f32]| floats.iter().flat_map(|f| f.to_le_bytes()).collect();
    let (reference, values): (Vec<u8>, Vec<u8>) = (bytes(reference), bytes(values));
    let tolerance = Tolerance::default();
    Difference::of(
        (DType::F32, &reference),
        (DType::F32, &values),
        tolerance,
        || {},
    )
}

#[test]
fn special_values_agree_only_with_their_like() {
    let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.0];
    assert!(floats(&special, &special).worst.is_none());
    let found = floats(&special, &[1.0, f32::NEG_INFINITY, f32::NAN, f32::INFINITY]);
    assert_eq!((found.beyond, found.max_error), (4, f64::INFINITY));
}

#[test]
fn the_worst_element_is_the_one_furthest_beyond_its_own_tolerance() {
    let mut reference = vec![0.0; 3 * BLOCK];
    reference[5] = 1e6;
    let mut values = reference.clone();
    (values[5], values[2 * BLOCK + 1]) = (1e6 + 8.0, 0.5);
    let found = floats(&reference, &values);
    assert_eq!((found.beyond, found.max_error), (1, 8.0));
    assert_eq!(found.worst.unwrap().index, 2 * BLOCK as u64 + 1);
}

#[test]
fn complex_numbers_of_one_magnitude_can_differ() {
    let reference = [3.0, 4.0, 3.0, 4.0].map(f64::to_le_bytes).concat();
    let values = [3.0, 4.0, 3.0, -4.0].map(f32::to_le_bytes).concat();
    let sides = ((DType::C128, &*reference), (DType::C64, &*values));
    let found = Difference::of(sides.0, sides.1, Tolerance::default(), || {});
    assert_eq!((found.count, found.beyond, found.max_error), (2, 1, 8.0));
    let worst = found.worst.unwrap();
    assert_eq!((worst.index, worst.imaginary), (1, Some([4.0, -4.0])));
}

#[test]
fn a_narrow_float_may_be_one_rounding_from_a_wider_reference() {
    // 4 and 0.5, and then padding.
    let values = (DType::F4E2M1FN, &[0x16, 0x77][..]);
    let beyond = |reference: [f32; 2]| {
        let bytes = reference.map(f32::to_le_bytes).concat();
        Difference::of((DType::F32, &bytes), values, Tolerance::default(), || {}).beyond
    };
    assert_eq!([beyond([4.9, 0.3]), beyond([6.0, 1.5])], [0, 2]);
}

#[test]
fn integers_are_compared_exactly_however_large() {
    let [a, b] = [i64::MAX, i64::MAX - 1].map(i64::to_le_bytes);
    let found = Difference::of(
        (DType::I64, &a),
        (DType::I64, &b),
        Tolerance::default(),
        || {},
    );
    assert_eq!(found.beyond, 1);
}

#[test]
fn cosine_and_snr_are_those_of_the_textbook() {
    let found = floats(&[3.0, 4.0], &[4.0, 3.0]);
    assert!((found.cosine() - 0.96).abs() < 1e-12);
    assert!((found.snr() - 10.0 * 12.5_f64.log10()).abs() < 1e-12);
    let of = |found: Difference| (found.cosine(), found.snr());
    assert_eq!(of(floats(&[0.0; 2], &[0.0; 2])), (1.0, f64::INFINITY));
    assert_eq!(of(floats(&[0.0; 2], &[1.0; 2])), (0.0, f64::NEG_INFINITY));
    assert_eq!(
        of(floats(&[1.0; 2], &[1.0, f32::NAN])),
        (0.0, f64::NEG_INFINITY)
    );
}

#[test]
fn shared_masks_hide_no_error_and_are_none() {
    let found = floats(&[3.0, 4.0, f32::MIN], &[4.0, 3.0, f32::NEG_INFINITY]);
    assert!((found.cosine() - 0.96).abs() < 1e-12);
    assert!((0.05..0.5).contains(&found.noise_level()));
    let found = floats(&[1.0, f32::MIN], &[1.0, -65504.0]);
    assert_eq!((found.noise_level(), found.noise.has_masks()), (0.0, true));
    let found = floats(&[1.0, f32::MIN], &[1.0, 2.0]);
    assert_eq!((found.noise_level(), found.noise.has_masks()), (1.0, true));
    assert!(!floats(&[1.0, f32::MIN], &[f32::NAN, 2.0]).noise.has_masks());
}

#[test]
fn a_bad_row_does_not_hide_behind_an_outlier() {
    let mut reference = Vec::from_iter((0..4096).map(|n| (n as f32).sin()));
    reference[0] = 3e4;
    let mut values = reference.clone();
    values[64..128].fill(0.0);
    let found = floats(&reference, &values);
    assert!(
        found.snr() > 70.0 && found.noise_level() > 0.03,
        "{found:?}"
    );
}
