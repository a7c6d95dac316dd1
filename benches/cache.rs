//! The disk cache's hit rate on a skewed trace with scans, beside plain LRU and a fixed TTL.
//!
//! The cache is the real one, asked once a millisecond. The other two are simulated, with the
//! same room. Halfway through, other skills become the popular ones.
#![allow(clippy::unwrap_used)]

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use skillbelt::Digest;
use skillbelt::cache::{Cache, Disk, Key};

const REQUESTS: usize = 20_000;
const SKILLS: usize = 2000;
const ROOM: usize = 100;
const SIZE: usize = 1024;

/// Zipf's law, where the last 200 requests of each 1,000 are for skills that are never seen again.
fn trace() -> Vec<usize> {
    let request = |at: usize| {
        let random = <[u8; 32]>::from(Digest::of(at.to_le_bytes()));
        let uniform = f64::from(u16::from_le_bytes([random[0], random[1]])) / 65536.0;
        let rank = (SKILLS as f64).powf(uniform) as usize;
        if at % 1000 >= 800 { SKILLS + at } else { (rank + at * 2 / REQUESTS * 700) % SKILLS }
    };
    (0..REQUESTS).map(request).collect()
}

/// An entry lasts `lifetime` requests from when it was stored, and the oldest makes room.
fn simulated(trace: &[usize], lifetime: usize, use_renews: bool) -> usize {
    let (mut held, mut hits) = (VecDeque::new(), 0);
    for (now, skill) in trace.iter().enumerate() {
        held.retain(|(_, since)| now - since < lifetime);
        let found = held.iter().position(|(kept, _)| *kept == skill);
        hits += usize::from(found.is_some());
        match found {
            Some(_) if !use_renews => continue,
            Some(at) => drop(held.remove(at)),
            None if held.len() == ROOM => drop(held.pop_front()),
            None => {}
        }
        held.push_back((skill, now));
    }
    hits
}

async fn measured(trace: &[usize], lifetime: usize) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let disk = Disk::new(folder.path()).max_bytes((ROOM * SIZE) as u64);
    let disk = disk.lifetime(Duration::from_millis(lifetime as u64));
    let (mut clock, mut hits) = (tokio::time::interval(Duration::from_millis(1)), 0);
    for skill in trace {
        clock.tick().await;
        let bytes = Bytes::from(format!("{skill:SIZE$}"));
        let key = Key::Artifact(Digest::of(&bytes));
        match disk.get(key).await.unwrap() {
            Some(_) => hits += 1,
            None => disk.put(key, bytes).await.unwrap(),
        }
    }
    hits
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let trace = trace();
    println!("\n| Lifetime, in requests | skillbelt | LRU | Fixed TTL |\n|--:|--:|--:|--:|");
    for lifetime in [200, 2000, 200_000] {
        let ours = measured(&trace, lifetime).await;
        let hits = [ours, simulated(&trace, usize::MAX, true), simulated(&trace, lifetime, false)];
        let rates = hits.map(|hits| format!("{:.1}%", hits as f64 * 100.0 / REQUESTS as f64));
        println!("| {lifetime} | {} |", rates.join(" | "));
    }
}
