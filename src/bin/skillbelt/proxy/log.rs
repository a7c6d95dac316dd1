//! JSON lines on the standard error. A thread of its own writes them, so that a reader that has
//! stalled loses lines and stalls no request.

use std::io::Write;
use std::sync::mpsc::{Sender, SyncSender, channel, sync_channel};
use std::time::Duration;

use serde::Serialize;
use skillbelt::server::Served;

const BACKLOG: usize = 16 << 10;
/// Lines gather for this long, so that a request needn't wake the thread.
const PAUSE: Duration = Duration::from_millis(10);

pub struct Log(SyncSender<Entry>);

enum Entry {
    Line(Vec<u8>),
    /// Is dropped once all before it is written.
    Mark {
        _reached: Sender<()>,
    },
}

impl Log {
    pub fn start() -> Self {
        let (sender, entries) = sync_channel(BACKLOG);
        std::thread::spawn(move || {
            while let Ok(first) = entries.recv() {
                let batch: Vec<_> =
                    [first].into_iter().chain(entries.try_iter().take(BACKLOG)).collect();
                let lines = batch.iter().map(|entry| match entry {
                    Entry::Line(line) => &line[..],
                    Entry::Mark { .. } => &[],
                });
                std::io::stderr().write_all(&lines.collect::<Vec<_>>().concat()).ok();
                std::thread::sleep(PAUSE);
            }
        });
        Self(sender)
    }

    pub fn write(&self, record: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(record) {
            line.push(b'\n');
            self.0.try_send(Entry::Line(line)).ok();
        }
    }

    pub fn writer(&self) -> impl Fn(Served) + use<> {
        let log = Self(self.0.clone());
        move |served| log.write(&served)
    }

    /// Waits a second at most.
    pub fn flush(&self) {
        let (mark, reached) = channel();
        self.0.try_send(Entry::Mark { _reached: mark }).ok();
        reached.recv_timeout(Duration::from_secs(1)).ok();
    }
}
