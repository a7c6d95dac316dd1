//! A progress bar on standard error, if that is a terminal. It leaves no trace.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Takes how many of how many are done.
pub fn bar(label: &'static str) -> impl FnMut(usize, usize) {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}");
    let bar = ProgressBar::no_length().with_message(label).with_finish(ProgressFinish::AndClear);
    let bar = style.into_iter().fold(bar, ProgressBar::with_style);
    move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }
}
