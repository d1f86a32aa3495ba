use halscope_reference::{Options, Unchecked, Verdict};
use halscope_tensor::DType;

use crate::kernel::{bytes, elementwise, noise};
use crate::verdict;

#[test]
fn either_side_of_a_near_boundary_is_right() {
    let region = "q = arith.divf a b : f32; f = math.floor q : f32; r = arith.fptosi f : i8";
    let kernel = elementwise(1, &["f32", "f32", "i8"], region);
    let judge = |a, b, r| verdict(&kernel, &[&bytes(&[a]), &bytes(&[b])], &[r]);
    assert_eq!(
        [7, 6, 4].map(|r| judge(21.0, 3.0, r)),
        [Verdict::Exact, Verdict::Rounding, Verdict::Wrong]
    );
    assert_eq!(judge(22.0, 3.0, 6), Verdict::Wrong);
    assert_eq!(judge(28.0, 4.0, 6), Verdict::Wrong);
}

#[test]
fn a_product_may_be_fused_into_a_sum_but_keeps_its_low_bits() {
    let (a, b) = (noise(500, 1), noise(500, 2));
    let kernel = elementwise(
        500,
        &["f32"; 3],
        "p = arith.mulf a a : f32; r = arith.addf p b : f32",
    );
    let judge = |f: fn(f32, f32) -> f32| {
        let r: Vec<f32> = a.iter().zip(&b).map(|(&a, &b)| f(a, b)).collect();
        verdict(&kernel, &[&bytes(&a), &bytes(&b)], &bytes(&r))
    };
    assert_eq!(judge(|a, b| a.mul_add(a, b)), Verdict::Exact);
    assert_eq!(judge(|a, b| a * a + b), Verdict::Rounding);
    assert_eq!(
        judge(|a, b| f32::from_bits((a * a + b).to_bits() & !3)),
        Verdict::Wrong
    );
}

#[test]
fn subnormal_numbers_may_be_flushed() {
    let kernel = elementwise(1, &["f32"; 3], "r = arith.mulf a b : f32");
    let judge = |r| verdict(&kernel, &[&bytes(&[1e-40]), &bytes(&[1e30])], &bytes(&[r]));
    assert_eq!(
        [1e-40 * 1e30, 0.0, 5e-11].map(judge),
        [Verdict::Exact, Verdict::Rounding, Verdict::Wrong]
    );
}

#[test]
fn library_functions_have_an_allowance_that_can_be_taken_away() {
    let kernel = elementwise(1, &["f32"; 2], "r = math.sin a : f32");
    let mut options = Options::default();
    let judge = |x, y, options| {
        kernel
            .judge(&[&bytes(&[x])], &bytes(&[y]), &options)
            .unwrap()
            .verdict
    };
    assert_eq!(judge(1e9, 1.8e12, options), Verdict::Wrong);
    assert_eq!(judge(1.0, 1f32.sin() + 1e-6, options), Verdict::Rounding);
    options.allowances.library = 0.0;
    assert_eq!(judge(1.0, 1f32.sin() + 1e-6, options), Verdict::Wrong);
}

#[test]
fn integers_wrap_and_poison_allows_anything() {
    let (a, b) = ([200, 128, 7, 249], [100, 255, 0, 2]);
    let cases = [
        ("addi", [44, 127, 7, 251], 0),
        ("divsi", [0, 99, 99, 253], 2),
        ("floordivsi", [255, 99, 99, 252], 2),
        ("remui", [0, 128, 99, 1], 1),
        ("shrsi", [99, 99, 7, 254], 2),
        ("maxui", [200, 255, 7, 249], 0),
    ];
    for (op, r, undefined) in cases {
        let kernel = elementwise(4, &["i8"; 3], &format!("r = arith.{op} a b : i8"));
        let judged = kernel.judge(&[&a, &b], &r, &Options::default()).unwrap();
        assert_eq!(
            (judged.verdict, judged.counts.undefined),
            (Verdict::Exact, undefined),
            "{op}"
        );
    }
}

#[test]
fn every_narrow_float_survives_a_round_trip() {
    use DType::*;
    for dtype in [
        F16, BF16, F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ, F8E8M0FNU, F4E2M1FN,
    ] {
        let all: Vec<u8> = (0..=u16::MAX)
            .step_by(3)
            .flat_map(u16::to_le_bytes)
            .collect();
        let wide: Vec<f32> = dtype.values(&all).map(|x| x as f32).collect();
        let kernel = elementwise(
            wide.len(),
            &["f32", dtype.name()],
            &format!("r = arith.truncf a : {dtype}"),
        );
        let narrow = kernel
            .with(&[&bytes(&wide)], |each| each.expected(&Options::default()))
            .unwrap();
        let same = |(a, b): (f64, f64)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
        assert!(
            dtype.values(&narrow[0]).zip(dtype.values(&all)).all(same),
            "{dtype}"
        );
        assert_eq!(
            verdict(&kernel, &[&bytes(&wide)], &all),
            Verdict::Exact,
            "{dtype}"
        );
    }
}

#[test]
fn an_unknown_operation_is_named() {
    let kernel = elementwise(1, &["f32"; 2], "r = math.gamma a : f32");
    let judged = kernel.judge(&[&[0; 4]], &[0; 4], &Options::default());
    assert_eq!(judged, Err(Unchecked::Operation("math.gamma".into())));
}
