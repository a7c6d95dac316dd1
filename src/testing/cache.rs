//! What every [`Cache`] must do.

use bytes::Bytes;
use futures_util::future::{join, join_all};

use crate::cache::{Cache, Key};
use crate::skill::Digest;

/// Checks a cache that is empty, has room for a few megabytes, and that nothing else uses.
///
/// # Panics
///
/// With the rule that the cache breaks.
pub async fn check_cache(cache: impl Cache) {
    let get = async |key| cache.get(key).await.expect("reading must work, even for a missing key");
    let put = async |key, bytes: &Bytes| cache.put(key, bytes.clone()).await.expect("a write");
    let binary: Bytes = (0..=255).cycle().take(300_000).collect();
    let digest = Digest::of(&binary);
    let (artifact, record) = (Key::Artifact(digest), Key::Record(digest));

    assert_eq!(get(artifact).await, None, "it must start empty");
    put(artifact, &Bytes::from("damaged")).await;
    put(artifact, &binary).await;
    assert!(get(artifact).await == Some(binary.clone()), "a write must replace what was there");
    assert_eq!(get(record).await, None, "artifacts and records must not share keys");

    let versions: Vec<_> = (0..8).map(|byte| Bytes::from(vec![byte; 200_000])).collect();
    let writes = join_all(versions.iter().map(|version| put(record, version)));
    let (_, seen) = join(writes, join_all((0..32).map(|_| get(record)))).await;
    let is_whole = seen.iter().flatten().all(|seen| versions.contains(seen));
    assert!(is_whole, "a reader must never see a part of a write");

    let usage = cache.usage().await.expect("it must report its usage");
    assert_eq!(usage.artifacts, 1, "its usage must count artifacts");
    assert!(usage.bytes >= 500_000, "its usage must count the bytes of records too");
    cache.prune(Some(10_000_000)).await.expect("it must prune");
    assert!(get(artifact).await.is_some(), "pruning must spare what fits");

    let lease = cache.pin(digest);
    if cache.usage().await.expect("it must report its usage").pinned > 0 {
        cache.prune(Some(0)).await.expect("it must prune");
        assert!(get(artifact).await.is_some(), "pruning must spare what it reports as pinned");
    }
    drop(lease);
    let left = cache.prune(Some(0)).await.expect("it must prune");
    assert_eq!((left.artifacts, left.bytes), (0, 0), "pruning to nothing must empty it");
    assert!(get(artifact).await.or(get(record).await).is_none(), "pruned entries must be gone");
}
