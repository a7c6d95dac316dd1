//! Public collections of skills, in their own layouts and bytes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;
use skillbelt::source::Folder;
use skillbelt::testing::{Model, ScriptedModel, Turn};
use skillbelt::{Api, Client, Middleware, Policy, Session, Severity, Toolkit};

use crate::middleware::{LOAD, READ, results};
use crate::support::required;

async fn session() -> Session {
    let folder = Folder::new(required("SKILLBELT_TEST_SKILLS"));
    Client::builder().source("real", folder).build().unwrap().session("real").await.unwrap()
}

/// Found without the code under test.
fn manifests(folder: &Path) -> Vec<PathBuf> {
    let inside = |path: PathBuf| match path.file_name().unwrap() {
        _ if path.is_dir() => manifests(&path),
        name if name.eq_ignore_ascii_case("skill.md") => vec![path],
        _ => Vec::new(),
    };
    folder.read_dir().unwrap().flat_map(|entry| inside(entry.unwrap().path())).collect()
}

#[tokio::test]
#[ignore = "needs SKILLBELT_TEST_SKILLS"]
async fn every_skill_md_loads_whole_or_is_named_with_a_reason() {
    let (session, root) = (session().await, PathBuf::from(required("SKILLBELT_TEST_SKILLS")));
    let mut loaded = BTreeSet::new();
    for entry in session.catalog().entries().chain(session.catalog().shadowed()) {
        let skill = session.activate(entry.id()).await.unwrap();
        let folder = root.join(&entry.release.location);
        let file = manifests(&folder).into_iter().find(|file| file.parent() == Some(&folder));
        let text = std::fs::read_to_string(file.as_ref().unwrap()).unwrap().replace("\r\n", "\n");
        let text = text.trim_start_matches('\u{feff}');
        let body =
            text.strip_prefix("---").map_or(text, |rest| rest.split_once("\n---").unwrap().1);
        // A few have a stray control character, or the remains of an emoji, which no reader sees.
        let seen = |text: &str| {
            let may_go = |c: char| {
                (c.is_control() && !c.is_whitespace()) || "\u{fe0f}\u{200d}\u{feff}".contains(c)
            };
            text.replace(may_go, "").trim().to_owned()
        };
        assert_eq!(seen(skill.instructions()), seen(body), "{file:?}");
        assert!(!skill.description().is_empty(), "{file:?}");
        loaded.extend(file);
    }

    let all = manifests(&root);
    for file in all.iter().filter(|file| !loaded.contains(*file)) {
        let mut errors = session.warnings().filter(|warning| warning.severity == Severity::Error);
        let reason = errors.find(|error| error.file.as_deref() == file.to_str());
        println!("{}", reason.unwrap_or_else(|| panic!("{file:?} vanished")));
    }
    println!("{} of {} load", loaded.len(), all.len());
    assert!(all.len() > 1000 && loaded.len() * 1000 >= all.len() * 995);
}

#[tokio::test]
#[ignore = "needs SKILLBELT_TEST_SKILLS"]
async fn the_loop_loads_each_skill_and_reads_a_file_of_it() {
    let session = session().await;
    let visible = session.catalog().entries().filter(|entry| !entry.hidden);
    for (entry, &api) in visible.zip(Api::ALL.iter().cycle()) {
        let skill = session.activate(entry.id()).await.unwrap();
        let path = skill.resources().next().map_or("SKILL.md", |resource| resource.path);
        let load = Turn::call(LOAD, json!({"name": entry.id()}));
        let read = Turn::call(READ, json!({"skill": entry.id(), "path": path}));
        let model = ScriptedModel::new(api, [load, read, Turn::text("Done.")]);

        let toolkit = Toolkit::new(session.clone(), &Policy::new().budget(4000)).await.unwrap();
        let request = Model::from(ScriptedModel::new(api, [])).request(&entry.description);
        let agent = Middleware::new(toolkit, api);
        let reply = agent.run(request, |body| model.send(body)).await.unwrap();
        let [body, page] = results(&reply)[..] else { panic!("{}", entry.id()) };
        let unescaped = |text: &str| text.replace("&lt;", "<");
        assert!(unescaped(body).contains(&unescaped(skill.instructions())), "{}", entry.id());
        let start: String = skill.read(path).unwrap().chars().take(1000).collect();
        assert!(page.starts_with(&start), "{}", entry.id());
        assert!(agent.toolkit().plan().await.unwrap().tokens <= 4000);
    }
}
