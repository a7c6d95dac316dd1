//! Every store on its real server: the conformance suite, crashes, outages and wrong passwords.

use std::time::{Duration, Instant};

use skillbelt::ErrorCode;
use skillbelt::library::{MongoDb, Postgres, Redis, S3};
use skillbelt::testing::{check_source, check_store};

use super::crashes::under_fire;
use super::handles::{instructions, numbered, open, replica, upload};
use super::relay::Relay;
use super::server::{ENCODED_PASSWORD, Server};
use crate::support::Tree;

macro_rules! on_a_server {
    ($($server:ident: $store:ident,)+) => {$(
        mod $server {
            use super::*;

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs the server"]
            async fn conforms() {
                let server = Server::$server().await;
                check_store(|name| $store::new(&server.url(name)).unwrap()).await;
                let library = open(&server.url("source")).await;
                library.publish(&numbered(3).await).await.unwrap();
                check_source(library).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs the server"]
            async fn loses_nothing_when_it_and_its_writers_are_killed() {
                let mut server = Server::$server().await;
                under_fire(&server.url("fire"), async || server.restart().await).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs the server"]
            async fn is_unavailable_while_down_and_then_recovers() {
                outage(Server::$server().await).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs the server"]
            async fn is_the_hosted_library_and_never_shows_its_password() {
                hosted(&Server::$server().await).await;
            }
        }
    )+};
}

on_a_server! {
    redis: Redis,
    redis_cluster: Redis,
    postgres: Postgres,
    mongodb: MongoDb,
    s3: S3,
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the servers"]
async fn a_session_with_a_hot_skill_is_one_small_round_trip_on_the_wire() {
    let check = async |server: Server| {
        open(&server.url("wire")).await.publish(&numbered(300).await).await.unwrap();
        let relay = Relay::new(&server.url("wire")).await;
        let reader = replica(open(&relay.url).await);
        let cost = relay.cost(async || drop(instructions(&reader, "s7").await.unwrap())).await;
        assert!(cost.round_trips == 1 && cost.bytes < 2000, "{}: {cost:?}", relay.url);
    };
    check(Server::redis().await).await;
    check(Server::postgres().await).await;
    check(Server::mongodb().await).await;
    check(Server::s3().await).await;
}

async fn outage(mut server: Server) {
    let library = open(&server.url("outage")).await;
    library.publish(&upload("tone", "One.").await).await.unwrap();
    let reader = replica(library.clone());
    instructions(&reader, "tone").await.unwrap();

    // A connection that broke while it was idle costs no session.
    server.restart().await;
    instructions(&reader, "tone").await.unwrap();

    let impatient = replica(open(&server.url("outage")).await.timeout(Duration::from_secs(1)));
    server.freeze();
    let error = instructions(&impatient, "tone").await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::OriginUnavailable, "{error}");

    server.kill();
    let began = Instant::now();
    // The processes that PostgreSQL has for open connections take a moment to notice.
    let error = loop {
        match instructions(&reader, "tone").await {
            Ok(_) => assert!(began.elapsed() < Duration::from_secs(30)),
            Err(error) => break error,
        }
    };
    assert_eq!(error.code(), ErrorCode::OriginUnavailable, "{error}");
    assert!(!format!("{error} {library:?} {reader:?}").contains("s3cr3t"), "{error}");

    server.restart().await;
    library.publish(&upload("tone", "Two.").await).await.unwrap();
    assert_eq!(instructions(&reader, "tone").await.unwrap(), "Two.");
}

async fn hosted(server: &Server) {
    let tree = Tree::new();
    tree.skill("drafts/tone", "One.");
    let run = |url: &str, arguments: &[&str]| {
        let output = tree.command(arguments).env("SKILLBELT_LIBRARY_URL", url).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!text.contains("s3cr3t"), "{text}");
        text
    };
    let url = server.url("hosted");
    assert!(run(&url, &["push", "drafts"]).contains("1 skill published"));
    assert!(run(&url, &["show", "tone"]).contains("One."));
    assert!(run(&url, &["list", "--json", "--source", &url]).contains("About tone."));
    assert!(run(&url, &["history", "tone"]).contains("current"));
    super::commands::serves_what_is_pushed(&server.url("served")).await;
    run(&url, &["lock"]);
    assert!(run(&url, &["show", "tone", "--locked"]).contains("One."));

    for wrong in ["s3cr3t-wrong", ""] {
        let failure = run(&url.replace(ENCODED_PASSWORD, wrong), &["list"]);
        assert!(failure.starts_with("error[authentication_failed]"), "{failure}");
    }
    for entry in ignore::WalkBuilder::new(tree.root()).standard_filters(false).build() {
        let path = entry.unwrap().into_path();
        let content = std::fs::read(&path).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&content).contains("s3cr3t"), "{path:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server"]
async fn redis_over_tls_trusts_only_the_given_authorities() {
    for nodes in [1, 3] {
        let server = Server::redis_with(nodes, true).await;
        let (tree, url) = (Tree::new(), server.url("tls"));
        let mut push = tree.skill("tone", "One.").command(&["push", "tone", "--to", &url]);
        push.env("SSL_CERT_FILE", server.tree.path("ca.pem"));
        // A new cluster takes a moment to agree.
        let began = Instant::now();
        while let Some(output) = push.output().ok().filter(|output| !output.status.success()) {
            assert!(began.elapsed() < Duration::from_secs(60), "{output:?}");
        }
        let failure = tree.failure(&["list", "--source", &url]);
        assert!(failure.contains("certificate"), "{failure}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server"]
async fn postgres_verifies_the_certificate_when_tls_is_required() {
    let server = Server::postgres().await;
    let read = async |options: &str| open(&(server.url("tls") + options)).await.skills().await;
    let authority = format!("&sslrootcert={}", server.tree.path("ca.pem").display());
    assert!(read(&format!("&sslmode=verify-full{authority}")).await.is_ok());
    assert!(read("&sslmode=disable").await.is_ok());
    let error = read("&sslmode=require").await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server"]
async fn postgres_takes_the_options_that_hosts_put_in_their_urls() {
    let server = Server::postgres().await;
    let url = server.url("hosted");
    let plain = url.replace("?namespace=hosted", "");
    let (admin, driver) = tokio_postgres::connect(&plain, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(driver);
    admin.batch_execute(r#"CREATE SCHEMA "My app"; CREATE USER server SUPERUSER"#).await.unwrap();

    let hosted = open(&format!("{url}&pgbouncer=true&supa=base-pooler.x&schema=My%20app")).await;
    hosted.publish(&upload("tone", "One.").await).await.unwrap();
    assert_eq!(admin.query(r#"SELECT 1 FROM "My app".hosted_index"#, &[]).await.unwrap().len(), 1);
    assert!(open(&url).await.skills().await.unwrap().is_empty());

    let url = url.replace(&format!("test:{ENCODED_PASSWORD}"), "server") + "&schema=My%20app";
    let root = server.tree.root().display();
    let certified = format!("{url}&sslcert={root}/server.pem&sslkey={root}/server.key");
    assert_eq!(open(&certified).await.skills().await.unwrap().len(), 1);
    assert_eq!(
        open(&url).await.skills().await.unwrap_err().code(),
        ErrorCode::AuthenticationFailed
    );
}

#[test]
fn an_option_that_is_refused_is_named() {
    for (error, option) in [
        (Postgres::new("postgres://me@db/app?namspace=a").err(), "`namspace`"),
        (Postgres::new("postgres://me@db/app?connect_timeout=soon").err(), "`connect_timeout`"),
        (Postgres::new("postgres://me@db/app?sslcert=me.pem").err(), "`sslkey`"),
        (Redis::new("redis://db?ssl=true").err(), "`ssl`"),
        (S3::new("s3://bucket?regoin=eu").err(), "`regoin`"),
    ] {
        let error = error.unwrap().to_string();
        assert!(error.contains(option), "{error}");
    }
}
