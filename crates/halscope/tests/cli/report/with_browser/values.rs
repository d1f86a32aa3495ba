//! `--values`.

use halscope_testkit::{Folder, Page};

use super::{TITLE, in_one_browser, open, pixels, search, shows};
use crate::record::record;
use crate::report::{runner, sample};

#[test]
#[ignore = "needs Chromium and IREE"]
fn values_and_heat_maps() {
    in_one_browser(&[
        values_open_on_the_first_nan_and_its_heat_map,
        a_heat_map_tells_where_a_nan_is_without_the_pointer,
        nan_finds_and_marks_the_steps_that_wrote_one,
        the_largest_value_has_its_sign_and_its_step,
    ]);
}

fn values_open_on_the_first_nan_and_its_heat_map(page: &mut Page, folder: &Folder) {
    open(
        page,
        folder,
        &sample("captures/nan"),
        &["--values", &runner()],
        1,
    );
    shows(
        page,
        ".notice",
        &["First NaN is written by dispatch 2 (step 8), kernel "],
    );
    shows(page, "#detail", &["Step 8", "8x8xf32", "8 NaN"]);
    assert_eq!(pixels(page, ".heat canvas", "heat-nan"), 8);
    assert!(pixels(page, "#lanes canvas:nth-of-type(4)", "error") > 0);
    page.press("[");
    assert_eq!(pixels(page, ".heat canvas", "heat-nan"), 0);
    page.hover(".heat canvas", 0.01);
    shows(page, ".heat figcaption", &["column 0: "]);
}

fn a_heat_map_tells_where_a_nan_is_without_the_pointer(page: &mut Page, folder: &Folder) {
    open(
        page,
        folder,
        &sample("captures/nan"),
        &["--values", &runner()],
        1,
    );
    let told = "The first NaN is at [5, 0]; all lie in row 5, columns 0 to 7.";
    shows(page, ".heat figcaption", &[told, "At row 5, column 0: NaN"]);
    assert_eq!(page.text(".axis.rows"), "0 1 2 3 4 5 6 7");
    assert_eq!(page.text(".axis.columns"), "0 1 2 3 4 5 6 7");

    page.eval("document.querySelector('.heat canvas').focus()");
    for (key, place) in [
        ("ArrowRight", "row 5, column 1: NaN"),
        ("ArrowUp", "row 4, column 1"),
        ("End", "row 4, column 7"),
    ] {
        page.press(key);
        shows(page, ".reading", &[place]);
    }
    assert_eq!(page.text(TITLE), "Step 8");
}

/// Every dispatch's source is `nan.mlir`.
fn nan_finds_and_marks_the_steps_that_wrote_one(page: &mut Page, folder: &Folder) {
    open(
        page,
        folder,
        &sample("captures/nan"),
        &["--values", &runner()],
        1,
    );
    let marked = page.texts("#steps [role=option]:has(.mark.error) .number");
    assert_eq!((&*marked[0], marked.len()), ("8", 4));
    assert!(pixels(page, "#lanes canvas:nth-of-type(3)", "error") > 0);
    assert_eq!(search(page, "NaN"), "4 steps");
    assert_eq!(page.texts("#steps .number"), marked);
    assert_eq!(search(page, "nan.mlir"), "6 steps");

    open(page, folder, &sample("captures/nan"), &[], 0);
    assert_eq!(search(page, "nan"), "6 steps by name; values not searched");
}

fn the_largest_value_has_its_sign_and_its_step(page: &mut Page, folder: &Folder) {
    let source = "func.func @main(%x: T, %small: T, %mask: T) -> T {
        %sum = arith.addf %x, %small : T
        %kept = util.optimization_barrier %sum : T
        %masked = arith.addf %kept, %mask : T
        return %masked : T
    }";
    let inputs = ["4xf32=1", "4xf32=2", "4xf32=0,0,0,-3.4e38"];
    let recording = record(&source.replace('T', "tensor<4xf32>"), &inputs, &[]);
    open(
        page,
        folder,
        &recording.capture,
        &["--values", &runner()],
        0,
    );
    let largest = "#kernels td:nth-child(4) a";
    assert_eq!(page.texts("#kernels td:nth-child(2)"), ["2"]);
    assert_eq!(page.text(largest), "-3.4e38");
    page.click(largest);
    shows(page, "#detail header", &["dispatch 1 "]);
}
