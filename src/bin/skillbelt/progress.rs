//! Progress on standard error, if that is a terminal. It leaves no trace.

use std::pin::pin;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shows a spinner once `work`, whose length is unknown, has taken half a second.
pub async fn spin<T>(label: &'static str, work: impl IntoFuture<Output = T>) -> T {
    let mut work = pin!(work.into_future());
    if let Ok(done) = tokio::time::timeout(Duration::from_millis(500), &mut work).await {
        return done;
    }
    let spinner = ProgressBar::new_spinner().with_message(label);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let done = work.await;
    spinner.finish_and_clear();
    done
}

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
