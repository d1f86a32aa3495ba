use halscope_reference::{Limits, Options, Sample, Unchecked, Verdict};

use crate::kernel::{self, Kernel, bytes, generic, noise};
use crate::{halves, verdict};

const SHAPE: [usize; 3] = [9, 600, 300];

/// The product, with each element from `sum` of its terms.
fn product(a: &[f32], b: &[f32], sum: impl Fn(&[f32]) -> f32) -> Vec<f32> {
    let [m, k, n] = SHAPE;
    let terms = |at: usize| {
        (0..k)
            .map(|t| a[at / n * k + t] * b[t * n + at % n])
            .collect::<Vec<_>>()
    };
    (0..m * n).map(|at| sum(&terms(at))).collect()
}

fn factors() -> [Vec<f32>; 2] {
    [noise(SHAPE[0] * SHAPE[1], 1), noise(SHAPE[1] * SHAPE[2], 2)]
}

fn in_order(terms: &[f32]) -> f32 {
    terms.iter().sum()
}

#[test]
fn a_product_is_right_in_any_order_but_not_without_its_last_term() {
    let ([a, b], kernel) = (factors(), kernel::matmul(SHAPE));
    let judge = |sum: fn(&[f32]) -> f32| {
        verdict(
            &kernel,
            &[&bytes(&a), &bytes(&b)],
            &bytes(&product(&a, &b, sum)),
        )
    };
    assert_eq!(judge(in_order), Verdict::Rounding);
    assert_eq!(
        judge(|terms| terms.chunks(16).rev().map(in_order).sum()),
        Verdict::Rounding
    );
    assert_eq!(
        judge(|terms| in_order(&terms[..terms.len() - 1])),
        Verdict::Wrong
    );
    assert_eq!(
        judge(|terms| f32::from_bits(in_order(terms).to_bits() & !0xff)),
        Verdict::Suspect
    );
}

#[test]
fn one_bad_element_is_found_whether_or_not_the_product_fits_in_memory() {
    let [a, b] = factors();
    let mut c = product(&a, &b, in_order);
    c[1777] += 0.1;
    for memory in [1 << 20, 1 << 10] {
        let limits = Limits {
            memory,
            ..Limits::default()
        };
        let options = Options {
            limits,
            ..Options::default()
        };
        let judged = kernel::matmul(SHAPE)
            .judge(&[&bytes(&a), &bytes(&b)], &bytes(&c), &options)
            .unwrap();
        assert_eq!(
            judged.alarms().collect::<Vec<_>>(),
            [(1777, Verdict::Wrong)]
        );
        assert_eq!(judged.worst.unwrap().index, 1777);
    }
}

#[test]
fn a_sample_has_the_corners_and_costs_less_than_the_whole() {
    let [a, b] = factors();
    let mut c = product(&a, &b, in_order);
    c[SHAPE[2] - 1] = f32::NAN;
    let mut options = Options::default();
    options.limits.steps = 45_000;
    let judge =
        |options| kernel::matmul(SHAPE).judge(&[&bytes(&a), &bytes(&b)], &bytes(&c), &options);
    assert_eq!(judge(options), Err(Unchecked::Steps(45_000)));
    options.sample = Some(Sample { count: 8, seed: 0 });
    assert_eq!(judge(options).unwrap().counts.wrong, 1);
}

#[test]
fn tf32_passes_only_where_it_is_allowed() {
    let [a, b] = factors();
    let cut = |all: &[f32]| {
        all.iter()
            .map(|x| f32::from_bits(x.to_bits() & !0x1fff))
            .collect::<Vec<_>>()
    };
    let c = bytes(&product(&cut(&a), &cut(&b), in_order));
    let mut options = Options::default();
    let judge = |options| {
        kernel::matmul(SHAPE)
            .judge(&[&bytes(&a), &bytes(&b)], &c, &options)
            .unwrap()
            .verdict
    };
    assert!(judge(options) >= Verdict::Suspect);
    options.allowances.tf32 = true;
    assert_eq!(judge(options), Verdict::Rounding);
}

#[test]
fn equal_terms_may_all_round_the_same_way() {
    let kernel = kernel::matmul([2, 8192, 2]);
    for x in [0.1, 0.3, 0.7, 1.1, 0.013_f32] {
        for totals in [1, 4, 16] {
            let part = in_order(&vec![x * x; 8192 / totals]);
            let (factor, c) = (
                bytes(&[x; 2 * 8192]),
                bytes(&[in_order(&vec![part; totals]); 4]),
            );
            assert!(
                verdict(&kernel, &[&factor, &factor], &c) <= Verdict::Rounding,
                "{x} in {totals}"
            );
        }
    }
}

fn normalised(x: &[f32], length: usize, epsilon: f32) -> Vec<f32> {
    let row = |row: &[f32]| {
        let root = (row.iter().map(|x| x * x).sum::<f32>() / length as f32 + epsilon).sqrt();
        row.iter().map(|x| x * root.recip()).collect::<Vec<_>>()
    };
    x.chunks(length).flat_map(row).collect()
}

#[test]
fn an_epsilon_that_is_slightly_off_is_wrong() {
    let x: Vec<f32> = noise(4 * 96, 3).iter().map(|x| x * 0.05).collect();
    let judge = |epsilon| {
        verdict(
            &kernel::rms_norm(4, 96, "f32"),
            &[&bytes(&x)],
            &bytes(&normalised(&x, 96, epsilon)),
        )
    };
    assert_eq!(
        [judge(1e-5), judge(1.01e-5)],
        [Verdict::Rounding, Verdict::Wrong]
    );
}

#[test]
fn a_square_may_overflow_f16_or_be_computed_wider() {
    let x = [690.0, 1.0, -2.0, 0.5];
    let judge = |y: &[f32]| verdict(&kernel::rms_norm(1, 4, "f16"), &[&halves(&x)], &halves(y));
    assert_eq!(judge(&[0.0; 4]), Verdict::Exact);
    assert_eq!(judge(&normalised(&x, 4, 1e-5)), Verdict::Rounding);
    assert_eq!(judge(&[1.0; 4]), Verdict::Wrong);
}

#[test]
fn a_bound_that_checks_nothing_is_told() {
    let operands = [("in0", "2x200000xbf16", "i, j"), ("out", "2xbf16", "i")];
    let body = generic("i, j", &operands, "r = arith.addf a b : bf16");
    let cut = |all: &[f32]| {
        bytes(all)
            .chunks(4)
            .flat_map(|x| [x[2], x[3]])
            .collect::<Vec<_>>()
    };
    let kernel = Kernel::new(&[operands[0].1], operands[1].1, &body);
    assert_eq!(
        verdict(&kernel, &[&cut(&noise(400_000, 4))], &cut(&[0.0; 2])),
        Verdict::Unchecked
    );
}

#[test]
fn softmax_may_be_online_and_masked() {
    let mut x: Vec<f32> = noise(700, 5).iter().map(|x| x * 20.0).collect();
    (x[3], x[4]) = (f32::NEG_INFINITY, f32::MIN);
    let step = |(most, total): (f32, f32), &x: &f32| {
        let new = most.max(x);
        (new, total * (most - new).exp() + (x - new).exp())
    };
    let (most, total) = x.iter().fold((f32::MIN, 0.0), step);
    let judge = |total: f32| {
        let y: Vec<f32> = x.iter().map(|x| (x - most).exp() / total).collect();
        verdict(&kernel::softmax("1x700xf32"), &[&bytes(&x)], &bytes(&y))
    };
    assert_eq!(
        [judge(total), judge(total * 1.001)],
        [Verdict::Rounding, Verdict::Wrong]
    );
}

#[test]
fn a_strided_convolution_with_a_zero_point_is_exact() {
    let operands = [
        ("in0", "9xi8", "2 * w + k"),
        ("in1", "2x3xi8", "f, k"),
        ("out", "2x4xi32", "f, w"),
    ];
    let region = "z = arith.constant : i32 | value = -5 : i32; x = arith.extui a : i32; y = arith.extsi b : i32;
                  s = arith.subi x z : i32; p = arith.muli s y : i32; r = arith.addi c p : i32";
    let kernel = Kernel::new(
        &["9xi8", "2x3xi8"],
        "2x4xi32",
        &generic("f, w, k", &operands, region),
    );
    let (image, filters) = (
        [200, 1, 2, 255, 4, 5, 128, 7, 8],
        [1, 255, 3, 128, 5, 127_u8],
    );
    let term = |at: usize, k: usize| {
        (i32::from(image[at % 4 * 2 + k]) + 5) * i32::from(filters[at / 4 * 3 + k] as i8)
    };
    let sums: Vec<u8> = (0..8)
        .flat_map(|at| (0..3).map(|k| term(at, k)).sum::<i32>().to_le_bytes())
        .collect();
    let expected = kernel.with(&[&image, &filters], |dispatch| {
        dispatch.expected(&Options::default())
    });
    assert_eq!(expected, Ok(vec![sums]));
}

#[test]
fn other_reductions_see_every_term() {
    let x = [3.0, 9.0, 1.0, 4.0, 2.0, 1.0, 2.0, 3.0, 4.0, 5.0];
    let judge = |region, y: [f32; 2]| {
        let body = generic(
            "i, j",
            &[("in0", "2x5xf32", "i, j"), ("out", "2xf32", "i")],
            region,
        );
        verdict(
            &Kernel::new(&["2x5xf32"], "2xf32", &body),
            &[&bytes(&x)],
            &bytes(&y),
        )
    };
    assert_eq!(
        judge("r = arith.maximumf b a : f32", [9.0, 5.0]),
        Verdict::Exact
    );
    assert_eq!(
        judge("r = arith.subf b a : f32", [-19.0, -15.0]),
        Verdict::Exact
    );
    assert_eq!(
        judge("r = arith.subf a b : f32", [-7.0, 3.0]),
        Verdict::Exact
    );
}
