//! Knowing that nothing a listing read has changed, without reading it again.
//!
//! Linux queues an event before the write that causes it returns, so an empty queue proves that
//! there was no edit. Elsewhere events come late, and on a network or virtual machine's file system
//! some never come. There, and after any doubt, the folder is searched as if it weren't watched.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use kernel::{Events, Identity};

use super::disk;

/// Fewer are searched about as fast as they are watched.
const MIN_SKILLS: usize = 8;
/// How long a listing is trusted, since a mount over part of the folder sends no event, and how
/// long to wait after a failure to watch.
const TRUST: Duration = Duration::from_secs(60);
const FEW_PATHS: usize = 32;

thread_local! {
    /// The listing that this thread is making. [`disk`] reports to it, so a file that listings come
    /// to read is watched without anyone remembering to.
    static READING: RefCell<Option<Reads>> = const { RefCell::new(None) };
}

#[derive(Debug, Default)]
pub(super) struct Watch {
    reads: Option<Reads>,
    /// When the last listing ended, if it succeeded.
    listed: Option<Instant>,
    failed: Option<Instant>,
}

/// All that one listing depends on.
#[derive(Debug)]
struct Reads {
    events: Events,
    /// The folders whose entries are watched, by each path that the listing uses for them.
    folders: HashSet<PathBuf>,
    /// Links, and paths outside those folders, can come to mean another file without any event.
    followed: HashMap<PathBuf, Option<Identity>>,
    failure: Option<io::Error>,
}

impl Watch {
    /// When the last listing ended, if it still holds.
    pub(super) fn quiet_since(&self) -> Option<Instant> {
        let is_quiet = |Reads { events, followed, .. }: &Reads| {
            followed.iter().all(|(path, was)| kernel::identity(path) == *was) && events.is_empty()
        };
        let listed = self.listed.filter(|time| time.elapsed() < TRUST)?;
        is_quiet(self.reads.as_ref()?).then_some(listed)
    }

    /// Whether asking [that](Self::quiet_since) takes less time than a change of threads.
    pub(super) fn is_quick_to_ask(&self) -> bool {
        self.reads.as_ref().is_some_and(|reads| reads.followed.len() <= FEW_PATHS)
    }

    /// Whether a write to the file at `real` would end the quiet, though no listing has read it.
    pub(super) fn hears(&self, real: &Path, metadata: &fs::Metadata) -> bool {
        let (Some(reads), Some(folder)) = (&self.reads, real.parent()) else { return false };
        kernel::has_one_name(metadata) && reads.folders.contains(folder)
    }

    /// Runs `list` and watches what it reads, if the listing before found enough `skills`. So a
    /// process that lists only once never pays for watching.
    pub(super) fn during<T, E>(
        &mut self,
        skills: usize,
        list: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let events = self.reads.take().map(|reads| reads.events);
        if skills < MIN_SKILLS || self.failed.is_some_and(|time| time.elapsed() < TRUST) {
            return list();
        }
        match events.map_or_else(Events::new, Events::restart) {
            Ok(events) => {
                let (folders, followed, failure) = Default::default();
                READING.set(Some(Reads { events, folders, followed, failure }));
            }
            Err(error) => self.give_up(&error),
        }
        let outcome = list();
        self.listed = outcome.is_ok().then(Instant::now);
        match READING.take() {
            Some(Reads { failure: Some(error), .. }) => self.give_up(&error),
            reads => self.reads = reads,
        }
        outcome
    }

    fn give_up(&mut self, why: &io::Error) {
        tracing::debug!("a folder isn't watched, so each session searches it: {why}");
        self.failed = Some(Instant::now());
    }
}

/// Comes before reading the entries of the folder `real`, which the listing also knows as `shown`.
pub(super) fn folder(real: &Path, shown: &Path) {
    report(|reads| {
        reads.folders.extend([real.to_owned(), shown.to_owned()]);
        reads.events.add(real)
    });
}

/// Comes before asking what `path` is, where it leads or what it holds.
pub(super) fn path(path: &Path) {
    report(|reads| {
        if !reads.watch_way_to(path)? {
            reads.followed.entry(path.to_owned()).or_insert_with(|| kernel::identity(path));
        }
        // Its folder hears nothing of a write under another of its names.
        if path.is_file() { reads.events.add(path) } else { Ok(()) }
    });
}

fn report(watch: impl FnOnce(&mut Reads) -> io::Result<()>) {
    READING.with_borrow_mut(|reads| {
        if let Some(reads) = reads.as_mut().filter(|reads| reads.failure.is_none()) {
            // What is missing or forbidden is so for the listing too, until its folder says more.
            reads.failure = watch(reads).err().filter(|error| !disk::is_lasting(error));
        }
    });
}

impl Reads {
    /// Watches the folders between a watched one and `path`, and tells whether that is enough to
    /// hear of it becoming another file.
    fn watch_way_to(&mut self, path: &Path) -> io::Result<bool> {
        let Some(depth) = path.ancestors().skip(1).position(|up| self.folders.contains(up)) else {
            return Ok(false);
        };
        for step in Vec::from_iter(path.ancestors().take(depth + 1)).into_iter().rev() {
            if fs::symlink_metadata(step)?.is_symlink() {
                return Ok(false);
            }
            if step != path {
                self.events.add(step)?;
            }
        }
        Ok(true)
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;
    use std::{fs, io, process};

    use inotify::{Inotify, WatchMask};
    use tokio::sync::{Semaphore, SemaphorePermit};

    /// The `statfs` types of ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs, which only this
    /// kernel writes to.
    const LOCAL: [u32; 7] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x2FC1_2FC1, 0xF2F5_2010, 0x0102_1994, 0x794C_7630];
    /// All of a user's programs share 128 queues by default.
    static QUEUES: Semaphore = Semaphore::const_new(16);

    pub(super) type Identity = (u64, u64);

    pub(super) fn identity(path: &Path) -> Option<Identity> {
        fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
    }

    pub(super) fn has_one_name(metadata: &fs::Metadata) -> bool {
        metadata.nlink() == 1
    }

    #[derive(Debug)]
    pub(super) struct Events {
        queue: Inotify,
        /// A forked child shares the queue, and would take its parent's events.
        owner: u32,
        /// A listing may take half of the watches that the user's programs share.
        allowance: usize,
        added: usize,
        /// How many watches the queue has ever had. Those of earlier listings stay in it.
        issued: usize,
        _permit: SemaphorePermit<'static>,
    }

    impl Events {
        pub(super) fn new() -> io::Result<Self> {
            let _permit = QUEUES.try_acquire().map_err(io::Error::other)?;
            let most = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches")?;
            let allowance = most.trim().parse::<usize>().map_err(io::Error::other)? / 2;
            Ok(Self {
                queue: Inotify::init()?,
                owner: process::id(),
                allowance,
                added: 0,
                issued: 0,
                _permit,
            })
        }

        /// Discards the events so far.
        pub(super) fn restart(mut self) -> io::Result<Self> {
            if self.owner != process::id() || self.issued > self.added.saturating_mul(2) {
                drop(self);
                return Self::new();
            }
            let mut unread = vec![0; self.unread()?];
            if !unread.is_empty() {
                self.queue.read_events(&mut unread)?;
            }
            Ok(Self { added: 0, ..self })
        }

        pub(super) fn add(&mut self, path: &Path) -> io::Result<()> {
            self.added += 1;
            if self.added > self.allowance {
                return Err(io::Error::other("it needs over half of fs.inotify.max_user_watches"));
            }
            if !LOCAL.contains(&(rustix::fs::statfs(path)?.f_type as u32)) {
                return Err(io::Error::other("other machines may write to its file system"));
            }
            let reads = WatchMask::ACCESS | WatchMask::OPEN | WatchMask::CLOSE_NOWRITE;
            let watch = self.queue.watches().add(path, WatchMask::ALL_EVENTS - reads)?;
            self.issued = self.issued.max(watch.get_watch_descriptor_id() as usize);
            Ok(())
        }

        pub(super) fn is_empty(&self) -> bool {
            self.owner == process::id() && self.unread().is_ok_and(|bytes| bytes == 0)
        }

        fn unread(&self) -> io::Result<usize> {
            Ok(rustix::io::ioctl_fionread(&self.queue)? as usize)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use std::path::Path;
    use std::{fs, io};

    pub(super) type Identity = ();

    pub(super) fn identity(_: &Path) -> Option<Identity> {
        None
    }

    pub(super) fn has_one_name(_: &fs::Metadata) -> bool {
        false
    }

    #[derive(Debug)]
    pub(super) enum Events {}

    impl Events {
        pub(super) fn new() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub(super) fn restart(self) -> io::Result<Self> {
            match self {}
        }

        pub(super) fn add(&mut self, _: &Path) -> io::Result<()> {
            match *self {}
        }

        pub(super) fn is_empty(&self) -> bool {
            match *self {}
        }
    }
}
