//! A cache that replicas share. Redis expires each entry, and each use of an artifact adds a quarter
//! of the base lifetime, so hot skills stay and a scan of cold ones is gone after one lifetime.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use lru::LruCache;

use super::{Cache, Key, Lease, Usage};
use crate::error::{ErrorCode, Result};
use crate::remote::redis::{Reply, Server};
use crate::skill::Digest;
use crate::sync::{lock, lru};

/// The longest that anything is kept unused, in base lifetimes. Records always get this, since a
/// catalog is wanted most when its source has been down for long.
const MAX_LIFETIMES: u32 = 8;

/// A cache is only worth a short wait.
const TIMEOUT: Duration = Duration::from_secs(4);
/// How long a server that didn't answer is left alone, so that not every request waits for it.
const REST: Duration = Duration::from_secs(15);

/// Counts a use of the entry `KEYS[1]`, and keeps its expiry as its score in the set `KEYS[2]`.
/// `ARGV` is the base and the longest lifetime in milliseconds, the verb, and the data to `put`.
const USE: &str = "\
local base, left = tonumber(ARGV[1]), redis.call('PTTL', KEYS[1])
if left == -2 and ARGV[3] ~= 'put' then return false end
local life = base
if left ~= -2 then life = math.min(math.max(left, base) + math.floor(base / 4), tonumber(ARGV[2])) end
if ARGV[3] == 'put' then redis.call('SET', KEYS[1], ARGV[4], 'PX', life)
else redis.call('PEXPIRE', KEYS[1], life) end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now)
redis.call('ZADD', KEYS[2], now + life, KEYS[1])
if redis.call('PTTL', KEYS[2]) < life then redis.call('PEXPIRE', KEYS[2], life) end
return ARGV[3] == 'get' and redis.call('GET', KEYS[1])";

/// Each entry's key and size, the soonest to expire first.
const LIST: &str = "\
local entries = {}
for _, key in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
  if redis.call('EXISTS', key) == 1 then
    entries[#entries + 1] = {key, redis.call('STRLEN', key)}
  end
end
return entries";

/// A [`Cache`] in Redis. Its size is bounded by the server's `maxmemory`.
///
/// A pin spares an artifact from this process's pruning. Other replicas may remove it, which costs
/// nothing, since a pinned skill is in memory.
#[derive(Clone)]
pub struct Redis {
    server: Arc<Server>,
    lifetime: Duration,
    pins: Arc<Mutex<HashMap<Digest, usize>>>,
    /// When Redis last heard of each artifact's use.
    reported: Arc<Mutex<LruCache<Digest, Instant>>>,
    /// When a request last timed out.
    stalled: Arc<Mutex<Option<Instant>>>,
}

impl Redis {
    /// Takes the same URLs as a [library in Redis](crate::library::Redis::new), and may share one
    /// with it. It connects when it is first used.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self {
            server: Arc::new(Server::new(url)?),
            lifetime: Duration::from_secs(24 * 60 * 60),
            pins: Arc::default(),
            stalled: Arc::default(),
            reported: Arc::new(Mutex::new(lru(1 << 16))),
        })
    }

    /// How long an artifact that was used once is kept: a day by default.
    #[must_use]
    pub fn lifetime(self, base: Duration) -> Self {
        // Redis counts in milliseconds, and its scripts print no more than 14 digits of them.
        let year = Duration::from_secs(365 * 24 * 60 * 60);
        Self { lifetime: base.clamp(Duration::from_millis(1), year), ..self }
    }

    /// Every key is in one cluster slot, as scripts need.
    fn name(&self, rest: &str) -> String {
        format!("{{{}:cache}}:v1:{rest}", self.server.address.namespace)
    }

    fn key(&self, key: Key) -> String {
        match key {
            Key::Artifact(digest) => self.name(&format!("artifact:{}", digest.to_hex())),
            Key::Record(digest) => self.name(&format!("record:{}", digest.to_hex())),
        }
    }

    async fn run<T: Reply>(&self, command: &str, args: &[&[u8]]) -> Result<T> {
        if lock(&self.stalled).is_none_or(|since| since.elapsed() > REST) {
            match tokio::time::timeout(TIMEOUT, self.server.run(command, args)).await {
                Ok(answer) => return answer.map_err(|error| error.at(&self.server.address)),
                Err(_) => *lock(&self.stalled) = Some(Instant::now()),
            }
        }
        Err(ErrorCode::OriginUnavailable.error("no answer").at(&self.server.address))
    }

    async fn count_use(&self, key: Key, verb: &str, data: &[u8]) -> Result<Option<Bytes>> {
        let longest = self.lifetime * MAX_LIFETIMES;
        let base = match key {
            Key::Artifact(digest) => {
                lock(&self.reported).put(digest, Instant::now());
                self.lifetime
            }
            Key::Record(_) => longest,
        };
        self.keep(key, [base, longest], verb, data).await
    }

    /// Runs [`USE`] with a base and a longest lifetime.
    async fn keep(
        &self,
        key: Key,
        lifetimes: [Duration; 2],
        verb: &str,
        data: &[u8],
    ) -> Result<Option<Bytes>> {
        let [base, longest] = lifetimes.map(|time| time.as_millis().max(1).to_string());
        let (key, entries) = (self.key(key), self.name("entries"));
        let args = [USE, "2", &key, &entries, &base, &longest, verb].map(str::as_bytes);
        self.run("EVAL", &[&args[..], &[data]].concat()).await
    }

    async fn entries(&self) -> Result<Vec<(String, u64)>> {
        self.run("EVAL", &[LIST, "1", &self.name("entries")].map(str::as_bytes)).await
    }

    /// Whether `key` is pinned, if it is an artifact's.
    fn is_pinned(&self, key: &str) -> Option<bool> {
        let digest = key.strip_prefix(&self.name("artifact:"))?.parse().ok()?;
        Some(lock(&self.pins).contains_key(&digest))
    }
}

#[async_trait]
impl Cache for Redis {
    fn location(&self) -> String {
        self.server.address.to_string()
    }

    async fn get(&self, key: Key) -> Result<Option<Bytes>> {
        self.count_use(key, "get", b"").await
    }

    async fn put(&self, key: Key, bytes: Bytes) -> Result<()> {
        self.count_use(key, "put", &bytes).await.map(drop)
    }

    async fn put_for(&self, record: Digest, bytes: Bytes, lifetime: Duration) -> Result<()> {
        self.keep(Key::Record(record), [lifetime; 2], "put", &bytes).await.map(drop)
    }

    async fn peek(&self, record: Digest) -> Result<Option<Bytes>> {
        self.run("GET", &[self.key(Key::Record(record)).as_bytes()]).await
    }

    /// A skill that is served from memory is in use too. Redis is told in the background, a few
    /// times per lifetime.
    fn pin(&self, artifact: Digest) -> Lease {
        *lock(&self.pins).entry(artifact).or_default() += 1;
        let is_news =
            lock(&self.reported).peek(&artifact).is_none_or(|at| at.elapsed() > self.lifetime / 8);
        if is_news && let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let cache = self.clone();
            runtime
                .spawn(async move { cache.count_use(Key::Artifact(artifact), "touch", b"").await });
        }
        Lease::new(Pinned { artifact, pins: self.pins.clone() })
    }

    async fn prune(&self, max_bytes: Option<u64>) -> Result<Usage> {
        let entries = self.entries().await?;
        let mut bytes: u64 = entries.iter().map(|(_, size)| size).sum();
        for (key, size) in entries {
            if max_bytes.is_some_and(|max| bytes > max) && self.is_pinned(&key) != Some(true) {
                self.run::<()>("DEL", &[key.as_bytes()]).await?;
                bytes -= size;
            }
        }
        self.usage().await
    }

    async fn usage(&self) -> Result<Usage> {
        let mut usage = Usage::default();
        for (key, size) in self.entries().await? {
            let pinned = self.is_pinned(&key);
            usage.artifacts += usize::from(pinned.is_some());
            usage.pinned += usize::from(pinned == Some(true));
            usage.bytes += size;
        }
        Ok(usage)
    }
}

struct Pinned {
    artifact: Digest,
    pins: Arc<Mutex<HashMap<Digest, usize>>>,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let mut pins = lock(&self.pins);
        let others = pins.remove(&self.artifact).filter(|count| *count > 1);
        pins.extend(others.map(|count| (self.artifact, count - 1)));
    }
}

impl fmt::Debug for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Redis").field(&self.server).finish()
    }
}
