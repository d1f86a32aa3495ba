//! `--against`.

use std::path::Path;

use halscope_testkit::{Folder, Page};

use super::{in_one_browser, open, pixels, shows};
use crate::record::{Recording, record};
use crate::report::{runner, sample};

#[test]
#[ignore = "needs Chromium and IREE"]
fn comparisons() {
    in_one_browser(&[
        agreement_is_told_with_its_tolerance_and_results,
        unpaired_dispatches_are_named,
        it_opens_on_the_cause_and_not_the_symptom,
        a_narrow_type_is_judged_by_its_noise,
    ]);
}

fn compare(page: &mut Page, folder: &Folder, [a, b]: [&Path; 2], more: &[&str], code: i32) {
    let (against, runner) = (format!("--against={}", b.display()), runner());
    open(
        page,
        folder,
        a,
        &[&[&*against, &*runner], more].concat(),
        code,
    );
}

/// Three dispatches: a negation, the addition of `epsilon`, and a thousandfold magnification.
fn chain(ty: &str, epsilon: &str) -> Recording {
    let source = format!(
        "func.func @main(%x: T) -> T {{
            %epsilon = arith.constant dense<{epsilon}> : T
            %gain = arith.constant dense<1000.0> : T
            %negated = arith.negf %x : T
            %a = util.optimization_barrier %negated : T
            %sum = arith.addf %a, %epsilon : T
            %b = util.optimization_barrier %sum : T
            %product = arith.mulf %b, %gain : T
            return %product : T
        }}"
    );
    let input = format!("4x{ty}=0.0078125,0.015625,0.01171875,0.00390625");
    record(
        &source.replace('T', &format!("tensor<4x{ty}>")),
        &[&input],
        &[],
    )
}

fn agreement_is_told_with_its_tolerance_and_results(page: &mut Page, folder: &Folder) {
    let (a, b) = (sample("captures/mlp"), sample("captures/mlp-vmvx"));
    compare(page, folder, [&a, &b], &[], 0);
    let verdict =
        "No difference from mlp-vmvx.ireereplay beyond the tolerance (atol 1e-4, rtol 1e-4)";
    shows(
        page,
        ".notice",
        &[verdict, "in 3 pairs. The result agrees."],
    );
    shows(
        page,
        "#detail",
        &["In B dispatch ", "kernel main_dispatch_"],
    );

    compare(page, folder, [&a, &b], &["--atol=0", "--rtol=0"], 1);
    shows(page, ".notice", &["(atol 0, rtol 0). The result differs."]);
    shows(page, "#detail", &["off by up to", "beyond the tolerance"]);
    assert!(pixels(page, "#lanes canvas:nth-of-type(4)", "error") > 0);
}

fn unpaired_dispatches_are_named(page: &mut Page, folder: &Folder) {
    let (a, b) = (sample("captures/mlp"), sample("captures/mlp-dt"));
    compare(page, folder, [&a, &b], &[], 0);
    shows(
        page,
        ".notice",
        &["Unpaired: A's dispatch 0 (step ", "B's dispatch 0 (step "],
    );
    assert_eq!(page.text("#unpaired td:first-child"), "A B B B B");
    let kernels = page.texts("#unpaired td:last-child");
    page.click("#unpaired a");
    shows(
        page,
        "#detail",
        &[&kernels[0], "this dispatch has no pair in B"],
    );
}

fn it_opens_on_the_cause_and_not_the_symptom(page: &mut Page, folder: &Folder) {
    let [good, bad] = ["1.0e-05", "2.0e-05"].map(|epsilon| chain("f32", epsilon));
    compare(page, folder, [&good.capture, &bad.capture], &[], 1);
    shows(
        page,
        "#detail",
        &[
            "dispatch 1 on",
            "The cause.",
            "Bit-equality ends here.",
            "cosine 1.000000, SNR ",
        ],
    );
    shows(
        page,
        ".notice",
        &[
            "Cause: dispatch 1 (step ",
            "main.mlir:6",
            "First difference is at dispatch 2 ",
        ],
    );
    shows(page, "#comparison", &["ends after 1 pair, at dispatch 1 "]);
    assert_eq!(page.text("#pairs td:nth-child(3)"), "equal cause differs");
}

fn a_narrow_type_is_judged_by_its_noise(page: &mut Page, folder: &Folder) {
    let [wide, narrow] = ["f32", "bf16"].map(|ty| chain(ty, "1.0e-03"));
    compare(page, folder, [&wide.capture, &narrow.capture], &[], 0);
    shows(page, ".notice", &["beyond the noise of bf16, in 3 pairs"]);
    shows(
        page,
        "#comparison",
        &[
            "not against a tolerance",
            "within the noise of bf16, cosine ",
        ],
    );
    assert!(!page.text("main").contains("atol"));
    // Some elements are beyond the default tolerance, which does not apply.
    assert_eq!(pixels(page, "#lanes canvas:nth-of-type(4)", "error"), 0);
}
