//! What the page says of a capture.

use halscope_testkit::capture::Builder;
use halscope_testkit::{Folder, Page, files_in, testdata};
use serde_json::json;

use super::{in_one_browser, open, pixels, shows};
use crate::halscope;
use crate::report::{hostile, report, sample};

#[test]
#[ignore = "needs Chromium"]
fn every_sample() {
    in_one_browser(&[every_sample_opens_and_shows_every_step]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_parts_of_the_page() {
    in_one_browser(&[
        hostile_names_stay_text,
        tables_sort_both_ways,
        two_devices_have_a_lane_each_that_the_pointer_works_on,
        steps_and_tooltips_name_the_device,
        findings_damage_and_emptiness_are_said,
        a_cut_off_capture_says_so_once,
    ]);
}

fn every_sample_opens_and_shows_every_step(page: &mut Page, folder: &Folder) {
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

fn hostile_names_stay_text(page: &mut Page, folder: &Folder) {
    open(page, folder, &hostile(folder), &[], 0);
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
        shows(page, place, &[shown]);
    }
    assert_eq!(page.text("h1"), "<img onerror=alert(1) src=x>'.ireereplay");
    page.write("/<img");
    assert_eq!(page.text("#matches"), "3 steps");
    assert_eq!(
        page.eval("[document.images.length, document.scripts.length]"),
        json!([0, 2])
    );

    let renamed = folder.write("$(a) b'c", std::fs::read(sample("captures/mlp")).unwrap());
    page.open(&report(folder, &renamed, &[], 0), "");
    shows(page, ".command", &[r"isolate '$(a) b'\''c' --dispatch 0"]);
}

fn tables_sort_both_ways(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/nan"), &[], 0);
    let counts = "#kernels td:nth-child(2)";
    assert_eq!(page.texts(counts), ["5", "1"]);
    page.click("#kernels th:nth-child(2) button");
    assert_eq!(page.texts(counts), ["1", "5"]);
    page.click("#buffers th button");
    assert_eq!(page.text("#buffers td:first-child"), "b6 b7 b9 b11 b15");
}

fn two_devices_have_a_lane_each_that_the_pointer_works_on(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/twodev"), &[], 0);
    shows(page, "#lanes h3", &["Device 1", "Device 3", "Live memory"]);
    let second = "#lanes canvas:nth-of-type(4)";
    // The third kernel of the table is the only one on device 3.
    assert!(pixels(page, second, "fill-2") > 0);
    assert_eq!(pixels(page, second, "fill-0"), 0);
    assert!(pixels(page, "#lanes canvas:last-child", "band-0") > 1000);

    page.click(second);
    shows(page, "#detail", &["Step 9", "Device 3"]);
    page.drag(second, 0.5, 0.75);
    shows(page, "#view", &["steps 9..15"]);
    page.drag(second, 0.1, 0.9);
    shows(page, "#view", &["steps 4..10"]);
}

fn findings_damage_and_emptiness_are_said(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("damaged/use-after-dealloca"), &[], 1);
    shows(page, "#detail", &["Step 13", "use-after-free"]);
    page.click("#findings .wide a");
    shows(page, "#detail", &["Step 11", "release", "use-after-free"]);

    let empty = folder.write("empty.ireereplay", Builder::default().finish());
    page.open(&report(folder, &empty, &[], 0), "#step=0");
    page.write("G]pn+/x");
    page.press("Enter");
    shows(page, "main", &["No steps", "nothing is dispatched"]);
}

fn steps_and_tooltips_name_the_device(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/twodev"), &[], 0);
    shows(page, "#line-0", &["device 1"]);
    shows(page, "#line-9", &["device 3"]);
    page.hover("#lanes canvas", 0.5);
    shows(page, "#tip", &["Step 9", "on device 3"]);
}

fn a_cut_off_capture_says_so_once(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("damaged/crash"), &[], 1);
    let notice = page.text(".notice");
    assert!(
        notice.starts_with("damaged at byte 12203, record 36: the"),
        "{notice}"
    );
    assert_eq!(notice.matches("damaged at").count(), 1);
}
