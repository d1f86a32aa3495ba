//! Moving between steps: links, the history and the keyboard.

use std::fs;

use halscope_testkit::{Folder, Page};
use serde_json::json;

use super::{TITLE, in_one_browser, open, shows, until};
use crate::report::{report, sample};

#[test]
#[ignore = "needs Chromium"]
fn moving_between_steps() {
    in_one_browser(&[
        a_step_has_a_link_and_shows_its_arguments,
        a_link_that_leads_nowhere_says_so,
        back_returns_to_the_opening_step,
        it_works_in_a_notebooks_frame,
        the_keyboard_reaches_everything,
    ]);
}

fn a_step_has_a_link_and_shows_its_arguments(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/nan"), &[], 0);
    page.open(&folder.join("report.html"), "#step=7");
    let about = [
        "Step 7",
        "dispatch 1 on device 1",
        "Kernel",
        "nan.mlir:2",
        "b7[0..256]",
        "256 0x00000100",
    ];
    shows(page, "#detail", &about);

    assert_eq!(go(page, "location.hash = '#dispatch=2'"), "Step 8");
    page.click("#summary a");
    assert_eq!(page.text(TITLE), "Step 12");
    page.click("#line-9");
    page.press("ArrowRight");
    until(page, "location.hash === '#step=10'");
    // The page's own late update of the address must not undo a link that was just followed.
    let raced = "location.hash = '#step=7', history.replaceState(null, '', '#step=10')";
    assert_eq!(go(page, raced), "Step 7");
}

fn the_keyboard_reaches_everything(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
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
        shows(page, "#view", &[view]);
    }
    page.press("?");
    shows(page, "dialog[open]", &["Previous and next dispatch"]);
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
    tab_to(page, "#lanes");
    page.press("End");
    assert_eq!(page.eval("document.activeElement.ariaValueNow"), "15");
    tab_to(page, "#kernels a");
    page.press("Enter");
    assert_eq!(page.text(TITLE), "Step 8");
    tab_to(page, "[role=listbox]");
    page.press("ArrowUp");
    assert_eq!(
        page.text("[aria-selected=true]"),
        "7 allocate device 1 b12, 640 B"
    );
}

fn a_link_that_leads_nowhere_says_so(page: &mut Page, folder: &Folder) {
    let file = report(folder, &sample("captures/nan"), &[], 0);
    let links = [
        ("#step=999", "There is no step 999."),
        (
            "#dispatch=6",
            "There is no dispatch 6. This capture has 6 dispatches",
        ),
        ("#step=-1", "This link names no step."),
        ("#<img>", "This link names no step."),
    ];
    for (link, why) in links {
        page.open(&file, link);
        shows(page, "[role=alert]", &[why, "Step 6 is shown instead."]);
    }
    page.press("]");
    assert_eq!(page.text("[role=alert]"), "");
    go(page, "location.hash = '#step=1000'");
    shows(page, "[role=alert]", &["There is no step 1000."]);
}

fn back_returns_to_the_opening_step(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/nan"), &[], 0);
    page.click("#summary a");
    assert_eq!(go(page, "history.back()"), "Step 6");
    // Moves by key share one entry, which a link keeps.
    page.write("]]");
    page.click("#summary a");
    assert_eq!(go(page, "history.back()"), "Step 8");
    assert_eq!(go(page, "history.back()"), "Step 6");
    assert_eq!(go(page, "history.forward()"), "Step 8");
}

/// There storage and the history throw, and a link is relative to the notebook.
fn it_works_in_a_notebooks_frame(page: &mut Page, folder: &Folder) {
    let html = fs::read_to_string(report(folder, &sample("captures/nan"), &[], 0)).unwrap();
    let nonce = html
        .split("nonce=\"")
        .nth(1)
        .and_then(|it| it.split('"').next())
        .unwrap();
    let reader = format!(
        "<script nonce={nonce} type=module>
            const seen = [];
            addEventListener('error', ({{ message }}) => seen.push(message));
            for (const control of ['#theme', '[aria-label^=Next]', '#summary a']) {{
                const click = new MouseEvent('click', {{ bubbles: true, cancelable: true }});
                const isLeftToBrowser = document.querySelector(control).dispatchEvent(click);
                seen.push([document.querySelector('{TITLE}').textContent, isLeftToBrowser]);
            }}
            parent.postMessage(seen, '*');
        </script>"
    );
    let source = (html + &reader)
        .replace('&', "&amp;")
        .replace('"', "&quot;");
    let notebook = format!(
        "<!doctype html><meta charset=utf-8><script>onmessage = ({{ data }}) => window.seen = data</script>
        <iframe sandbox=allow-scripts srcdoc=\"{source}\"></iframe>"
    );
    page.open(&folder.write("notebook.html", notebook), "");
    until(page, "'seen' in window");
    let seen = json!([["Step 6", true], ["Step 7", true], ["Step 12", false]]);
    assert_eq!(page.eval("seen"), seen);
}

/// Runs a script that changes the address, and gives the step that is shown after it.
fn go(page: &mut Page, script: &str) -> String {
    page.eval(&format!(
        "new Promise((done) => {{ addEventListener('hashchange', () => done()); {script}; }})"
    ));
    page.text(TITLE)
}
