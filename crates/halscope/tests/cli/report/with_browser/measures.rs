//! What the IR, `--time`, `--verify` and `--reference` add.

use std::fs;

use halscope_testkit::{Folder, Page, testdata};
use serde_json::json;

use super::{TITLE, in_one_browser, open, pixels, search, shows, until};
use crate::replay::compare_reference::mlp_layers;
use crate::report::{data, report, runner, sample};

#[test]
#[ignore = "needs Chromium"]
fn data_flow_and_ir() {
    in_one_browser(&[
        operands_and_results_link_to_their_steps,
        the_selection_marks_what_it_reaches,
        the_kernels_ir_is_shown_and_widens,
    ]);
}

#[test]
#[ignore = "needs Chromium and IREE"]
fn times_verdicts_and_layers() {
    in_one_browser(&[
        time_is_in_a_lane_the_panel_and_the_table,
        a_wrong_dispatch_leads_and_shows_where_it_is_wrong,
        what_was_not_checked_does_not_pass,
        layers_have_names_and_errors,
        the_flags_combine,
        a_runner_that_fails_leaves_a_report_that_says_so,
    ]);
}

/// The selector of the lane with this title.
fn lane(page: &mut Page, title: &str) -> String {
    let id = page.eval(&format!(
        "[...document.querySelectorAll('#lanes h3')]
            .find((it) => it.firstChild.data === '{title}').nextSibling.id = 'lane-{}'",
        title.replace(' ', "-"),
    ));
    format!("#{}", id.as_str().unwrap())
}

fn open_int4(page: &mut Page, folder: &Folder, fragment: &str) {
    page.open(&report(folder, &sample("ir/int4"), &[], 0), fragment);
}

fn operands_and_results_link_to_their_steps(page: &mut Page, folder: &Folder) {
    open_int4(page, folder, "#dispatch=2");
    let tensors = page.texts(".tensors li");
    let expected = [
        ["2x7xf32", "from dispatch 1"],
        ["7x6xi8", "from dispatch 0"],
        ["2x6xf32", "to step 12 copy"],
    ];
    assert_eq!(tensors.len(), expected.len());
    for (text, parts) in tensors.iter().zip(expected) {
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    }
    shows(page, "#detail", &["int4.mlir:10"]);
    page.click(".tensors li:nth-child(2) .neighbour a");
    assert_eq!(page.text(TITLE), "Step 5");
    shows(page, "#detail", &["from step 1 file read", "to dispatch 2"]);
    page.open(&folder.join("report.html"), "#step=12");
    shows(
        page,
        "#detail",
        &["from dispatch 2", "to step 13 host read"],
    );
}

fn the_selection_marks_what_it_reaches(page: &mut Page, folder: &Folder) {
    open_int4(page, folder, "#dispatch=1");
    let marks = "[...document.querySelectorAll('.flow-mark')]
        .map((it) => it.parentNode.id.slice(5) + it.textContent[0]).join(' ')";
    // Dispatch 0, at step 5, is on another branch.
    assert_eq!(page.eval(marks), "3↑ 9↓ 12↓ 13↓ 14↓");
    let flow = lane(page, "Data flow");
    assert!(pixels(page, &flow, "upstream") > 0 && pixels(page, &flow, "downstream") > 0);
    page.press("G");
    assert_eq!(page.eval(marks), "1↑ 3↑ 5↑ 8↑ 9↑ 12↑");
    assert_eq!(pixels(page, &flow, "downstream"), 0);

    open(page, folder, &sample("captures/mlp"), &[], 0);
    assert!(page.texts(".flow-mark, .ir").is_empty());
}

fn the_kernels_ir_is_shown_and_widens(page: &mut Page, folder: &Folder) {
    open_int4(page, folder, "#dispatch=2");
    let shown = "document.querySelector('.ir').children.length > 0";
    until(page, shown);
    shows(page, ".ir", &["main_dispatch_2_matmul", "\"linalg."]);
    assert!(!page.text(".ir").contains(" loc("));
    page.click(".aside");
    shows(page, "#wide-ir .ir", &["main_dispatch_2_matmul"]);
    page.press("[");
    assert_eq!(page.text(TITLE), "Step 9");
    page.eval("document.querySelector('#wide-ir').close()");
    page.click("#line-8");
    until(page, shown);
    shows(page, "#detail .ir", &["main_dispatch_1_elementwise"]);
}

fn time_is_in_a_lane_the_panel_and_the_table(page: &mut Page, folder: &Folder) {
    let flags = ["--time", &runner()];
    open(page, folder, &sample("captures/mlp-task"), &flags, 0);
    shows(page, "#summary", &["Takes ", "from IREE's profiler"]);
    shows(page, "#kernels th[aria-sort]", &["Time"]);
    shows(page, "#detail", &["% of the run, spread "]);

    let path = folder.join("report.html");
    let mut data = data(&path);
    assert_eq!(
        page.text(TITLE),
        format!("Step {}", data["time"]["longest"])
    );

    // Real times vary, so the lane is given some in which step 9 takes four fifths.
    let mut times = [(8, 0, 100), (9, 100, 900), (10, 900, 1000)]
        .iter()
        .peekable();
    for cell in data["cells"].as_array_mut().unwrap() {
        let time = times.next_if(|(step, ..)| cell["start"] == *step);
        cell["time"] = json!(time.map(|(_, start, end)| (start, end, end - start, 0)));
    }
    let html = fs::read_to_string(&path).unwrap();
    let (before, rest) = html.split_once("{\"data\": ").unwrap();
    let (_, after) = rest.split_once("</script>").unwrap();
    let html = format!("{before}{}</script>{after}", json!({"data": data}));
    page.open(&folder.write("fixed.html", html), "");
    let time = lane(page, "Time");
    for (share, step) in [(0.12, 8), (0.25, 9), (0.97, 10), (0.85, 9)] {
        page.drag(&time, share, share);
        assert_eq!(page.text(TITLE), format!("Step {step}"));
    }
    page.hover(&time, 0.3);
    shows(page, "#tip", &["Step 9", "800 ns"]);
}

fn a_wrong_dispatch_leads_and_shows_where_it_is_wrong(page: &mut Page, folder: &Folder) {
    let flags = ["--verify", &runner()];
    open(page, folder, &sample("ir/int4"), &flags, 1);
    let summary = ["First wrong is dispatch 0 (step 5)", "1 wrong, 2 exact"];
    shows(page, "#summary", &summary);
    let grounds = [
        "Step 5",
        "21 of 42 elements wrong (50.0%), in every other column from 1",
        "is 7 where the IR gives 1 exactly",
    ];
    shows(page, "#detail", &grounds);
    assert_eq!(pixels(page, ".heat canvas", "heat-nan"), 21);
    shows(page, ".heat", &["row 0, column 1: 1 element wrong"]);
    let verdicts = lane(page, "Verdicts");
    assert!(pixels(page, &verdicts, "error") > 0);
    shows(page, "#line-5", &["wrong"]);
    assert_eq!(search(page, "wrong"), "1 step");
}

fn what_was_not_checked_does_not_pass(page: &mut Page, folder: &Folder) {
    let flags = ["--verify", &runner()];
    open(page, folder, &sample("ir/wild-index"), &flags, 1);
    shows(page, "#summary", &["First index out of", "1 unchecked"]);
    shows(page, "#detail", &["unchecked", "[7, 0] is out of range"]);

    open(page, folder, &sample("ir/norm-f16"), &flags, 1);
    shows(page, "#summary", &["First overflow is dispatch 1"]);
    shows(page, "#detail", &["overflow in `arith.mulf`"]);
    assert!(page.texts(".notice.good").is_empty());

    let chosen = ["--verify", "--dispatch=1", &runner()];
    open(page, folder, &sample("ir/int4"), &chosen, 0);
    shows(page, "#summary", &["1 exact; 2 not verified"]);
    assert!(page.texts(".notice.good").is_empty());
    page.press("[");
    shows(page, "#detail", &["Not verified"]);

    open(page, folder, &sample("ir/cache"), &flags, 0);
    shows(page, ".notice.good", &["Every dispatch computes"]);
}

fn layers_have_names_and_errors(page: &mut Page, folder: &Folder) {
    let (layers, name) = (mlp_layers(0.0, 1.01), "<img src=x onerror=alert(1)>");
    fs::rename(layers.join("relu.npy"), layers.join(format!("{name}.npy"))).unwrap();
    let reference = format!("--reference={}", layers.path().display());
    let flags = [&*reference, &runner()];
    open(page, folder, &sample("captures/mlp"), &flags, 1);
    let summary = ["is logits, in dispatch 1", "last to agree is ", name];
    shows(page, "#summary", &summary);
    shows(page, "#detail", &["logits departs", "0.0099 relative"]);
    shows(page, "#layers", &[name, "transposed", "z_product"]);
    let errors = lane(page, "Layers");
    assert!(pixels(page, &errors, "error") > 0);
    assert_eq!(search(page, "LOGITS"), "1 step");
    assert_eq!(page.texts("#layers tbody tr").len(), 1);
}

fn the_flags_combine(page: &mut Page, folder: &Folder) {
    let (layers, capture) = (mlp_layers(0.0, 1.0), sample("captures/mlp"));
    let flags = [
        "--time",
        "--verify",
        "--values",
        &format!("--reference={}", layers.path().display()),
        &format!("--against={}", capture.display()),
        &format!("--ir={}", testdata("ir/mlp.mlir").display()),
        &runner(),
    ];
    open(page, folder, &capture, &flags, 0);
    assert_eq!(page.texts("#summary .notice.good").len(), 4);
    let lanes = ["Time", "Data flow", "Verdicts", "Layers", "Values", "Error"];
    shows(page, "#lanes", &lanes);
    page.press("g");
    for _ in 0..16 {
        let text = page.text("main");
        assert!(!text.contains("undefined") && !text.contains("null"));
        page.press("ArrowRight");
    }
}

fn a_runner_that_fails_leaves_a_report_that_says_so(page: &mut Page, folder: &Folder) {
    let capture = sample("ir/int4");
    let flags = ["--time", "--verify", "--device=no-such", &runner()];
    open(page, folder, &capture, &flags, 2);
    let summary = ["No times: the runner failed", "3 unchecked", "incomplete"];
    shows(page, "#summary", &summary);
    shows(page, "#detail", &["Operands"]);
    let folders = capture.parent().unwrap().to_str().unwrap();
    assert!(!page.text("#summary").contains(folders));
}
