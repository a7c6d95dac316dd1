//! The share of the references in public skills that open as written.
//!
//! A reference is a word in a skill's Markdown that ends in the extension of a file in these data
//! sets. What it points to is worked out on the file system, without the code under test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::json;
use skillbelt::{Policy, Toolkit};

use crate::support::{call, files_under, required};

/// A skill that the model may load.
struct Visible {
    name: String,
    folder: PathBuf,
    files: Vec<PathBuf>,
}

fn references(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| c.is_whitespace() || "`\"'()[]|*,;=（）：，。、".contains(c));
    let is_file = |word: &&str| {
        let path = word.split('#').next().unwrap();
        [".md", ".json", ".yaml", ".txt"].iter().any(|end| path.ends_with(end))
            && !word.contains("://")
    };
    words.map(|word| word.trim_end_matches(['.', ':'])).filter(is_file).collect()
}

/// The kind of a reference in `file`, and each file that it may mean.
fn meaning(
    written: &str,
    file: &Path,
    own: &Visible,
    all: &[Visible],
) -> Option<(&'static str, Vec<PathBuf>)> {
    let path = written.split('#').next().unwrap().trim_start_matches('@');
    let from =
        |folder: &Path| folder.join(path).canonicalize().ok().filter(|_| !path.starts_with('/'));
    if let Some(target) = from(file.parent().unwrap()).into_iter().chain(from(&own.folder)).next() {
        let kind = match target.strip_prefix(&own.folder) {
            Ok(inside) if inside == Path::new(written.trim_start_matches("./")) => {
                "from the skill's root"
            }
            Ok(_) if written.contains('#') => "with an anchor",
            Ok(_) => "from a nested file",
            Err(_) => "into another skill",
        };
        let targets = [target].into_iter().chain(from(&own.folder)).collect::<Vec<_>>();
        return all
            .iter()
            .any(|skill| targets[0].starts_with(&skill.folder))
            .then_some((kind, targets));
    }
    let parts: Vec<_> = path.split('/').collect();
    for (at, part) in parts.iter().enumerate() {
        let is_placeholder = at == 0
            && part.contains(['$', '{', '<'])
            && ["skill_d", "skill-d", "basedir"]
                .iter()
                .any(|word| part.to_lowercase().contains(word));
        let named = all.iter().filter(|skill| skill.folder.ends_with(part) && !part.is_empty());
        let skills = named.chain(is_placeholder.then_some(own));
        let targets = skills.map(|skill| skill.folder.join(parts[at + 1..].join("/")));
        let targets: Vec<_> = targets.filter(|target| target.is_file()).collect();
        if !targets.is_empty() {
            return Some(("after a skill's name or a placeholder", targets));
        }
    }
    let ending = format!("/{}", path.trim_start_matches("./").to_lowercase());
    let fits = |file: &&PathBuf| {
        let inside = file.strip_prefix(&own.folder).unwrap();
        format!("/{}", inside.display()).to_lowercase().ends_with(&ending)
    };
    let targets: Vec<_> = own.files.iter().filter(fits).cloned().collect();
    (!targets.is_empty()).then_some(("a bare name, or another case", targets))
}

/// For each kind, how many open and how many there are.
async fn measure(root: &Path, counts: &mut BTreeMap<&'static str, (usize, usize)>) {
    let toolkit = Toolkit::from_folder(root).await.unwrap();
    let toolkit =
        Toolkit::new(toolkit.session().clone(), &Policy::new().page_tokens(1 << 20)).await.unwrap();
    let visible = toolkit.skills().filter(|(entry, _)| !entry.hidden).map(|(entry, release)| {
        let folder = root.join(&release.location).canonicalize().unwrap();
        Visible { name: entry.name.to_string(), files: files_under(&folder), folder }
    });
    let all: Vec<_> = visible.collect();
    let text = |file: &Path| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
    // Without what may have been removed as invisible.
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    for skill in &all {
        for file in skill.files.iter().filter(|file| file.extension().is_some_and(|it| it == "md"))
        {
            for written in references(&text(file)) {
                let Some((kind, targets)) = meaning(written, file, skill, &all) else { continue };
                let arguments = json!({"skill": skill.name, "path": written});
                let result = call(&toolkit, "read_resource", arguments).await;
                let is_it = |target: &PathBuf| {
                    result.text.starts_with(&text(target))
                        || letters(&result.text).starts_with(&letters(&text(target)))
                };
                let opens = !result.is_error && targets.iter().any(is_it);
                if !opens {
                    let why = if result.is_error {
                        result.text.lines().next().unwrap()
                    } else {
                        "another file"
                    };
                    println!("{}: {written}: {why}", file.strip_prefix(root).unwrap().display());
                }
                let (opened, total) = counts.entry(kind).or_default();
                (*opened, *total) = (*opened + usize::from(opens), *total + 1);
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs SKILLBELT_TEST_SKILLS and SKILLBELT_TEST_CATALOGS"]
async fn nearly_all_references_into_a_visible_skill_open_as_written() {
    for (variable, folder, below) in [
        ("SKILLBELT_TEST_SKILLS", "skills", ""),
        ("SKILLBELT_TEST_CATALOGS", "catalogs", "shipped"),
    ] {
        let mut counts = BTreeMap::new();
        for collection in Path::new(&required(variable)).join(folder).read_dir().unwrap() {
            measure(&collection.unwrap().path().join(below).canonicalize().unwrap(), &mut counts)
                .await;
        }
        counts
            .iter()
            .for_each(|(kind, (opened, total))| println!("{folder}, {kind}: {opened} of {total}"));
        let (opened, total) = counts.values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        println!("{folder}: {opened} of {total}, {:.2}%", 100.0 * opened as f64 / total as f64);
        assert!(total > 1000 && opened * 100 >= total * 99);
    }
}
