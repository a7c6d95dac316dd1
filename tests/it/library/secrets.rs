//! A password stays out of the output however its URL is mistyped or misplaced.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::support::Tree;

/// Runs `check` with the address of a server of our own, which nothing may connect to.
fn without_contact(check: impl FnOnce(&str)) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    check(&server.local_addr().unwrap().to_string());
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "a refused URL was connected to");
}

#[test]
fn a_mistyped_url_is_refused_without_being_shown() {
    let tree = Tree::new();
    tree.skill("drafts/tone", "One.");
    let s3 = |rest: &str| format!("s3://key:{rest}endpoint=http://HOST");
    for url in [
        "redis:/:s3cr3t@HOST",
        "redis://127.0.0.1:s3cr3t",
        "redis://HOST/s3cr3t@HOST",
        "redis://HOST#s3cr3t@HOST",
        "redis://HOST?password=s3cr3t",
        "redis://HOST/s3cr3t",
        "reddis://:s3cr3t@HOST",
        "user:s3cr3t@HOST",
        "host=127.0.0.1 password=s3cr3t",
        "postgres://HOST/db&password=s3cr3t",
        "postgres://HOST/db?password=s3cr3t&s3cr3t=1",
        "postgres://HOST/db?password=a@s3cr3t",
        "mongodb://user:s3cr3t:x@HOST,HOST",
        "mongodb://user:s3cr3t@HOST/?namespace=s3cr3t!",
        &s3("s3cr3t/more@bucket?"),
        &s3("s3cr3t@bucket?s3cr3t=1&"),
    ] {
        without_contact(|host| {
            let url = &url.replace("HOST", host);
            tree.file("named.yaml", format!("sources:\n  team: \"{url}\"\n"));
            let mut hosted = tree.command(&["list"]);
            let hosted = hosted.env("SKILLBELT_LIBRARY_URL", url).output().unwrap().stderr;
            for failure in [
                tree.failure(&["list", "--source", url]),
                tree.failure(&["push", "drafts", "--config", "named.yaml", "--to", "team"]),
                String::from_utf8(hosted).unwrap(),
            ] {
                assert!(failure.starts_with("error[configuration_invalid]"), "{url}: {failure}");
                assert!(!failure.contains("s3cr3t"), "{url}: {failure}");
            }
        });
    }
}

#[test]
fn a_url_in_the_wrong_place_is_not_shown() {
    without_contact(|host| {
        let (tree, url) = (Tree::new(), &format!("redis://:s3cr3t@{host}"));
        tree.skill("drafts/tone", "One.");
        let misplaced: [&[&str]; 5] = [
            &["push", "drafts", url],
            &["list", url],
            &["history", url],
            &["remove", "tone", url],
            &["rollback", "tone", "abcd", url],
        ];
        for arguments in misplaced {
            let failure = tree.failure(arguments);
            assert!(!failure.contains("s3cr3t"), "{failure}");
        }
    });
}

#[test]
fn a_password_that_redis_quotes_back_is_not_shown() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = server.local_addr().unwrap();
    // As Redis 7 answers when `AUTH` has been renamed.
    let refusal = "-ERR unknown command 'AUTH', with args beginning with: 's3cr3t'\r\n";
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let mut request = [0; 4096];
            while let Ok(size @ 1..) = client.read(&mut request) {
                let commands = request[..size].iter().filter(|byte| **byte == b'*').count();
                client.write_all(refusal.repeat(commands).as_bytes()).ok();
            }
        }
    });
    for scheme in ["redis", "redis+cluster"] {
        let failure =
            Tree::new().failure(&["list", "--source", &format!("{scheme}://:s3cr3t@{host}")]);
        assert!(
            failure.starts_with("error[authentication_failed]") && !failure.contains("s3cr3t"),
            "{failure}"
        );
    }
}
