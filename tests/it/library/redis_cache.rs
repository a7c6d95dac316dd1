//! The cache that replicas share in Redis.

use std::time::Duration;

use futures_util::FutureExt;
use skillbelt::cache::{Cache, Key, Redis};
use skillbelt::library::Library;
use skillbelt::{Client, Digest};

use super::handles::{instructions, open, upload};
use super::server::Server;
use super::watched::Watched;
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
async fn it_conforms() {
    for server in [Server::redis().await, Server::redis_cluster().await] {
        skillbelt::testing::check_cache(Redis::new(&server.url("checked")).unwrap()).await;
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn use_lengthens_an_artifacts_life_and_library_data_never_expires() {
    let server = Server::redis().await;
    let open_cache =
        || Redis::new(&server.url("both")).unwrap().lifetime(Duration::from_secs(4 * 3600));
    let (cache, digest) = (open_cache(), Digest::of("bytes"));
    cache.put(Key::Artifact(digest), "bytes".into()).await.unwrap();
    assert_eq!(hours(&server, "*artifact*"), [4]);
    cache.get(Key::Artifact(digest)).await.unwrap();
    assert_eq!(hours(&server, "*artifact*"), [5]);

    // A replica that serves it from memory only pins it.
    drop(open_cache().pin(digest));
    for _ in 0..500 {
        if hours(&server, "*artifact*") == [5] {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
    assert_eq!(hours(&server, "*artifact*"), [6]);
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

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_config_puts_the_cache_in_redis_with_the_one_base_lifetime() {
    let (server, tree) = (Server::redis().await, Tree::new());
    let url = server.url("team");
    open(&url).await.publish(&upload("tone", "One.").await).await.unwrap();
    tree.file("skillbelt.yaml", format!("skills_cache: {{ url: '{url}', ttl: 5h }}\n"));
    assert_eq!(tree.json(&["show", "tone", "--source", &url])["instructions"], "One.");
    assert_eq!(hours(&server, "*artifact*"), [5]);
    assert!(!tree.path(".cache").exists());

    let info = tree.json(&["cache", "info"]);
    let location = info["location"].as_str().unwrap();
    assert!(location.starts_with("redis://127.0.0.1:") && info["artifacts"] == 1, "{info}");
    assert_eq!(tree.json(&["cache", "clear"])["bytes"], 0);
    let mut show = tree.command(&["show", "tone", "--source", &url]);
    assert!(show.env("SKILLBELT_CACHE_TTL", "2h").output().unwrap().status.success());
    assert_eq!(hours(&server, "*artifact*"), [2]);

    tree.file("skillbelt.yaml", format!("skills_cache:\n  url: '{url}'\n  max_size: 1MiB\n"));
    let failure = tree.failure(&["list"]);
    assert!(failure.contains("skillbelt.yaml:3") && !failure.contains("s3cr3t"), "{failure}");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_silent_cache_is_waited_for_only_once() {
    let server = Server::redis().await;
    let cache = Redis::new(&server.url("silent")).unwrap();
    server.freeze();
    assert!(cache.usage().await.is_err());
    assert!(cache.usage().now_or_never().is_some_and(|usage| usage.is_err()));
}
