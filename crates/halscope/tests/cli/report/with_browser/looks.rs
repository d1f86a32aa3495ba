//! Themes and widths.

use halscope_testkit::{Folder, Page};
use serde_json::json;

use super::{TITLE, in_one_browser, open, pixels};
use crate::report::sample;

const BACKGROUND: &str = "getComputedStyle(document.body).backgroundColor";

#[test]
#[ignore = "needs Chromium"]
fn themes_and_widths() {
    in_one_browser(&[
        the_chosen_theme_outlasts_a_reload,
        it_follows_the_theme_and_fits_a_phone,
        the_panel_stays_in_sight_in_one_column,
    ]);
}

fn it_follows_the_theme_and_fits_a_phone(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
    let light = page.eval(BACKGROUND);
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    page.call("Emulation.setEmulatedMedia", dark);
    assert_ne!(page.eval(BACKGROUND), light);
    assert!(pixels(page, "#lanes canvas", "fill-1") > 0);
    page.click("#theme");
    assert_eq!(page.eval(BACKGROUND), light);

    let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 2, "mobile": false});
    page.call("Emulation.setDeviceMetricsOverride", phone);
    assert_eq!(
        page.eval("document.documentElement.scrollWidth <= 360"),
        true
    );
}

fn the_chosen_theme_outlasts_a_reload(page: &mut Page, folder: &Folder) {
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
    // The second switch returns to the system's theme.
    for _ in 0..2 {
        let before = page.eval(BACKGROUND);
        page.click("#theme");
        let chosen = page.eval(BACKGROUND);
        assert_ne!(chosen, before);
        page.open(&folder.join("report.html"), "");
        assert_eq!(page.eval(BACKGROUND), chosen);
    }
}

fn the_panel_stays_in_sight_in_one_column(page: &mut Page, folder: &Folder) {
    let narrow = json!({"width": 800, "height": 600, "deviceScaleFactor": 1, "mobile": false});
    page.call("Emulation.setDeviceMetricsOverride", narrow);
    open(page, folder, &sample("captures/mlp-task"), &[], 0);
    let is_in_sight = "['#detail h2', '#detail dd'].every((selector) => {
        const element = document.querySelector(selector);
        const { x, y } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + 2, y + 2));
    })";
    for control in ["#lanes canvas", "#line-3", "#buffers td:nth-child(3) a"] {
        let before = page.text(TITLE);
        page.click(control);
        assert_ne!(page.text(TITLE), before, "{control}");
        assert_eq!(page.eval(is_in_sight), true, "{control}");
    }
    page.click(".fold");
    assert_eq!(page.eval(is_in_sight), false);
}
