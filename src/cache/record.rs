//! Records carry their own digest, so that damage to one is noticed as it is for an artifact.

use bytes::Bytes;

use super::{Cache, Key};
use crate::error::Result;
use crate::skill::Digest;
use crate::sync::blocking;

/// A record's content and the digest of that, unless it is missing or damaged.
pub(crate) async fn get_record(cache: &dyn Cache, key: Digest) -> Option<(Digest, Bytes)> {
    let mut content = cache.get(Key::Record(key)).await.ok()??;
    let seal = content.split_off(content.len().checked_sub(32)?);
    let verify = move || {
        let digest = Digest::of(&content);
        Ok((seal == <[u8; 32]>::from(digest)[..]).then_some((digest, content)))
    };
    blocking(verify).await.ok()?
}

/// Returns the digest of `content`.
pub(crate) async fn put_record(
    cache: &dyn Cache,
    key: Digest,
    mut content: Vec<u8>,
) -> Result<Digest> {
    let seal = move || {
        let digest = Digest::of(&content);
        content.extend(<[u8; 32]>::from(digest));
        Ok((digest, content))
    };
    let (digest, record) = blocking(seal).await?;
    cache.put(Key::Record(key), record.into()).await.map(|()| digest)
}
