//! Progress bars, which appear only when stderr is a terminal and vanish when dropped.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar over `total` bytes.
pub(crate) fn bytes(label: &'static str, total: u64) -> ProgressBar {
    bar(label, total, "{msg} {wide_bar} {bytes} of {total_bytes}")
}

/// A bar over `total` things of any other kind.
pub(crate) fn items(label: &'static str, total: u64) -> ProgressBar {
    bar(label, total, "{msg} {wide_bar} {human_pos} of {human_len}")
}

fn bar(label: &'static str, total: u64, template: &str) -> ProgressBar {
    ProgressBar::new(total)
        .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}
