//! The page as a reader uses it. [`Page`] fails on any exception, dialog or request.

use std::path::Path;

use halscope_testkit::bench::{MILLION, loop_capture};
use halscope_testkit::capture::Builder;
use halscope_testkit::{Folder, Page, files_in, testdata};
use serde_json::json;

use super::{hostile, long, report, runner, sample};
use crate::halscope;

const TITLE: &str = "#detail h2";

/// The folder must outlive the page.
#[track_caller]
fn open(capture: &Path, flags: &[&str], code: i32) -> (Page, Folder) {
    let (mut page, folder) = (Page::default(), Folder::default());
    page.open(&report(&folder, capture, flags, code), "");
    (page, folder)
}

#[track_caller]
fn shows(page: &mut Page, selector: &str, parts: &[&str]) {
    let text = page.text(selector);
    for part in parts {
        assert!(text.contains(part), "no `{part}` in `{text}`");
    }
}

/// How many pixels of the canvases that a selector matches have a colour of the theme.
fn pixels(page: &mut Page, selector: &str, colour: &str) -> u64 {
    let script = r"(selector, name) => {
        const probe = document.body.appendChild(document.createElement('i'));
        probe.style.color = `var(--${name})`;
        const wanted = [...getComputedStyle(probe).color.match(/\d+/g), 255].join();
        let count = 0;
        for (const canvas of document.querySelectorAll(selector)) {
            const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
            pen.drawImage(canvas, 0, 0);
            const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
            for (let at = 0; at < data.length; at += 4) {
                count += data[at + 3] > 0 && data.subarray(at, at + 4).join() === wanted;
            }
        }
        return count;
    }";
    let count = page.eval(&format!("({script})('{selector}', '{colour}')"));
    count.as_u64().unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn every_sample_opens_and_shows_every_step() {
    let (mut page, folder) = (Page::default(), Folder::default());
    let out = folder.join("report.html");
    for kind in ["captures", "damaged", "synthetic"] {
        for capture in files_in(testdata(kind), ".ireereplay") {
            let command = halscope().arg("report").arg(&capture);
            let run = command.args(["--force", "-o"]).arg(&out).run();
            assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
            page.open(&out, "#step=0");
            let text = page.eval(
                "Array.from({ length: 100 }, () => {
                    const text = document.querySelector('#detail').textContent;
                    document.querySelector('[aria-label=\"Next step\"]')?.click();
                    return text;
                }).join() + document.querySelector('main').textContent",
            );
            let text = text.as_str().unwrap().replace("undefined-object", "");
            assert!(text.contains("Replays as it is"), "{capture:?}");
            for slip in ["undefined", "NaN", "null", "[object"] {
                assert!(!text.contains(slip), "{slip} in {capture:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_step_has_a_link_and_shows_its_arguments() {
    let (mut page, folder) = open(&sample("captures/nan"), &[], 0);
    page.open(&folder.join("report.html"), "#step=7");
    let about = [
        "Step 7",
        "dispatch #1",
        "nan.mlir:2",
        "b7[0..256]",
        "256 0x00000100",
    ];
    shows(&mut page, "#detail", &about);

    page.eval("location.hash = '#dispatch=2'");
    assert_eq!(page.text(TITLE), "Step 8");
    page.click("#summary a");
    assert_eq!(page.text(TITLE), "Step 12");
    page.click("#line-9");
    let address = "new Promise((done) => setTimeout(() => done(location.hash), 200))";
    assert_eq!(page.eval(address), "#step=9");
    // The page's own late update of the address must not undo a link that was just followed.
    page.eval("location.hash = '#step=7', history.replaceState(null, '', '#step=9')");
    assert_eq!(page.text(TITLE), "Step 7");

    for wrong in ["#step=999", "#step=-1", "#dispatch=6", "#<img>"] {
        page.open(&folder.join("report.html"), wrong);
        assert_eq!(page.text(TITLE), "Step 6");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn hostile_names_stay_text() {
    let source = Folder::default();
    let (mut page, folder) = open(&hostile(&source), &[], 0);
    let shown =
        r#"</script><img src=x onerror=alert(1)><!--<script>"'&amp;{nonce}\u{2028}\u{202e}"#;
    page.hover("#lanes canvas", 0.9);
    for place in [
        "#kernels",
        "#steps",
        "#findings",
        "#overview",
        "#detail",
        "#tip",
    ] {
        shows(&mut page, place, &[shown]);
    }
    assert_eq!(page.text("h1"), "<img onerror=alert(1) src=x>'.ireereplay");
    page.write("/<img");
    assert_eq!(page.text("#matches"), "3 steps");
    assert_eq!(
        page.eval("[document.images.length, document.scripts.length]"),
        json!([0, 2])
    );

    let renamed = source.write("$(a) b'c", std::fs::read(sample("captures/mlp")).unwrap());
    page.open(&report(&folder, &renamed, &[], 0), "");
    shows(
        &mut page,
        ".command",
        &[r"isolate '$(a) b'\''c' --dispatch 0"],
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_reaches_everything() {
    let (mut page, _folder) = open(&sample("captures/mlp-task"), &[], 0);
    let moves = [
        ("ArrowRight", 9),
        ("]", 10),
        ("]", 10),
        ("G", 15),
        ("[", 10),
        ("p", 7),
        ("g", 0),
    ];
    for (key, step) in moves {
        page.press(key);
        assert_eq!(page.text(TITLE), format!("Step {step}"), "{key}");
    }
    for (key, view) in [("+", "0..9"), ("d", "2..11"), ("0", "0..16")] {
        page.press(key);
        shows(&mut page, "#view", &[view]);
    }
    page.press("?");
    shows(&mut page, "dialog[open]", &["Previous and next dispatch"]);
    page.press("Escape");
    assert_eq!(page.text("dialog[open]"), "");

    let tab_to = |page: &mut Page, wanted: &str| {
        let has_focus = format!("document.activeElement.matches('{wanted}')");
        let reached = (0..60).any(|_| {
            page.press("Tab");
            page.eval(&has_focus) == true
        });
        assert!(reached, "{wanted}");
    };
    tab_to(&mut page, "#lanes");
    page.press("End");
    assert_eq!(page.eval("document.activeElement.ariaValueNow"), "15");
    tab_to(&mut page, "#kernels a");
    page.press("Enter");
    assert_eq!(page.text(TITLE), "Step 8");
    tab_to(&mut page, "[role=listbox]");
    page.press("ArrowUp");
    assert_eq!(page.text("[aria-selected=true]"), "7 allocate b12, 640 B");
}

#[test]
#[ignore = "needs Chromium"]
fn search_narrows_the_lists_and_walks_the_matches() {
    let (mut page, _folder) = open(&sample("captures/mlp-task"), &[], 0);
    page.write("/MATMUL");
    assert_eq!(page.text("#matches"), "2 steps");
    assert_eq!(page.texts("#kernels tbody tr").len(), 2);
    assert_eq!(pixels(&mut page, "#lanes canvas", "fill-2"), 0);
    for step in [9, 8] {
        page.press("Enter");
        assert_eq!(page.text(TITLE), format!("Step {step}"));
    }
    let queries: [(_, &[_]); 5] = [
        ("b12", &["7", "8", "9", "10", "11"]),
        ("b1", &[]),
        ("#2", &["10"]),
        ("host read", &["14", "15"]),
        ("mlp.mlir softmax execute", &["10"]),
    ];
    for (query, steps) in queries {
        page.press("Escape");
        page.write(&format!("/{query}"));
        assert_eq!(page.texts("#steps .number"), steps, "{query}");
    }
    page.press("Escape");
    page.write("/3");
    page.press("Enter");
    assert_eq!(page.text(TITLE), "Step 3");
    page.click("#detail a");
    assert_eq!(page.texts("#buffers tbody td:first-child"), ["b7"]);
}

#[test]
#[ignore = "needs Chromium"]
fn tables_sort_both_ways() {
    let (mut page, _folder) = open(&sample("captures/nan"), &[], 0);
    let counts = "#kernels td:nth-child(2)";
    assert_eq!(page.texts(counts), ["5", "1"]);
    page.click("#kernels th:nth-child(2) button");
    assert_eq!(page.texts(counts), ["1", "5"]);
    page.click("#buffers th button");
    assert_eq!(page.text("#buffers td:first-child"), "b6 b7 b9 b11 b15");
}

#[test]
#[ignore = "needs Chromium"]
fn two_devices_have_a_lane_each_that_the_pointer_works_on() {
    let (mut page, _folder) = open(&sample("captures/twodev"), &[], 0);
    shows(
        &mut page,
        "#lanes h3",
        &["Device 1", "Device 3", "Live memory"],
    );
    let second = "#lanes canvas:nth-of-type(4)";
    // The third kernel of the table is the only one on device 3.
    assert!(pixels(&mut page, second, "fill-2") > 0);
    assert_eq!(pixels(&mut page, second, "fill-0"), 0);
    assert!(pixels(&mut page, "#lanes canvas:last-child", "band-0") > 1000);

    page.click(second);
    shows(&mut page, "#detail", &["Step 9", "Device 3"]);
    page.drag(second, 0.5, 0.75);
    shows(&mut page, "#view", &["steps 9..15"]);
    page.drag(second, 0.1, 0.9);
    shows(&mut page, "#view", &["steps 4..10"]);
}

#[test]
#[ignore = "needs Chromium"]
fn findings_damage_and_emptiness_are_said() {
    let (mut page, folder) = open(&sample("damaged/use-after-dealloca"), &[], 1);
    shows(&mut page, "#detail", &["Step 13", "use-after-free"]);
    page.click("#findings .wide a");
    shows(
        &mut page,
        "#detail",
        &["Step 11", "release", "use-after-free"],
    );

    page.open(&report(&folder, &sample("damaged/crash"), &[], 1), "");
    shows(&mut page, ".notice", &["damaged"]);

    let empty = folder.write("empty.ireereplay", Builder::default().finish());
    page.open(&report(&folder, &empty, &[], 0), "#step=0");
    page.write("G]pn+/x");
    page.press("Enter");
    shows(&mut page, "main", &["No steps", "nothing is dispatched"]);
}

#[test]
#[ignore = "needs Chromium"]
fn it_follows_the_theme_and_fits_a_phone() {
    let (mut page, _folder) = open(&sample("captures/mlp-task"), &[], 0);
    let background = "getComputedStyle(document.body).backgroundColor";
    let light = page.eval(background);
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    page.call("Emulation.setEmulatedMedia", dark);
    assert_ne!(page.eval(background), light);
    assert!(pixels(&mut page, "#lanes canvas", "fill-1") > 0);
    page.click("#theme");
    assert_eq!(page.eval(background), light);

    let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 2, "mobile": false});
    page.call("Emulation.setDeviceMetricsOverride", phone);
    assert_eq!(
        page.eval("document.documentElement.scrollWidth <= 360"),
        true
    );
}

#[test]
#[ignore = "needs Chromium"]
fn an_aggregated_step_says_how_to_see_it() {
    let source = Folder::default();
    let (mut page, _folder) = open(&long(&source), &[], 1);
    shows(&mut page, "#detail", &["Step 40003", "out-of-bounds"]);
    page.eval("location.hash = '#step=50010'");
    let group = [
        "Steps 50000..50025",
        "6 dispatches of odd",
        "--step 50000..50025",
    ];
    shows(&mut page, "#detail", &group);
    shows(&mut page, "#view", &["steps 49960..50061"]);
}

#[test]
#[ignore = "needs Chromium and IREE"]
fn a_million_records_are_aggregated_and_say_so() {
    let (mut page, folder) = open(&loop_capture(MILLION), &[], 0);
    assert!(folder.join("report.html").metadata().unwrap().len() < 20_000_000);
    shows(&mut page, "#summary", &["Aggregated", "340,002", "35,000"]);
    page.press("G");
    shows(&mut page, "#detail", &["Step 340001", "host read"]);
    assert_eq!(
        page.texts("#steps [aria-selected=true] .number"),
        ["340001"]
    );
}

#[test]
#[ignore = "needs Chromium and IREE"]
fn values_open_on_the_first_nan_and_its_heat_map() {
    let (mut page, _folder) = open(&sample("captures/nan"), &["--values", &runner()], 1);
    shows(
        &mut page,
        ".notice",
        &["First NaN is written by step 8, dispatch #2"],
    );
    shows(&mut page, "#detail", &["Step 8", "8x8xf32", "8 NaN"]);
    assert_eq!(pixels(&mut page, ".heat canvas", "heat-nan"), 8);
    assert!(pixels(&mut page, "#lanes canvas:nth-of-type(4)", "error") > 0);
    page.press("[");
    assert_eq!(pixels(&mut page, ".heat canvas", "heat-nan"), 0);
    page.hover(".heat canvas", 0.01);
    shows(&mut page, ".heat figcaption", &["column 0: "]);
}

#[test]
#[ignore = "needs Chromium and IREE"]
fn against_shows_agreement_and_the_first_difference() {
    let (capture, runner) = (sample("captures/mlp"), runner());
    let mut flags = vec![
        "--against",
        "testdata/captures/mlp-vmvx.ireereplay",
        &runner,
    ];
    let (mut page, folder) = open(&capture, &flags, 0);
    shows(
        &mut page,
        ".notice",
        &["No difference from mlp-vmvx.ireereplay"],
    );
    shows(&mut page, "#lanes h3", &["Error"]);

    flags.extend(["--atol=0", "--rtol=0"]);
    page.open(&report(&folder, &capture, &flags, 1), "");
    shows(&mut page, ".notice", &["First difference"]);
    shows(
        &mut page,
        "#detail",
        &["off by up to", "beyond the tolerance"],
    );
    assert!(pixels(&mut page, "#lanes canvas:nth-of-type(4)", "error") > 0);
}
