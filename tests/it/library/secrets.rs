//! A password stays out of the output however its URL is mistyped or misplaced.

use crate::support::Tree;

#[test]
fn a_mistyped_url_is_refused_without_being_shown() {
    let tree = Tree::new();
    tree.skill("drafts/tone", "One.");
    let s3 = |rest: &str| format!("s3://key:{rest}endpoint=http://127.0.0.1:1");
    for url in [
        "redis:/:s3cr3t@127.0.0.1:1",
        "redis://user:s3cr3t",
        "redis://user:12/s3cr3t@127.0.0.1:1",
        "redis://user:12#s3cr3t@127.0.0.1:1",
        "redis://127.0.0.1:1?password=s3cr3t",
        "redis://127.0.0.1:1/s3cr3t",
        "reddis://:s3cr3t@127.0.0.1:1",
        "user:s3cr3t@127.0.0.1:1",
        "host=127.0.0.1 password=s3cr3t",
        "postgres://127.0.0.1:1/db&password=s3cr3t",
        "postgres://127.0.0.1:1/db?password=s3cr3t&s3cr3t=1",
        "postgres://127.0.0.1:1/db?password=a@s3cr3t",
        "mongodb://user:s3cr3t:x@127.0.0.1:1,127.0.0.1:2",
        "mongodb://user:s3cr3t@127.0.0.1:1/?namespace=s3cr3t!",
        &s3("s3cr3t/more@bucket?"),
        &s3("s3cr3t@bucket?s3cr3t=1&"),
    ] {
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
    }
}

#[test]
fn a_url_in_the_wrong_place_is_not_shown() {
    let (tree, url) = (Tree::new(), "redis://:s3cr3t@127.0.0.1:1");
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
}
