//! Seeded mutation fuzzing of the parsers that we wrote: no panic, no hang, and what each promises.
//!
//! `SKILLBELT_FUZZ_SECONDS` runs each for that long, and `SKILLBELT_FUZZ_SEED` gives other inputs.

mod files;
mod messages;
mod mutate;

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, Once};
use std::thread;
use std::time::{Duration, Instant};

use mutate::Random;

const QUICK_CASES: usize = 400;
const HANG: Duration = Duration::from_secs(120);

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().expect(name))
}

/// The library turns a panic on its blocking pool into an error, which would pass for a refusal.
fn has_panicked(pool: &str) -> bool {
    static PANICKED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICKED.lock().unwrap().extend(thread::current().name().map(str::to_owned));
            print(panic);
        }));
    });
    PANICKED.lock().unwrap().iter().any(|name| name == pool)
}

/// Checks mutations of `seeds`. `check` says whether an input was accepted, and panics if it was
/// handled wrongly. Accepted inputs are mutated further, which leads deeper than the seeds do.
fn fuzz<C: AsyncFnMut(&[u8]) -> bool>(
    prepare: impl AsyncFnOnce() -> (Vec<Vec<u8>>, C) + Send + 'static,
) {
    let seconds = setting("SKILLBELT_FUZZ_SECONDS").map(Duration::from_secs);
    let mut random = Random(setting("SKILLBELT_FUZZ_SEED").unwrap_or(1));
    let name = format!("pool of {:?}", thread::current().id());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_name(&name)
        .enable_all()
        .build()
        .unwrap();
    assert!(!has_panicked(&name));
    let (report, reports) = channel();
    let run = async move || {
        let (seeds, mut check) = prepare().await;
        for seed in &seeds {
            assert!(check(seed).await, "a seed is refused: {}", seed.escape_ascii());
        }
        let (mut pool, start, mut cases, mut accepted) = (seeds.clone(), Instant::now(), 0, 0);
        while seconds.map_or(cases < QUICK_CASES, |seconds| start.elapsed() < seconds) {
            let input = random.mutation(&pool);
            report.send(input.clone()).unwrap();
            cases += 1;
            if check(&input).await {
                accepted += 1;
                pool.push(input);
            }
            assert!(!has_panicked(&name));
            if pool.len() > 200 {
                pool.clone_from(&seeds);
            }
        }
        println!("{cases} cases, {accepted} accepted");
        assert!(0 < accepted && accepted < cases, "the inputs don't reach both outcomes");
    };
    let worker = thread::spawn(move || runtime.block_on(run()));

    let mut last = Vec::new();
    loop {
        match reports.recv_timeout(HANG) {
            Ok(input) => last = input,
            Err(RecvTimeoutError::Timeout) => panic!("it hangs on b\"{}\"", last.escape_ascii()),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    assert!(worker.join().is_ok(), "it fails on b\"{}\"", last.escape_ascii());
}

fn seeds<const N: usize>(texts: [&str; N]) -> Vec<Vec<u8>> {
    texts.map(Vec::from).into()
}
