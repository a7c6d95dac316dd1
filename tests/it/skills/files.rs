//! Which of a folder's files a skill serves.

use serde_json::json;
use skillbelt::{ErrorCode, Policy, Skill};

use super::paths;
use crate::support::{Tree, call};

async fn pdf(tree: &Tree) -> Skill {
    tree.session().await.activate("pdf").await.unwrap()
}

#[tokio::test]
async fn version_control_and_credentials_are_never_resources() {
    let private = ".git/config .hg/x .svn/x .env .ENV .env.local .env-prod .env~ prod.env lib/.env \
        .netrc .npmrc .ssh/config id_rsa node_modules/x __pycache__/x .DS_Store ._notes.md Thumbs.db";
    let public = [".env.example", ".github/ci.yml", ".gitignore", "environment.md"];
    let tree = Tree::new();
    for path in private.split(' ').chain(public) {
        tree.file(&format!("pdf/{path}"), "x");
    }
    let skill = pdf(tree.skill("pdf", "")).await;
    assert_eq!(paths(&skill), public);
    for path in private.split(' ') {
        assert_eq!(skill.read_bytes(path).unwrap_err().code(), ErrorCode::ResourceNotFound);
    }
}

#[tokio::test]
async fn a_skillignore_holds_back_files_at_its_level_and_below() {
    let tree = Tree::new();
    tree.file(".skillignore", "\u{feff}*.log\r\n# comment\r\ntmp/  \r\n");
    tree.file("pdf/.skillignore", "!keep.log\n").file("pdf/data/.skillignore", "/raw.csv\n");
    for path in ["a.log", "keep.log", "tmp/x", "raw.csv", "data/raw.csv", "data/b.log"] {
        tree.file(&format!("pdf/{path}"), "x");
    }
    assert_eq!(paths(&pdf(tree.skill("pdf", "")).await), ["keep.log", "raw.csv"]);

    let error = tree.file("pdf/.skillignore", "[z-a]").session().await.activate("pdf").await;
    assert!(error.unwrap_err().to_string().contains(".skillignore"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_is_served_only_if_it_stays_in_the_source_and_the_rest_are_named() {
    use super::link;
    let (tree, outside) = (Tree::new(), Tree::new());
    tree.skill("pdf", "").file("pdf/docs/a.md", "A.").file("pdf/.env", "S").file("shared.md", "B.");
    link(&tree, "pdf/alias.md", "docs/a.md");
    link(&tree, "pdf/more", "docs");
    link(&tree, "pdf/x-absolute", outside.file("secret", "S").path("secret"));
    link(&tree, "pdf/x-dangling", "nowhere");
    link(&tree, "pdf/x-loop", ".");
    link(&tree, "pdf/x-parent", "..");
    link(&tree, "pdf/x-private", ".env");
    link(&tree, "pdf/x-relative", "../..");
    link(&tree, "pdf/shared.md", "../shared.md");
    tree.file("pdf/x\\.netrc", "S");
    let _socket = std::os::unix::net::UnixListener::bind(tree.path("pdf/x-socket")).unwrap();

    let skill = pdf(&tree).await;
    assert_eq!(paths(&skill), ["alias.md", "docs/a.md", "more/a.md", "shared.md"]);
    assert_eq!(skill.read("alias.md").unwrap(), "A.");
    assert_eq!(skill.warnings().filter(|warning| warning.code == "file_omitted").count(), 8);
}

#[tokio::test]
async fn files_are_bytes_and_text_is_decoded_on_request() {
    let tree = Tree::new();
    tree.skill("pdf", "").file("pdf/a.png", b"\x89PNG\0\xff").file("pdf/b.txt", "\u{feff}é\r\n");
    let skill = pdf(&tree).await;
    assert_eq!(skill.read_bytes("a.png").unwrap(), &b"\x89PNG\0\xff"[..]);
    assert_eq!(skill.read("./b.txt").unwrap(), "é\r\n");
    for (path, code) in [
        ("a.png", ErrorCode::ResourceNotText),
        ("c.txt", ErrorCode::ResourceNotFound),
        ("../pdf/b.txt", ErrorCode::PathInvalid),
        ("/b.txt", ErrorCode::PathInvalid),
        ("C:\\b.txt", ErrorCode::PathInvalid),
    ] {
        assert_eq!(skill.read(path).unwrap_err().code(), code, "{path}");
    }
}

#[tokio::test]
async fn an_accent_finds_its_file_however_either_is_composed() {
    let tree = Tree::new();
    tree.skill("pdf", "[Menu](caf\u{e9}.md)").file("pdf/cafe\u{301}.md", "Menu.");
    assert_eq!(pdf(&tree).await.read("caf\u{e9}.md").unwrap(), "Menu.");
    assert_eq!(pdf(&tree).await.validate(), []);
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    let arguments = json!({"skill": "pdf", "path": "caf\u{e9}.md"});
    assert_eq!(call(&toolkit, "read_resource", arguments).await.text, "Menu.");
}

#[test]
fn a_skillignore_above_the_source_holds_but_does_not_hide_the_source_itself() {
    let tree = Tree::new();
    tree.file(".skillignore", "secret.md\ndrafts/\n/drafts/pdf/raw/\n")
        .skill("drafts/pdf", "Read.");
    for file in ["secret.md", "raw/a.csv", "drafts/b.md", "guide.md"] {
        tree.file(&format!("drafts/pdf/{file}"), "");
    }
    for source in ["./drafts", "./drafts/pdf"] {
        let files = tree.json(&["show", "pdf", "--source", source])["resources"].take();
        assert!(files[0]["path"] == "guide.md" && files[1].is_null(), "{files}");
    }
    #[cfg(unix)]
    {
        let project = Tree::new();
        project.file(".skillignore", "guide.md");
        std::os::unix::fs::symlink(tree.path("drafts"), project.path("skills")).unwrap();
        assert!(project.json(&["show", "pdf"])["resources"][0].is_null());
    }
    let shown = tree.file("drafts/.git/HEAD", "").json(&["show", "pdf", "--source", "drafts/pdf"]);
    assert_eq!(shown["resources"].as_array().unwrap().len(), 4);
}
