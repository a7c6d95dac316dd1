//! Keeping the disk cache to its limits. Only files with names of our own making are ever deleted.
//!
//! Listing the cache on each write would cost as much as it holds. So the length of the file
//! `written` tallies its size in KiB, growing by appends, which processes can share without a lock.
//! A sweep runs when that passes the limit or `swept` has grown old, and corrects the tally.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{ARTIFACTS, Disk, RECORDS, STAGING, open};
use crate::cache::{Key, Usage};
use crate::error::if_present;
use crate::skill::Digest;

const TALLY: &str = "written";
const SWEPT: &str = "swept";
const SWEEP_EVERY: Duration = Duration::from_secs(24 * 3600);
/// A writer locks its file right after making it.
const LEFTOVER_AGE: Duration = Duration::from_secs(2);

struct Stored {
    key: Key,
    path: PathBuf,
    bytes: u64,
    standing: SystemTime,
}

pub(super) fn units(bytes: u64) -> u64 {
    bytes.div_ceil(1024)
}

impl Disk {
    /// Adds `units` to the tally, and sweeps if that is due, sparing the entry in hand.
    pub(super) fn keep_to_limits(&self, in_hand: Key, units: u64) -> io::Result<()> {
        let mut tally = File::options().append(true).create(true).open(self.root.join(TALLY))?;
        tally.write_all(&vec![0; units as usize])?;
        let is_full = tally.metadata()?.len() * 1024 > self.max_bytes;
        let is_due = !is_younger(&self.root.join(SWEPT), SWEEP_EVERY.min(self.lifetime / 4));
        if is_full || is_due {
            // Some room to spare, or every write to a full cache would sweep it.
            let target = if is_full { self.max_bytes / 10 * 9 } else { self.max_bytes };
            self.sweep(target, Some(in_hand))?;
        }
        Ok(())
    }

    pub(super) fn sweep(&self, max_bytes: u64, in_hand: Option<Key>) -> io::Result<Usage> {
        let tally = File::options().write(true).open(self.root.join(TALLY)).ok();
        let tallied = || tally.as_ref().and_then(|t| t.metadata().ok()).map_or(0, |m| m.len());
        let (before, now) = (tallied(), SystemTime::now());
        self.pins.close_idle();
        for (name, path) in children(&self.root.join(STAGING))? {
            if name.starts_with(".tmp") && !is_younger(&path, LEFTOVER_AGE) {
                remove_unless_locked(&path)?;
            }
        }

        let mut entries = self.entries()?;
        entries.sort_by_key(|entry| entry.standing);
        let mut bytes: u64 = entries.iter().map(|entry| entry.bytes).sum();
        let (mut kept, mut evicted) = (Vec::new(), 0);
        for entry in entries {
            let has_expired = now.duration_since(entry.standing).is_ok_and(|d| d > self.lifetime);
            let must_go = has_expired || bytes > max_bytes || max_bytes == 0;
            let is_spared = Some(entry.key) == in_hand || self.is_pinned_here(entry.key);
            if must_go && !is_spared && remove_unless_locked(&entry.path)? {
                bytes -= entry.bytes;
                evicted += if has_expired { 0 } else { entry.bytes };
            } else {
                kept.push(entry);
            }
        }

        self.wear(&kept, evicted, now);

        if let Some(tally) = &tally {
            let meanwhile = tallied().saturating_sub(before);
            tally.set_len(kept.iter().map(|entry| units(entry.bytes)).sum::<u64>() + meanwhile)?;
            if_present(File::create(self.root.join(SWEPT)).and_then(|f| f.set_modified(now)))?;
        }
        // Only someone who asked wants to know the pins, which costs opening every file.
        Ok(self.summarise(&kept, in_hand.is_none()))
    }

    /// Takes back credit as entries pass through a full cache: one use's worth each time that it
    /// has turned over four times. Otherwise what was once popular would keep out what is now.
    fn wear(&self, kept: &[Stored], evicted: u64, now: SystemTime) {
        let turnover = (evicted as f64 / self.max_bytes.max(1) as f64).min(1.0);
        let loss = self.use_credit().mul_f64(turnover / 4.0);
        for entry in kept.iter().filter(|entry| evicted > 0 && entry.standing > now) {
            let standing = (entry.standing - loss).max(now);
            open(&entry.path).and_then(|file| file.set_modified(standing)).ok();
        }
    }

    pub(super) fn measure(&self) -> io::Result<Usage> {
        Ok(self.summarise(&self.entries()?, true))
    }

    fn summarise(&self, entries: &[Stored], count_pins: bool) -> Usage {
        let artifacts = entries.iter().filter(|entry| matches!(entry.key, Key::Artifact(_)));
        let is_locked = |path| File::open(path).is_ok_and(|file| file.try_lock().is_err());
        let is_pinned =
            |e: &&Stored| count_pins && (self.is_pinned_here(e.key) || is_locked(e.path.clone()));
        Usage {
            artifacts: artifacts.clone().count(),
            pinned: artifacts.filter(is_pinned).count(),
            bytes: entries.iter().map(|entry| entry.bytes).sum(),
        }
    }

    fn is_pinned_here(&self, key: Key) -> bool {
        matches!(key, Key::Artifact(digest) if self.pins.holds(digest))
    }

    fn entries(&self) -> io::Result<Vec<Stored>> {
        let mut entries = Vec::new();
        for (folder, key) in [(ARTIFACTS, Key::Artifact as fn(_) -> _), (RECORDS, Key::Record)] {
            for (name, path) in children(&self.root.join(folder))? {
                let digest = name.parse::<Digest>().ok().filter(|digest| digest.to_hex() == name);
                let metadata = if_present(fs::symlink_metadata(&path))?.filter(|m| m.is_file());
                if let (Some(digest), Some(metadata)) = (digest, metadata) {
                    let (bytes, standing) = (metadata.len(), metadata.modified()?);
                    entries.push(Stored { key: key(digest), path, bytes, standing });
                }
            }
        }
        Ok(entries)
    }
}

fn children(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into(), entry.path());
    if_present(fs::read_dir(folder))?.into_iter().flatten().map(|entry| entry.map(named)).collect()
}

fn is_younger(path: &Path, age: Duration) -> bool {
    let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|modified| modified.elapsed().unwrap_or_default() < age)
}

/// Whether the file is gone afterwards.
fn remove_unless_locked(path: &Path) -> io::Result<bool> {
    // Network file systems grant an exclusive lock only to a writer.
    let Some(file) = if_present(File::options().write(true).open(path))? else { return Ok(true) };
    if file.try_lock().is_err() {
        return Ok(false);
    }
    // Another sweep may have got here first, and the name may now be a new file's.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0 {
        return Ok(true);
    }
    if_present(fs::remove_file(path)).map(|_| true)
}
