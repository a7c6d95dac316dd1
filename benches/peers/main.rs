//! skillbelt beside its peers and the physical floor. `benches/run` installs the peers and runs
//! this; `docs/measurements.md` has the method.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod activation;
mod catalogs;
#[path = "../common/mod.rs"]
mod common;
mod conversations;
mod prompts;
mod sessions;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use common::inputs::Real;
use serde::de::DeserializeOwned;
use skillbelt::Client;
use skillbelt::cache::Disk;
use skillbelt::source::Origin;

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let arguments: Vec<_> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let parts = match arguments[..] {
        // What must be measured in a new process.
        ["activate", url, name, cache] => {
            let time = runtime.block_on(activation::once(url, name, Path::new(cache)));
            return println!("{}", time.as_secs_f64());
        }
        ["hold", url, name] => return println!("{}", runtime.block_on(sessions::hold(url, name))),
        [] => vec!["activation", "catalogs", "conversations", "sessions", "prompts"],
        _ => arguments,
    };
    let real = runtime.block_on(Real::load());
    for part in parts {
        match part {
            "activation" => runtime.block_on(activation::report(&real)),
            "catalogs" => runtime.block_on(catalogs::report(&real)),
            "conversations" => runtime.block_on(conversations::report(&real)),
            "sessions" => sessions::report(&real),
            "prompts" => runtime.block_on(prompts::report(&real)),
            other => panic!("there is no part `{other}`"),
        }
    }
}

/// A client with the default settings, but for where its cache is.
fn client(url: &str, cache: &Path) -> Client {
    let builder = Client::builder().source("team", Origin::new(url).unwrap());
    builder.cache(Disk::new(cache)).build().unwrap()
}

/// What a job of `peers.py` prints.
fn peer<T: DeserializeOwned>(job: &[&str]) -> T {
    let python = std::env::var("SKILLBELT_TEST_PYTHON").expect("run this with benches/run");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/peers.py");
    printed(Command::new(python).arg(script).args(job))
}

/// What this program prints for a job.
fn child<T: DeserializeOwned>(job: &[&str]) -> T {
    printed(Command::new(std::env::current_exe().unwrap()).args(job))
}

fn printed<T: DeserializeOwned>(command: &mut Command) -> T {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// `ours / theirs / ratio`, as one cell of a table.
fn versus(ours: Duration, theirs: f64) -> String {
    let ratio = theirs / ours.as_secs_f64();
    let (ours, theirs) = (common::shown(ours), common::shown(Duration::from_secs_f64(theirs)));
    format!("{ours} / {theirs} / **{ratio:.*}x**", usize::from(ratio < 20.0))
}
