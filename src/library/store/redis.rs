//! A library in two Redis hashes that never expire. They share a cluster slot, and so one
//! replication stream: a replica that has an index also has the blobs written before it.

use async_trait::async_trait;
use bytes::Bytes;

use super::{BlobId, IndexRead, Store, tag_of};
use crate::catalog::version;
use crate::error::{ErrorCode, Result};
use crate::remote::redis::Server;
use crate::skill::Digest;

const SWAP: &str = "\
if (redis.call('HGET', KEYS[1], 'tag') or '') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'tag', ARGV[2], 'data', ARGV[3])
return 1";
/// As a script, so that in a cluster the node that has the key answers.
const INFO: &str = "return redis.call('INFO')";
/// The first release with `WAITAOF`.
const CAN_WAIT: &str = "7.2";
/// `appendfsync everysec` takes up to two seconds.
const WAIT_MILLIS: &[u8] = b"5000";

/// A library in Redis.
#[derive(Debug)]
pub struct Redis {
    server: Server,
    /// Swaps have a connection of their own, since waiting for the disk holds one up.
    writer: Server,
    index: Vec<u8>,
    blobs: Vec<u8>,
}

impl Redis {
    /// Takes `redis://[[USER]:PASSWORD@]HOST[:PORT][/DB][?namespace=NAME]`. For TLS the scheme is
    /// `rediss`; for a cluster it is `redis+cluster` or `rediss+cluster`, with commas between hosts.
    /// It connects when it is first used.
    pub fn new(url: &str) -> Result<Self> {
        let server = Server::new(url)?;
        let key = |name| format!("{{{}}}:{name}", server.address.namespace).into_bytes();
        Ok(Self { index: key("index"), blobs: key("blobs"), writer: Server::new(url)?, server })
    }
}

#[async_trait]
impl Store for Redis {
    fn location(&self) -> String {
        self.server.address.to_string()
    }

    fn kind(&self) -> &'static str {
        "redis"
    }

    fn identity(&self) -> Digest {
        self.server.address.identity
    }

    async fn read_index(&self, known: Option<&str>) -> Result<IndexRead> {
        if known.is_some() {
            let tag: Option<String> = self.server.run("HGET", &[&self.index, b"tag"]).await?;
            if tag.as_deref() == known {
                return Ok(IndexRead::Unchanged);
            }
        }
        Ok(match self.server.run("HMGET", &[&self.index, b"tag", b"data"]).await? {
            (Some(tag), Some(bytes)) => IndexRead::Found { tag, bytes },
            _ => IndexRead::Missing,
        })
    }

    async fn swap_index(&self, expected: Option<&str>, index: Bytes) -> Result<bool> {
        let (expected, tag) = (expected.unwrap_or_default(), tag_of(&index));
        let args =
            [SWAP.as_bytes(), b"1", &self.index, expected.as_bytes(), tag.as_bytes(), &index];
        self.writer.run("EVAL", &args).await
    }

    /// One log holds the blobs too, ahead of the swap.
    async fn flush(&self) -> Result<()> {
        // A user who may not ask for `INFO` may still be allowed to wait.
        let info = self.server.run("EVAL", &[INFO.as_bytes(), b"1", &self.index]).await;
        let info: String = info.unwrap_or_default();
        let field = |name| info.lines().find_map(|line| line.strip_prefix(name));
        if field("aof_enabled:") == Some("0") {
            return Err(ErrorCode::Io.error("Redis keeps no log; set `appendonly yes`"));
        }
        if field("redis_version:").is_some_and(|v| version::parse(v) < version::parse(CAN_WAIT)) {
            return Ok(());
        }
        match self.writer.run("WAITAOF", &[b"1", b"0", WAIT_MILLIS]).await? {
            (1_u32, 0_u32..) => Ok(()),
            _ => {
                Err(ErrorCode::Io.error("Redis hasn't synced its log; set `appendfsync everysec`"))
            }
        }
    }

    async fn get_blob(&self, id: BlobId) -> Result<Option<Bytes>> {
        self.server.run("HGET", &[&self.blobs, id.to_string().as_bytes()]).await
    }

    async fn put_blob(&self, id: BlobId, bytes: Bytes) -> Result<()> {
        self.server.run("HSET", &[&self.blobs, id.to_string().as_bytes(), &bytes]).await
    }

    async fn delete_blob(&self, id: BlobId) -> Result<()> {
        self.server.run("HDEL", &[&self.blobs, id.to_string().as_bytes()]).await
    }

    async fn list_blobs(&self) -> Result<Vec<BlobId>> {
        let ids: Vec<String> = self.server.run("HKEYS", &[&self.blobs]).await?;
        Ok(ids.iter().filter_map(|id| id.parse().ok()).collect())
    }
}
