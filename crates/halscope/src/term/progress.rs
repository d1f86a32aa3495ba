//! Progress bars, which appear only when stderr is a terminal and vanish when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar over `total` bytes.
pub(crate) fn bytes(label: &'static str, total: u64) -> ProgressBar {
    bar(label, total, "{msg} {wide_bar} {bytes} of {total_bytes}")
}

/// A bar over `total` things of any other kind.
pub(crate) fn items(label: &'static str, total: u64) -> ProgressBar {
    bar(label, total, "{msg} {wide_bar} {human_pos} of {human_len}")
}

/// A sign of life, and the time so far, for work of unknown length.
pub(crate) fn spinner(label: &'static str) -> ProgressBar {
    let spinner = bar(label, 0, "{spinner} {msg} {elapsed}");
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

fn bar(label: &'static str, total: u64, template: &str) -> ProgressBar {
    ProgressBar::new(total)
        .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}
