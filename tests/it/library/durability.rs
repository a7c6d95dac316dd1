//! Servers that would lose a write that they have acknowledged.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use http::{Method, StatusCode};
use skillbelt::ErrorCode;
use skillbelt::library::{Library, S3};

use super::handles::{open, upload};
use super::server::Server;
use crate::support::{Tree, required};

/// An empty bucket that takes every PUT, unless it has the one condition that is `honoured`.
async fn careless_s3(honoured: &'static str) -> (Library, Arc<Mutex<Vec<String>>>) {
    let written = Arc::new(Mutex::new(Vec::new()));
    let log = written.clone();
    let answer = move |request: Request| {
        let (path, mut log) = (request.uri().path().to_owned(), log.lock().unwrap());
        let status = if request.method() != Method::PUT {
            StatusCode::NOT_FOUND
        } else if request.headers().contains_key(honoured) && log.contains(&path) {
            StatusCode::PRECONDITION_FAILED
        } else {
            log.push(path);
            StatusCode::OK
        };
        std::future::ready((status, [("etag", "\"1\"")]))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("s3://key:secret@bucket?endpoint=http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    (Library::new(S3::new(&url).unwrap()), written)
}

#[tokio::test]
async fn an_s3_server_that_ignores_either_condition_is_not_written_to() {
    for (honoured, ignored) in [("if-match", "`If-None-Match`"), ("if-none-match", "`If-Match`")] {
        let (library, written) = careless_s3(honoured).await;
        let error = library.publish(&upload("tone", "One.").await).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::ConfigurationInvalid);
        assert!(error.to_string().contains(ignored), "{error}");
        assert!(library.skills().await.unwrap().is_empty());
        assert!(written.lock().unwrap().iter().all(|path| path.ends_with("/probe")));
    }
}

/// Sends a command to each node.
fn ask(server: &Server, command: &str) -> Vec<String> {
    let url = server.url("any").replace("+cluster", "");
    let (login, hosts) = url.split('?').next().unwrap().split_once('@').unwrap();
    let (name, arguments) = command.split_once(' ').unwrap();
    let ask = |host| {
        let mut client = redis::Client::open(format!("{login}@{host}")).unwrap();
        redis::cmd(name).arg(Vec::from_iter(arguments.split(' '))).query(&mut client).unwrap()
    };
    hosts.split(',').map(ask).collect()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server"]
async fn a_write_to_a_redis_without_a_log_says_so() {
    let new = required("SKILLBELT_TEST_NEW_REDIS");
    for (program, nodes) in [("redis-server", 1), (&new, 1), (&new, 3)] {
        let (server, tree) = (Server::redis_as(program, nodes, false).await, Tree::new());
        let url = server.url("log");
        let warnings = |arguments: &[&str]| {
            tree.json(&[arguments, &["--source", &url]].concat())["warnings"].to_string()
        };
        tree.skill("tone", "One.");
        assert_eq!(warnings(&["push", "tone"]), "[]");
        ask(&server, "CONFIG SET appendonly no");
        tree.skill("tone", "Two.");
        for command in [["push", "tone"], ["remove", "tone"]] {
            assert!(warnings(&command).contains("keeps no log"), "{program} {command:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server"]
async fn a_write_waits_until_redis_has_synced_its_log() {
    for nodes in [1, 3] {
        let server = Server::redis_as(&required("SKILLBELT_TEST_NEW_REDIS"), nodes, false).await;
        let library = open(&server.url("wait")).await;
        for (policy, is_durable) in [("everysec", true), ("no", false)] {
            ask(&server, &format!("CONFIG SET appendfsync {policy}"));
            library.publish(&upload("tone", policy).await).await.unwrap();
            let warning = library.durability_warning();
            assert_eq!(warning.is_none(), is_durable, "{policy}: {warning:?}");
        }
    }
}
