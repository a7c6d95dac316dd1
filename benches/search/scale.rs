//! Time and memory by the size of the catalog, through the public API.

use std::time::Instant;

use skillbelt::Policy;

use crate::routing::Set;
use crate::shelf::{self, Shelf};

pub const HEADER: &str = "\
| Skills | Index, ms | Index, MiB | Request, µs | Long task, µs | `for_task`, µs | New toolkit, µs |
|--:|--:|--:|--:|--:|--:|--:|";

/// Each skill has a name of its own and halves of two real descriptions, so words are as common
/// as they really are and no two skills are alike.
fn catalog(real: &Set, size: usize) -> Shelf {
    let skill = |n: usize| &real.skills[n % real.skills.len()];
    (0..size).fold(Shelf::default(), |shelf, n| {
        let (first, second) =
            (&skill(n).description, &skill(n + 7 * (n / real.skills.len())).description);
        let half = |text: &str| text.floor_char_boundary(text.len() / 2);
        let description = format!("{} {}", &first[..half(first)], &second[half(second)..]);
        let word = skill(n).name.split('-').next().unwrap();
        shelf.with(&format!("{word:.40}-{n}"), &description, "")
    })
}

/// The resident size in MiB, where the system tells it.
fn resident() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(kib.parse::<f64>().ok()? / 1024.0)
}

/// In microseconds, over at least 200 runs after one unmeasured pass.
async fn median<T>(set: &Set, work: impl AsyncFn(&str) -> skillbelt::Result<T>) -> f64 {
    let (queries, mut times) = (set.queries.iter().take(200), Vec::new());
    let warm_up = queries.len();
    for labelled in queries.cycle().take(warm_up + 200) {
        let start = Instant::now();
        work(&labelled.query).await.unwrap();
        times.push(start.elapsed().as_secs_f64() * 1e6);
    }
    times[warm_up..].sort_by(f64::total_cmp);
    times[warm_up + 100]
}

pub async fn row(tasks: &Set, requests: &Set, size: usize) {
    let shelf = catalog(tasks, size);
    let (client, policy) = (shelf.builder().build().unwrap(), Policy::new().budget(2000));
    let toolkit = shelf::toolkit(&client, &policy).await.unwrap();

    let (before, start) = (resident(), Instant::now());
    toolkit.search("first", 10).await.unwrap();
    let index = start.elapsed().as_secs_f64() * 1e3;
    let memory = resident().zip(before).map_or(f64::NAN, |(after, before)| after - before);

    let request = median(requests, async |query| toolkit.search(query, 10).await).await;
    let task = median(tasks, async |query| toolkit.search(query, 10).await).await;
    let listing = median(tasks, async |task| toolkit.for_task(task).await).await;
    let new = median(tasks, async |_| shelf::toolkit(&client, &policy).await).await;
    println!(
        "| {size} | {index:.1} | {memory:.1} | {request:.0} | {task:.0} | {listing:.0} | {new:.1} |"
    );
}
