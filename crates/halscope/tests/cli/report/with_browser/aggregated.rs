//! Captures that are too long to show every step.

use std::path::Path;

use halscope_testkit::bench::{MILLION, loop_capture};
use halscope_testkit::{Folder, Page};

use super::{TITLE, in_one_browser, open, search, shows, until};
use crate::report::long;

#[test]
#[ignore = "needs Chromium"]
fn groups_of_steps() {
    let (page, folder) = (&mut Page::default(), &Folder::default());
    let capture = long(folder);
    open(page, folder, &capture, &[], 1);
    shows(page, "#detail", &["Step 40003", "out-of-bounds"]);
    a_search_finds_groups_and_says_what_it_could_not_search(page);
    a_groups_command_opens_on_its_steps(page, folder, &capture);
}

#[test]
#[ignore = "needs Chromium and IREE"]
fn a_million_records() {
    in_one_browser(&[a_million_records_are_aggregated_and_say_so]);
}

fn a_million_records_are_aggregated_and_say_so(page: &mut Page, folder: &Folder) {
    open(page, folder, &loop_capture(MILLION), &[], 0);
    assert!(folder.join("report.html").metadata().unwrap().len() < 20_000_000);
    shows(page, "#summary", &["Aggregated", "340,002", "35,000"]);
    page.press("G");
    shows(page, "#detail", &["Step 340001", "host read"]);
    assert_eq!(
        page.texts("#steps [aria-selected=true] .number"),
        ["340001"]
    );
    assert!(search(page, "b7").starts_with("10,002 steps, "));
    assert_eq!(search(page, "#17500"), "1 step in 1 group");
    assert_eq!(search(page, "170,000"), "1 step in 1 group");
}

fn a_groups_command_opens_on_its_steps(page: &mut Page, folder: &Folder, capture: &Path) {
    page.eval("location.hash = '#step=50010'");
    until(
        page,
        "document.querySelector('#detail h2').textContent === 'Steps 50000..50025'",
    );
    shows(page, "#detail", &["6 dispatches of odd"]);
    shows(page, "#view", &["steps 49960..50061"]);

    let command = page.text(".command:last-child");
    let words = Vec::from_iter(command.split(' '));
    let ["halscope", "report", "long.ireereplay", flags @ .., "-o", _] = &words[..] else {
        panic!("{command}");
    };
    open(page, folder, capture, flags, 1);
    assert_eq!(page.text(TITLE), "Step 50000");
    shows(page, "#view", &["steps 50000..50025"]);
}

fn a_search_finds_groups_and_says_what_it_could_not_search(page: &mut Page) {
    for query in ["#25005", "dispatch 25,005", "50,010", "step 50010"] {
        assert_eq!(search(page, query), "1 step in 1 group", "{query}");
        page.press("Enter");
        assert_eq!(page.text(TITLE), "Steps 50000..50025", "{query}");
        page.press("g");
    }
    assert!(search(page, "odd").starts_with("25,000 steps, "));
    assert_eq!(search(page, "dispatch 50000"), "0 steps");

    // Each round has a buffer. The group from step 50,000 has seven, which is one more than it counts.
    search(page, "step 0");
    let first: u64 = page.text("#buffers td:first-child")[1..].parse().unwrap();
    let buffer = |round: u64| format!("b{}", first + round);
    assert_eq!(search(page, &buffer(12_501)), "4 steps in 1 group");
    assert_eq!(
        search(page, &buffer(12_506)),
        "3 steps in 1 group; 1 group not searched"
    );
    let both = format!("{} odd", buffer(12_501));
    assert_eq!(search(page, &both), "0 steps; 1 group not searched");
    shows(
        page,
        "#steps",
        &["may hold more", "50000.. group device 1 not searched"],
    );
}
