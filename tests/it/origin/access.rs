//! Credentials, tenants, and where an origin may send us.

use serde_json::json;
use skillbelt::cache::Disk;
use skillbelt::source::Origin;
use skillbelt::{ErrorCode, Policy, Toolkit};

use super::{Host, INDEX, Page, client, code, names, open, task};
use crate::support::{Tree, call};

const SECRET: &str = "m4rked-s3cret";

#[tokio::test]
async fn another_private_host_is_refused_and_once_allowed_gets_no_headers() {
    let (home, other) = (Host::start().await, Host::start().await);
    let (mut linked, moved) = (other.publish("linked", "Hi."), other.publish("moved", "Hi."));
    let path = moved["url"].as_str().unwrap();
    linked["url"] = format!("{}{}", other.url, linked["url"].as_str().unwrap()).into();
    home.page(path, Page::redirect(&format!("{}{path}", other.url))).list(linked).list(moved);

    let origin = || home.origin().header("X-Key", SECRET);
    let guarded = client(origin().build().unwrap()).build().unwrap();
    for name in ["linked", "moved"] {
        assert_eq!(code(task(&guarded, name).await), ErrorCode::PolicyDenied);
    }
    assert!(other.asked().is_empty());

    let allowed = origin().allow_private(&other.url["http://".len()..]).build().unwrap();
    let allowed = client(allowed).build().unwrap();
    for name in ["linked", "moved"] {
        assert_eq!(task(&allowed, name).await.unwrap(), "Hi.");
    }
    assert!(home.asked().iter().all(|asked| asked.headers["x-key"] == SECRET));
    assert!(other.asked().iter().all(|asked| !asked.headers.contains_key("x-key")));
}

#[test]
fn plain_http_needs_loopback_or_leave() {
    let url = "http://skills.invalid";
    assert_eq!(code(Origin::new(url)), ErrorCode::PolicyDenied);
    assert_eq!(code(Origin::builder(url).allow_http("other").build()), ErrorCode::PolicyDenied);
    assert!(Origin::builder(url).allow_http("skills.invalid").build().is_ok());
    assert!(Origin::new("http://localhost:1").is_ok() && Origin::new("http://[::1]:1").is_ok());
}

#[tokio::test]
async fn a_tenant_never_sees_anothers_skills() {
    let (host, disk) = (Host::start().await, Tree::new());
    for tenant in ["acme", "globex"] {
        let index = Page::index([host.publish(tenant, "Private.")])
            .header("remote-skills-scope", tenant)
            .header("cache-control", "max-age=600");
        host.page(&format!("{INDEX} {tenant}"), index);
    }
    for _process in 0..2 {
        let client = host.builder().cache(Disk::new(disk.root())).build().unwrap();
        for (tenant, other) in [("acme", "globex"), ("globex", "acme")] {
            let session = client.session("team").scope(tenant).await.unwrap();
            assert_eq!(names(&session), [tenant]);
            session.activate(tenant).await.unwrap();
            let toolkit = Toolkit::new(session, &Policy::new()).await.unwrap();
            let result = call(&toolkit, "load_skill_reference", json!({ "name": other })).await;
            assert!(result.is_error && !result.text.contains("Private."));
        }
    }
    let asked = host.asked();
    let has_scope = asked.iter().map(|asked| asked.headers.contains_key("remote-skills-scope"));
    assert_eq!(has_scope.collect::<Vec<_>>(), [true, false, true, false]);
}

#[tokio::test]
async fn a_scope_must_be_echoed_exactly_once() {
    let host = Host::start().await;
    for echoes in [&[][..], &["globex"], &["acme", "acme"]] {
        let echo = |page: Page, scope: &&str| page.header("remote-skills-scope", *scope);
        host.page(INDEX, echoes.iter().fold(Page::index([]), echo));
        let opened = host.client().session("team").scope("acme").await;
        assert_eq!(code(opened), ErrorCode::CatalogInvalid, "{echoes:?}");
    }
    let odd = host.client().session("team").scope("a,b").await;
    assert_eq!(code(odd), ErrorCode::ConfigurationInvalid);
}

#[tokio::test]
async fn what_credentials_show_without_a_scope_stays_in_memory() {
    let (host, disk) = (Host::start().await, Tree::new());
    host.caching(&[("cache-control", "max-age=600")]).publish("howdy", "Hi.");
    for _process in 0..2 {
        let origin = host.origin().header("Authorization", SECRET).build().unwrap();
        open(&client(origin).cache(Disk::new(disk.root())).build().unwrap()).await;
        assert_eq!(host.traffic(), ["index 200"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_secret_reaches_its_origin_and_no_output_or_file() {
    let (host, tree) = (Host::start().await, Tree::new());
    let mut signed = host.publish("howdy", "Hi.");
    signed["url"] = format!("{}?signature={SECRET}", signed["url"].as_str().unwrap()).into();
    host.list(signed);
    let login = host.url.replace("://", "://user:${TOKEN}@");
    let config = format!(
        "sources:\n  plain: {}\n  team:\n    url: {login}/?key=${{TOKEN}}\n    retries: 0\n    \
         headers: {{ X-Key: \"Bearer ${{TOKEN}}\" }}\n",
        host.url
    );
    tree.file("skillbelt.yaml", config);

    for status in [None, Some(401), Some(500)] {
        host.fail(status);
        for command in ["list", "show howdy", "plan --eager all", "lock", "verify", "cache info"] {
            for source in ["plain", "team"] {
                let mut command = tree.command(&command.split(' ').collect::<Vec<_>>());
                let output = command.args(["--source", source]).env("TOKEN", SECRET).output();
                let output = output.unwrap();
                assert!(output.status.success() || status.is_some(), "{output:?}");
                assert!(!format!("{output:?}").contains(SECRET), "{output:?}");
            }
        }
    }
    let sent = format!("Bearer {SECRET}");
    assert!(
        host.asked().iter().any(|asked| asked.headers.get("x-key").is_some_and(|k| *k == sent))
    );
    let files = tree.files();
    assert!(files.iter().any(|file| file.ends_with("skillbelt.lock")));
    for file in files {
        let bytes = std::fs::read(&file).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{file:?}");
    }
}
