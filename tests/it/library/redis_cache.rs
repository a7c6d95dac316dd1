//! The cache that replicas share in Redis.

use std::time::Duration;

use skillbelt::cache::{Cache, Key, Redis};
use skillbelt::library::Library;
use skillbelt::{Client, Digest};

use super::crashes::open;
use super::server::Server;
use super::watched::Watched;
use super::{instructions, upload};
use crate::support::Tree;

/// Each key's time to live in whole hours, or -1 for one that never expires.
fn hours(server: &Server, pattern: &str) -> Vec<i64> {
    let client = redis::Client::open(server.url("any")).unwrap();
    let mut connection = client.get_connection().unwrap();
    let keys: Vec<String> = redis::cmd("KEYS").arg(pattern).query(&mut connection).unwrap();
    let left = |key| redis::cmd("TTL").arg(key).query::<i64>(&mut connection).unwrap();
    keys.iter().map(left).map(|left| if left < 0 { left } else { (left + 1800) / 3600 }).collect()
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn use_lengthens_an_artifacts_life_and_library_data_never_expires() {
    let server = Server::redis().await;
    let open_cache =
        || Redis::new(&server.url("both")).unwrap().lifetime(Duration::from_secs(3600));
    let (cache, digest) = (open_cache(), Digest::of("bytes"));
    cache.put(Key::Artifact(digest), "bytes".into()).await.unwrap();
    assert_eq!(hours(&server, "*artifact*"), [1]);
    cache.get(Key::Artifact(digest)).await.unwrap();
    assert_eq!(hours(&server, "*artifact*"), [2]);

    // A replica that serves it from memory only pins it.
    drop(open_cache().pin(digest));
    for _ in 0..500 {
        if hours(&server, "*artifact*") == [2] {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
    assert_eq!(hours(&server, "*artifact*"), [3]);
    for _ in 0..50 {
        cache.get(Key::Artifact(digest)).await.unwrap();
    }
    assert_eq!(hours(&server, "*artifact*"), [32]);

    open(&server.url("both")).await.publish(&upload("tone", "One.").await).await.unwrap();
    assert_eq!(cache.prune(Some(0)).await.unwrap().bytes, 0);
    assert_eq!(hours(&server, "{both}*"), [-1, -1]);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn replicas_share_downloads_and_do_without_a_cache_that_is_down() {
    for mut server in [Server::redis().await, Server::redis_cluster().await] {
        let (tree, url) = (Tree::new(), server.url("shared"));
        let store = Watched::new(tree.root());
        Library::new(store.clone()).publish(&upload("tone", "One.").await).await.unwrap();
        let new_replica = async || {
            let client = Client::builder().source("team", Library::new(store.clone()));
            let client = client.cache(Redis::new(&url).unwrap()).build().unwrap();
            store.requests();
            assert_eq!(instructions(&client, "tone").await.unwrap(), "One.");
            store.requests()
        };
        assert_eq!(new_replica().await, ["read", "(whole index)", "get"]);
        assert_eq!(new_replica().await, ["read"]);
        server.kill();
        assert_eq!(new_replica().await, ["read", "(whole index)", "get"]);
    }
}
