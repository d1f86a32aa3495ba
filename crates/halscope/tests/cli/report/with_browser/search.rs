//! The search box.

use halscope_testkit::{Folder, Page};

use super::{TITLE, in_one_browser, open, pixels, search, shows};
use crate::report::sample;

#[test]
#[ignore = "needs Chromium"]
fn searching() {
    in_one_browser(&[
        search_narrows_the_lists_and_walks_the_matches,
        a_number_may_come_with_its_noun,
        a_search_keeps_the_findings_about_what_it_finds,
        keys_are_commands_again_after_enter,
        enter_visits_every_match_of_a_number,
        home_and_end_stay_among_the_matches,
    ]);
}

fn search_narrows_the_lists_and_walks_the_matches(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
    page.write("/MATMUL");
    assert_eq!(page.text("#matches"), "2 steps");
    assert_eq!(page.texts("#kernels tbody tr").len(), 2);
    assert_eq!(pixels(page, "#lanes canvas", "fill-2"), 0);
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

fn a_number_may_come_with_its_noun(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
    let queries: [(_, &[_]); 7] = [
        ("step 8", &["8"]),
        ("Steps 3..5", &["3", "4"]),
        ("dispatch 2", &["10"]),
        ("dispatch 2 (step 10), kernel softmax", &["10"]),
        ("dispatch", &["8", "9", "10"]),
        ("buffer 12 release", &["11"]),
        ("step 99", &[]),
    ];
    for (query, steps) in queries {
        search(page, query);
        assert_eq!(page.texts("#steps .number"), steps, "{query}");
    }

    open(page, folder, &sample("captures/twodev"), &[], 0);
    let on_device_3 = page.text("#steps").matches("device 3").count();
    assert!(on_device_3 > 1);
    assert_eq!(search(page, "device 3"), format!("{on_device_3} steps"));
    assert!(!page.text("#steps").contains("device 1"));
}

fn a_search_keeps_the_findings_about_what_it_finds(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("damaged/use-after-dealloca"), &[], 1);
    for query in ["b12", "step 13", "use-after"] {
        search(page, query);
        shows(page, "#findings tbody", &["use-after-free"]);
    }
    for query in ["b1", "step 2"] {
        search(page, query);
        shows(page, "#findings", &["0 matching"]);
    }
}

fn keys_are_commands_again_after_enter(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
    search(page, "b12");
    for (key, step) in [("Enter", 9), ("n", 10), ("Enter", 11), ("n", 7), ("N", 11)] {
        page.press(key);
        assert_eq!(page.text(TITLE), format!("Step {step}"), "{key}");
    }
    assert_eq!(page.eval("document.querySelector('#search').value"), "b12");
}

fn enter_visits_every_match_of_a_number(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
    // Every kernel's name has a 3, in `f32`.
    search(page, "3");
    for step in [3, 8, 9, 10, 3] {
        page.press("Enter");
        assert_eq!(page.text(TITLE), format!("Step {step}"));
        page.press("/");
    }
}

fn home_and_end_stay_among_the_matches(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
    search(page, "b12");
    page.click("#line-9");
    for (key, step) in [("End", "11"), ("Home", "7")] {
        page.press(key);
        assert_eq!(page.text("[aria-selected=true] .number"), step);
    }
}
