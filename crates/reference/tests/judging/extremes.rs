//! Overflows, signed zeros and large arguments, where right kernels differ the most.

use halscope_reference::Verdict::{Exact, Rounding, Unchecked, Wrong};

use crate::kernel::{bytes, elementwise, matmul};
use crate::{halves, verdict};

const INFINITY: f32 = f32::INFINITY;

#[test]
fn a_fused_product_keeps_the_first_of_two_opposite_overflows() {
    let kernel = matmul([1, 2, 1]);
    let judge =
        |a: [f32; 2], r| verdict(&kernel, &[&bytes(&a), &bytes(&[4.0, -4.0])], &bytes(&[r]));
    assert_eq!(
        [f32::NAN, INFINITY, -INFINITY].map(|r| judge([3e38, 2e38], r)),
        [Exact, Rounding, Rounding]
    );
    assert_eq!(judge([INFINITY; 2], INFINITY), Wrong);
    assert_eq!(judge([3e38, 1.0], -INFINITY), Wrong);
}

#[test]
fn terms_may_overflow_before_they_meet_the_opposite_infinity() {
    let (kernel, ones) = (matmul([1, 3, 1]), bytes(&[1.0; 3]));
    let judge = |a: f32| {
        verdict(
            &kernel,
            &[&bytes(&[a, a, -INFINITY]), &ones],
            &bytes(&[f32::NAN]),
        )
    };
    assert_eq!([3e38, 1e38, -3e38].map(judge), [Rounding, Wrong, Wrong]);
}

#[test]
fn zero_is_more_than_minus_zero() {
    for (op, right) in [("maximumf", INFINITY), ("minimumf", -INFINITY)] {
        let region = format!(
            "one = arith.constant : f32 | value = 1.0 : f32;
             zero = arith.{op} a b : f32; r = arith.divf one zero : f32"
        );
        let kernel = elementwise(2, &["f32"; 3], &region);
        let (a, b) = (bytes(&[0.0, -0.0]), bytes(&[-0.0, 0.0]));
        assert_eq!(verdict(&kernel, &[&a, &b], &bytes(&[right; 2])), Exact);
    }
}

#[test]
fn an_angle_may_ignore_the_sign_of_zero() {
    let kernel = elementwise(1, &["f32"; 3], "r = math.atan2 a b : f32");
    let half_turn = bytes(&[std::f32::consts::PI]);
    let judge = |y| verdict(&kernel, &[&bytes(&[y]), &bytes(&[-3.0])], &half_turn);
    assert_eq!([0.0, -0.0, -1e-9].map(judge), [Exact, Unchecked, Wrong]);
}

#[test]
fn a_function_in_f16_may_err_as_much_as_in_f32() {
    let kernel = elementwise(1, &["f16"; 2], "r = math.tan a : f16");
    let judge = |x: f32, off| verdict(&kernel, &[&halves(&[x])], &halves(&[x.tan() + off]));
    assert_eq!([judge(65504.0, 0.04), judge(1.79, 0.04)], [Rounding, Wrong]);
}

#[test]
fn asinh_may_cancel_below_zero() {
    let kernel = elementwise(1, &["f32"; 2], "r = math.asinh a : f32");
    let judge = |x: f32| verdict(&kernel, &[&bytes(&[x])], &bytes(&[x.asinh() - 5e-4]));
    assert_eq!([-100.0, 100.0, -1.0].map(judge), [Rounding, Wrong, Wrong]);
}
