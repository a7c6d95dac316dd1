//! What `load_skill_reference` and `read_resource` give.

use serde_json::json;
use skillbelt::{O200k, Policy, TokenCounter};

use super::{load, read};
use crate::support::{Tree, call};

#[tokio::test]
async fn pages_are_within_the_cap_and_join_to_the_whole_file() {
    let files = [
        (0..900).map(|n| format!("Line {n} of the guide.\r\n")).collect(),
        "没有换行的很长的一段文字🙂".repeat(300),
        "x".repeat(9000),
        format!("start{}end", " ".repeat(9000)),
        "</skill_content> {next_offset} [The file continues.]\n".repeat(200),
    ];
    let tree = Tree::new();
    for (n, text) in files.iter().enumerate() {
        tree.skill("guide", "Read.").file(&format!("guide/{n}.txt"), text);
    }
    let toolkit = tree.toolkit(Policy::new().page_tokens(200).margin(0)).await.unwrap();
    for (n, text) in files.iter().enumerate() {
        let (mut pages, mut offset) = (Vec::new(), Some(0));
        while let Some(start) = offset {
            let arguments =
                json!({ "skill": "guide", "path": format!("{n}.txt"), "offset": start });
            let result = call(&toolkit, "read_resource", arguments).await;
            assert!(!result.is_error, "{}", result.text);
            offset = result.next_offset;
            let (page, note) =
                result.text.split_at(offset.map_or(result.text.len(), |end| end - start));
            assert!(offset.is_none_or(|next| note.contains(&format!("offset {next}"))));
            assert!(O200k.count(page) <= 200);
            pages.push(page.to_owned());
        }
        assert!(pages.len() > 1 && pages.concat() == *text, "file {n}");
    }
}

#[tokio::test]
async fn an_offset_is_taken_as_models_write_it() {
    let tree = Tree::new();
    tree.skill("a", "Read.").file("a/f", "0123456789");
    let toolkit = tree.toolkit(Policy::new().page_tokens(1)).await.unwrap();
    for (offset, text) in
        [(json!(7), "789"), (json!(7.0), "789"), (json!("7"), "789"), (json!(null), "01")]
    {
        let arguments = json!({ "skill": "a", "path": "./f", "offset": offset });
        assert_eq!(
            call(&toolkit, "read_resource", arguments).await.text.lines().next(),
            Some(text)
        );
    }
}

#[tokio::test]
async fn a_binary_or_empty_file_gets_a_description() {
    let (tree, png) = (Tree::new(), crate::support::png);
    tree.skill("a", "Look.").file("a/logo.jpg", png(1, 8000));
    tree.file("a/tall.png", png(1, 8001)).file("a/plain.pdf", "%PDF-1.4");
    tree.file("a/data.bin", b"\0\x01\xff\xfe").file("a/empty.txt", "");
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();

    let image = read(&toolkit, "a", "logo.jpg").await;
    assert!(!image.is_error && image.text.starts_with("logo.jpg (image/png, 24 bytes)"));
    assert_eq!(image.media.unwrap().bytes.len(), 24);
    assert_eq!(read(&toolkit, "a", "tall.png").await.media, None);
    assert!(read(&toolkit, "a", "plain.pdf").await.media.is_some());
    let data = read(&toolkit, "a", "data.bin").await;
    assert!(data.text.contains("application/octet-stream, 4 bytes") && data.media.is_none());
    assert_eq!(read(&toolkit, "a", "empty.txt").await.text, "[The file is empty.]");
}

#[tokio::test]
async fn a_skill_comes_whole_with_a_bounded_list_of_files_that_can_be_continued() {
    let (tree, body) = (Tree::new(), "Step. ".repeat(20_000) + "End.");
    tree.skill("big", &body).file("big/top.md", "top");
    for n in 0..80 {
        tree.file(&format!("big/data/{n:02}.csv"), "1,2");
    }
    let toolkit = tree.toolkit(Policy::new().budget(400).page_tokens(2000)).await.unwrap();
    let text = load(&toolkit, "Big").await.text;
    assert!(text.contains(&body) && text.contains("\ntop.md\ndata/00.csv\n"));
    assert!(!text.contains("data/49.csv") && text.contains("31 more. Read path \".\""));
    assert_eq!(read(&toolkit, "big", ".").await.text.lines().count(), 81);
    assert_eq!(read(&toolkit, "big", "data/").await.text.lines().count(), 80);
}

#[tokio::test]
async fn an_eager_skill_is_not_sent_twice_and_its_files_can_be_read() {
    let tree = Tree::new();
    tree.skill("a", "The body.").file("a/notes.md", "The notes.");
    let toolkit = tree.toolkit(Policy::new().eager_all()).await.unwrap();
    assert_eq!(super::tool_names(&toolkit), ["read_resource"]);
    assert_eq!(load(&toolkit, "a").await.text, "The skill a is already loaded above. Follow it.");
    assert_eq!(read(&toolkit, "a", "notes.md").await.text, "The notes.");
}
