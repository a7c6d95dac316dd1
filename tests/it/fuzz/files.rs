//! SKILL.md, the config, index.json and archives.

use std::path::{Component, Path};

use serde_json::json;
use skillbelt::source::Folder;
use skillbelt::{Digest, ErrorCode, Severity, Skill, SkillName, Skills};

use super::{fuzz, seeds};
use crate::config::project;
use crate::input::pack::{self, Item, MANIFEST};
use crate::input::{SCHEMA, Site, entry, unpack};
use crate::support::{Tree, versioned};

fn assert_one_line(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() || c == '\u{2028}'), "{text:?}");
}

#[test]
fn frontmatter() {
    fuzz(async || {
        let seeds = seeds([
            "---\nname: pdf\ndescription: >\n  Fills\n  forms.\nmetadata:\n  version: 1.10\n  \
             tags: &a [x, y]\nallowed-tools: Read Bash(git:*)\nsame: *a\n---\nSee [a](b.md).\n",
            "\u{feff}---\r\nName: Café\r\ndescription: Use when: #1\r\nmetadata:\r\n\tversion: 2\r\n\
             disable-model-invocation: yes\r\n---\r\n",
            "# Title\n\n- item\n\nFirst ![p](../p%20.png) [r][^1].\n\n[r]: x/\n",
        ]);
        let tree = Tree::new();
        let check = async move |input: &[u8]| {
            let session = tree.file("pdf/SKILL.md", input).session().await;
            let findings = session.validate().await;
            let has_error = findings.iter().any(|finding| finding.severity == Severity::Error);
            let entry = session.catalog().entries().next();
            assert_eq!(entry.is_none(), has_error, "{findings:?}");
            let Some(entry) = entry else { return false };
            let skill = session.activate(entry.id()).await.unwrap();
            assert_one_line(&entry.description);
            assert!(!entry.description.is_empty() && entry.id().parse::<SkillName>().is_ok());
            assert_eq!(
                (skill.description(), skill.is_hidden()),
                (&*entry.description, entry.hidden)
            );
            assert_eq!(skill.read_bytes("SKILL.md").unwrap(), input);
            true
        };
        (seeds, check)
    });
}

/// Sessions open on one folder whatever the file says, so no mutation leads anywhere else.
#[test]
fn config() {
    fuzz(async || {
        let seeds = seeds([
            "agents:\n  bot:\n    model: gpt-4o\n    skills:\n      names: [a, 'v@>=1.2 <3 || ^4.0.0-rc.1']\n      \
             eager: [v@~1.2, auto]\n      budget: 900\n      margin: 10\n      page_tokens: 5\n      \
             on_overflow: lazy\n      tool_names: { read_resource: read }\n",
            "base: &a { enabled: true, search_only: b }\nsources:\n  t: { url: 'library:team', stale: 1h }\n\
             agents:\n  bot: { skills: { <<: *a, sourceName: t }, skills_eager: yes }\n",
            "skills_limits: { files: 9, unpacked_size: 1MiB }\nskills_cache:\n  memory: ${NONE:-1KB}\n  \
             ttl: 2h\n  max_size: 1.5 GB\nagents: { bot: { skills: 'a, default/b' } }\n",
        ]);
        let tree = project();
        tree.file("skills/v/SKILL.md", versioned("v", "1.2.3", "V."));
        let check = async move |input: &[u8]| {
            let builder = Skills::builder().config(tree.file("c.yaml", input).path("c.yaml"));
            let builder = builder.source("default", Folder::new(tree.path("skills")));
            match builder.use_sources(["default"]).cache_dir(tree.path("cache")).build().await {
                Ok(skills) => {
                    let policy = skills.policy("bot").unwrap_or_default();
                    let toolkit = skillbelt::Toolkit::builder(skills.client().session("default"));
                    let Ok(toolkit) = toolkit.policy(policy).await else { return false };
                    let plan = toolkit.plan().await.unwrap();
                    assert!(plan.budget.is_none_or(|budget| plan.tokens <= budget));
                    true
                }
                Err(error) => {
                    use ErrorCode::{ConfigurationInvalid, LimitExceeded};
                    assert!(
                        matches!(error.code(), ConfigurationInvalid | LimitExceeded),
                        "{error:?}"
                    );
                    false
                }
            }
        };
        (seeds, check)
    });
}

/// Nothing is downloaded, since a mutated URL could lead anywhere.
#[test]
fn index() {
    fuzz(async || {
        let (mut pdf, mut old) = (entry("pdf", Digest::of("1")), entry("Old One", Digest::of("2")));
        old["version"] = "1.0.0-rc.1".into();
        pdf["x-remote-skills"] = json!({"version": "2.0.0", "releases": [old]});
        let loose =
            json!({"name": "loose", "files": ["SKILL.md", "a/b.md"], "sha256": Digest::of("3")});
        let index = json!({"$schema": SCHEMA, "skills": [pdf, old, loose]});
        let site = Site::start();
        let client = site.client();
        let check = async move |input: &[u8]| {
            site.index(input.to_vec());
            let session = match client.session("site").refresh().await {
                Ok(session) => session,
                Err(error) => {
                    use ErrorCode::{CatalogInvalid, UnsupportedSchema};
                    assert!(
                        matches!(error.code(), CatalogInvalid | UnsupportedSchema),
                        "{error:?}"
                    );
                    return false;
                }
            };
            for entry in session.catalog().entries() {
                assert_one_line(&entry.description);
                for release in entry.history.iter().chain([&entry.release]) {
                    assert!(release.digest.is_some() && release.location.starts_with("http"));
                }
                let error =
                    session.activate(&format!("{}@<0.0.0-0", entry.id())).await.unwrap_err();
                assert_ne!(error.code(), ErrorCode::SkillNotFound);
            }
            true
        };
        (seeds([&index.to_string(), &format!("{index:#}")]), check)
    });
}

/// Whether it unpacks. If it does, every path stays inside.
async fn unpacks(archive: Vec<u8>) -> Option<Skill> {
    let skill = unpack(archive).await.ok()?;
    for resource in skill.resources() {
        assert_one_line(resource.path);
        let is_plain = |part| matches!(part, Component::Normal(name) if name != ".env");
        assert!(
            Path::new(resource.path).components().all(is_plain) && !resource.path.contains('\\')
        );
        assert_eq!(skill.read_bytes(resource.path).unwrap().len(), resource.size);
    }
    Some(skill)
}

/// Each line is an entry, so that checksums don't stop the mutations short of the paths.
#[test]
fn archive_paths() {
    fuzz(async || {
        let check = async |input: &[u8]| {
            let text = String::from_utf8_lossy(input);
            let items = text.split('\n').take(20).map(|line| match line.split_once('>') {
                Some((name, target)) => Item::Link(name, target),
                None if line.ends_with('/') => Item::Folder(line),
                None => Item::File(line, "x"),
            });
            let items: Vec<_> = items.collect();
            unpacks(pack::zip(&items)).await;
            let Some(skill) = unpacks(pack::tar(&items)).await else { return false };
            let tree = Tree::new();
            skill.export(tree.path("out")).await.unwrap();
            assert_eq!(tree.root().read_dir().unwrap().count(), 1);
            true
        };
        let wrapped = "p/\np/skill.md\np\\d\\é\np/l>d\n__MACOSX/._p";
        (seeds(["SKILL.md\nd/\nd/a.md\n./b\n.env\nl>d\nd/m>../b\nn>l", wrapped]), check)
    });
}

#[test]
fn archive_bytes() {
    fuzz(async || {
        let items = [MANIFEST, Item::Folder("d/"), Item::File("d/a", "A."), Item::Link("l", "d")];
        let check = async |input: &[u8]| unpacks(input.to_vec()).await.is_some();
        (pack::every_format(&items).into(), check)
    });
}
