//! The page as a reader uses it. [`Page`] fails on any exception, dialog or request.

mod against;
mod aggregated;
mod contents;
mod links;
mod looks;
mod measures;
mod search;
mod values;

use std::path::Path;
use std::time::{Duration, Instant};

use halscope_testkit::{Folder, Page};
use serde_json::json;

use super::report;

pub(super) const TITLE: &str = "#detail h2";

/// Starting a browser takes longer than most checks, so those of one subject share it.
pub(super) fn in_one_browser(checks: &[fn(&mut Page, &Folder)]) {
    let mut page = Page::default();
    for check in checks {
        check(&mut page, &Folder::default());
    }
}

/// Writes `report.html` into the folder, and opens it.
#[track_caller]
pub(super) fn open(page: &mut Page, folder: &Folder, capture: &Path, flags: &[&str], code: i32) {
    page.open(&report(folder, capture, flags, code), "");
}

/// Types a query in place of the last, and gives what the page says of the matches.
fn search(page: &mut Page, query: &str) -> String {
    page.press("Escape");
    page.press("/");
    page.call("Input.insertText", json!({"text": query}));
    page.text("#matches")
}

/// Waits for what the page does in its own time.
#[track_caller]
fn until(page: &mut Page, condition: &str) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while page.eval(condition) != true {
        assert!(Instant::now() < deadline, "never {condition}");
    }
}

#[track_caller]
pub(super) fn shows(page: &mut Page, selector: &str, parts: &[&str]) {
    let text = page.text(selector);
    for part in parts {
        assert!(text.contains(part), "no `{part}` in `{text}`");
    }
}

/// How many pixels of the canvases that a selector matches have a colour of the theme.
pub(super) fn pixels(page: &mut Page, selector: &str, colour: &str) -> u64 {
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
