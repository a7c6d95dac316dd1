//! However an editor saved a file, it means the same.

use serde_json::json;
use skillbelt::{Digest, ErrorCode, Skills};

use super::{SCHEMA, Site, entry};
use crate::config::project;
use crate::skills::{codes, names};
use crate::support::Tree;

fn savings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        ("plain", text.into()),
        ("BOM", format!("\u{feff}{text}").into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("mixed line ends", text.replacen('\n', "\r\n", 2).into()),
        ("UTF-16 LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16 BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("trailing blanks", text.replace('\n', " \t\n").into()),
        ("blank lines first", format!("\n  \n{text}").into()),
        ("blank lines between", text.replace('\n', "\n\n").into()),
        ("no last line end", text.trim_end().into()),
        ("tab after colon", text.replace(": ", ":\t").into()),
    ]
}

#[tokio::test]
async fn a_skill_md_means_the_same() {
    let text = "---\nname: pdf\ndescription: Café 表格.\nallowed-tools: Read\nmetadata:\n  \
        version: 1.10\ndisable-model-invocation: true\n---\nÉtape 一.\n";
    let more = [
        ("tabs", text.replace("  ", "\t").into()),
        ("code fence", format!("```markdown\n{text}```\n").into()),
        ("a stray line", text.replace("pdf\n", "pdf\n\x1b[0m\n").into()),
        ("two BOMs", format!("\u{feff}\u{feff}{text}").into()),
        ("capitals", text.replace("name", "Name").replace("description", "DESCRIPTION").into()),
        ("no space after colon", text.replace("name: ", "name:").into()),
        ("no-break space", text.replace("name: ", "name:\u{a0}").into()),
    ];
    for (how, bytes) in savings(text).into_iter().chain(more) {
        let tree = Tree::new();
        let skill =
            tree.file("other/SKILL.md", bytes).session().await.activate("pdf").await.expect(how);
        let read = (skill.description(), skill.instructions(), skill.version(), skill.is_hidden());
        assert_eq!(read, ("Café 表格.", "Étape 一.", Some("1.10"), true), "{how}");
        assert_eq!(skill.allowed_tools(), ["Read"], "{how}");
    }
}

#[tokio::test]
async fn a_config_means_the_same() {
    let tree = project();
    let text = "sources:\n  équipe: team\nagents:\n  助手:\n    skills:\n      sourceName: équipe\n      \
        names:\n        - X\n      eager: x\n";
    for (how, bytes) in savings(text) {
        let skills =
            Skills::from_config(tree.file("c.yaml", bytes).path("c.yaml")).await.expect(how);
        let toolkit = skills.toolkit("助手").await.expect(how);
        assert!(toolkit.system_prompt().contains("Body of team/x."), "{how}");
    }
}

#[tokio::test]
async fn an_index_means_the_same() {
    let (site, mut pdf) = (Site::start(), entry("pdf", Digest::of("x")));
    pdf["description"] = "Café 表格.".into();
    for (how, bytes) in savings(&format!("{:#}\n", json!({"$schema": SCHEMA, "skills": [pdf]}))) {
        let session = site.index(bytes).session().await.expect(how);
        assert_eq!(session.catalog().get("pdf").unwrap().description, "Café 表格.", "{how}");
        assert_eq!(codes(&session), [""; 0], "{how}");
    }
}

#[tokio::test]
async fn an_entry_typed_by_hand_is_understood_or_has_a_warning() {
    let (site, digest) = (Site::start(), Digest::of("x"));
    let (mut pdf, mut older) = (entry(" PDF ", digest), entry("pdf", digest));
    older["version"] = "1.0.0".into();
    pdf["digest"] = digest.to_string().to_uppercase().into();
    pdf["x-disable-model-invocation"] = "True".into();
    pdf["x-remote-skills"] = json!({"version": 1.1, "releases": older});
    let index = json!({"$schema": SCHEMA, "skills": [pdf, "tone"]});
    let session = site.index(index.to_string()).session().await.unwrap();
    let expected = ["catalog_invalid", "digest_format", "name_normalised", "version_format"];
    assert_eq!((names(&session), codes(&session)), (vec!["pdf"], expected.into()));
    let entry = session.catalog().get("pdf").unwrap();
    assert_eq!((entry.hidden, entry.release.digest, entry.history.len()), (true, Some(digest), 1));
}

#[tokio::test]
async fn an_index_that_cannot_be_read_names_its_cause() {
    let site = Site::start();
    for (bytes, cause) in [
        (&b"{\"skills\": [\"caf\xe9\"]}"[..], "not UTF-8"),
        (b"{\"skills\": [{},\n]}", "trailing comma at line 2"),
        (b"{\"skills\": {\"name\": \"pdf\"}}", "`skills` to be a list"),
        (b"{\"Skills\": []}", "no `skills` list"),
        (b"<html>", "web page"),
        (b"```json\n{}\n```", "code fence"),
        (b"", "empty"),
    ] {
        let error = site.index(bytes).session().await.unwrap_err();
        assert!(
            error.code() == ErrorCode::CatalogInvalid && error.to_string().contains(cause),
            "{error}"
        );
    }
}
