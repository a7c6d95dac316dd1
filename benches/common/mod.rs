//! Inputs, a web server and a stopwatch, for the benchmarks that work on real skills.
#![allow(dead_code)]

pub mod inputs;
pub mod origin;

use std::time::{Duration, Instant};

/// How long `work` takes. Dropping what it returns isn't counted.
pub async fn time<T>(work: impl IntoFuture<Output = T>) -> Duration {
    let start = Instant::now();
    let outcome = std::hint::black_box(work.await);
    let elapsed = start.elapsed();
    drop(outcome);
    elapsed
}

/// The median of `runs` samples.
pub async fn median(runs: usize, mut sample: impl AsyncFnMut() -> Duration) -> Duration {
    let mut times = Vec::new();
    for _ in 0..runs {
        times.push(sample().await);
    }
    times.sort();
    times[runs / 2]
}

/// A time to three significant digits or so.
pub fn shown(time: Duration) -> String {
    let (value, unit) = match time.as_secs_f64() {
        seconds @ ..1e-3 => (seconds * 1e6, "µs"),
        seconds @ ..1.0 => (seconds * 1e3, "ms"),
        seconds => (seconds, "s"),
    };
    format!("{value:.*} {unit}", usize::from(value < 100.0) + usize::from(value < 10.0))
}

/// Prints a Markdown table's head, with every column but the first aligned right.
pub fn table(columns: &[&str]) {
    println!("\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}
