//! Telling from a file's metadata that it hasn't changed.

use std::fs::Metadata;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A file written twice within one tick of its file system's clock keeps its times, and the
/// coarsest tick is two seconds. Until then only its content can tell.
const SETTLED: Duration = Duration::from_millis(2100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp([u64; 4]);

impl Stamp {
    /// Gives `None` for a file that changed too recently.
    pub(super) fn of(metadata: &Metadata) -> Option<Self> {
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        // Copying tools restore the modification time; nothing can restore the change time.
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let seconds = metadata.ctime().try_into().ok()?;
            (Duration::new(seconds, metadata.ctime_nsec() as u32), metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);

        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
        let nanos = |time: Duration| time.as_nanos() as u64;
        (changed + SETTLED < now)
            .then(|| Self([metadata.len(), nanos(modified), nanos(changed), inode]))
    }

    pub(super) fn to_bytes(self) -> Vec<u8> {
        self.0.map(u64::to_le_bytes).concat()
    }
}
