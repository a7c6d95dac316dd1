//! Time and memory by the size of the catalog, through the public API.

use std::cell::Cell;
use std::time::Instant;

use skillbelt::{Policy, Toolkit};

use crate::routing::{Set, Skill};
use crate::shelf::Shelf;

pub const HEADER: &str = "\
| Skills | Index, ms | Index, MiB | Request, µs | Long task, µs | First note, µs | After 1,000 turns, µs |
|--:|--:|--:|--:|--:|--:|--:|";

/// Each skill has a name of its own, a real body, and halves of two real descriptions, so words are
/// as common as they really are and no two skills are alike.
fn catalog(real: &Set, size: usize) -> impl Iterator<Item = Skill> {
    let skill = |n: usize| &real.skills[n % real.skills.len()];
    (0..size).map(move |n| {
        let (first, second) =
            (&skill(n).description, &skill(n + 7 * (n / real.skills.len())).description);
        let half = |text: &str| text.floor_char_boundary(text.len() / 2);
        let description = format!("{} {}", &first[..half(first)], &second[half(second)..]);
        let word = skill(n).name.split('-').next().unwrap();
        Skill { name: format!("{word:.40}-{n}"), description, body: skill(n).body.clone() }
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

/// With bodies it is a folder, and without them an origin that has no search packs.
pub async fn row(tasks: &Set, requests: &Set, size: usize, has_bodies: bool) {
    let folder = has_bodies.then(|| Set::new(catalog(tasks, size).collect(), Vec::new()));
    let add = |shelf: Shelf, skill: Skill| shelf.with(&skill.name, &skill.description, "");
    let client = match &folder {
        Some(folder) => folder.client(None),
        None => catalog(tasks, size).fold(Shelf::default(), add).builder().build().unwrap(),
    };
    let (session, policy) = (client.session("shelf").await.unwrap(), Policy::new().budget(2000));
    let open = async || Toolkit::new(session.clone(), &policy).await;
    let toolkit = open().await.unwrap();

    let (before, start) = (resident(), Instant::now());
    toolkit.search("first", 10).await.unwrap();
    let index = start.elapsed().as_secs_f64() * 1e3;
    let memory = resident().zip(before).map_or(f64::NAN, |(after, before)| after - before);

    let request = median(requests, async |query| toolkit.search(query, 10).await).await;
    let task = median(tasks, async |query| toolkit.search(query, 10).await).await;

    // A message that was seen before would be answered from memory.
    let count = Cell::new(0);
    let unseen = |query: &str| format!("{query} (#{})", count.replace(count.get() + 1));
    let first = median(requests, async |query| open().await?.note(&unseen(query)).await).await;
    for earlier in requests.queries.iter().rev().cycle().take(800) {
        toolkit.note(&unseen(&earlier.query)).await.unwrap();
    }
    let late = median(requests, async |query| toolkit.note(&unseen(query)).await).await;
    let kind = if has_bodies { "" } else { ", descriptions alone" };
    println!(
        "| {size}{kind} | {index:.1} | {memory:.1} | {request:.0} | {task:.0} | {first:.0} | {late:.0} |"
    );
}
