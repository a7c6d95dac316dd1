//! Past a limit comes a refusal, and below it a result, within a cap on memory and processor time.
//! The cap on time is there to stop work that grows faster than its input, not to measure.

use std::process::Command;

use serde_json::{Value, json};
use skillbelt::Digest;
use tar::EntryType;

use super::pack::Item::{File, Link};
use super::pack::*;
use super::{SCHEMA, Site, entry};
use crate::support::{Tree, manifest};

const MIB: usize = 1 << 20;

/// Runs the command in 256 MiB and 30 seconds, and gives all that it printed.
fn capped(tree: &Tree, arguments: &[&str]) -> String {
    let plain = tree.command(arguments);
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -d 262144 && ulimit -t 30 && exec \"$@\"", "sh"]);
    command.arg(plain.get_program()).args(plain.get_args()).current_dir(tree.root());
    command.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}: {printed:.500}", output.status);
    printed
}

#[track_caller]
fn assert_limit(printed: &str, cause: &str) {
    assert!(
        printed.contains("[limit_exceeded]") && printed.contains(cause),
        "{cause}: {printed:.500}"
    );
}

/// Lines of YAML that stand for a billion values.
fn laughs() -> String {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    "a0: &a0 ha\n".to_owned() + &(1..=9).map(level).collect::<String>()
}

fn with_frontmatter(lines: &str) -> String {
    format!("---\nname: pdf\ndescription: Forms.\n{lines}\n---\nBody.")
}

#[test]
fn a_skill_md_past_a_limit_is_skipped_and_its_neighbour_loads() {
    for (text, cause) in [
        ("x".repeat(4 * MIB + 1), "4.0 MiB"),
        (with_frontmatter(&format!("a: {}", "x".repeat(64 << 10))), "64.0 KiB"),
        (with_frontmatter(&laughs()), "aliases"),
        (
            with_frontmatter(&format!(
                "a: &a {}\nb: [{}]",
                "x".repeat(30_000),
                "*a,".repeat(10_000)
            )),
            "aliases",
        ),
        (with_frontmatter("a: &a [*a]"), "the frontmatter"),
        (with_frontmatter(&format!("a: {}", "[".repeat(200))), "128 levels"),
        (with_frontmatter(&format!("a:\n{}x", "- ".repeat(30_000))), "128 levels"),
        (with_frontmatter(&format!("a: {}", "[']',".repeat(13_000))), "1,000 brackets"),
    ] {
        let tree = Tree::new();
        tree.file("skills/pdf/SKILL.md", text).skill("skills/tone", "");
        let printed = capped(&tree, &["list"]);
        assert_limit(&printed, cause);
        assert!(printed.contains("About tone."));
    }
}

#[test]
fn a_skill_md_of_any_shape_below_the_limits_loads() {
    let keys: String = (0..9000).map(|n| format!("k{n}:\n")).collect();
    let bomb = |n| {
        format!(
            "k{n}: [&a [x,x,x,x,x,x,x,x], &b [*a,*a,*a,*a,*a], &c [*b,*b,*b,*b], *c,*c,*c,*c,*c,*c,*c,*c,*c]\n"
        )
    };
    for text in [
        with_frontmatter(&keys),
        with_frontmatter(&format!("bad: a: b\n{keys}")),
        with_frontmatter(&format!("bad: a: b\n{}", (0..200).map(bomb).collect::<String>())),
        manifest("pdf", "Forms.", &"x".repeat(4 * MIB - 100)),
        "> ".repeat(100_000) + "x",
        "[a](".repeat(100_000),
        "<!--".repeat(100_000),
    ] {
        let tree = Tree::new();
        let printed = capped(tree.file("skills/pdf/SKILL.md", text), &["validate"]);
        assert!(printed.contains("1 skill: 0 errors"), "{printed:.500}");
    }
}

#[test]
fn a_config_past_a_limit_is_refused() {
    for (text, cause) in [
        ("#".repeat(4 * MIB + 1), "4.0 MiB"),
        (laughs(), "aliases"),
        ("[".repeat(4 * MIB), "128 levels"),
        ("- ".repeat(100_000), "128 levels"),
    ] {
        assert_limit(&capped(Tree::new().file("skillbelt.yaml", text), &["list"]), cause);
    }
}

#[test]
fn a_config_with_thousands_of_agents_loads() {
    let agent =
        |n| format!("  a{n}: {{ skills: [tone] }}\n  b{n}: {{ skills: {{ eager: [tone] }} }}\n");
    let tree = Tree::new();
    tree.file("skillbelt.yaml", "agents:\n".to_owned() + &(0..2000).map(agent).collect::<String>());
    assert!(
        capped(tree.skill("skills/tone", ""), &["list", "--agent", "b1999"])
            .contains("About tone.")
    );
}

#[test]
fn an_archive_that_expands_past_a_limit_is_refused() {
    // The members of a gzip file are read as one stream, so a gibibyte takes no time to make.
    let start = |header: Vec<u8>| gzip(&[tar(&[MANIFEST]), header].concat());
    let endless = |header, unit: &[u8]| {
        [start(header), gzip(&unit.repeat(MIB / unit.len())).repeat(1024)].concat()
    };
    let huge = |kind| header(kind, "a", "", 1 << 30);
    let names: Vec<_> = (0..10_000).map(|n| format!("d/{n}")).collect();
    let many: Vec<_> = names.iter().map(|name| File(name, "")).chain([MANIFEST]).collect();
    let big = "x".repeat(MIB);
    let links = names[..200].iter().map(|name| Link(name, "../big"));
    let copies: Vec<_> = links.chain([MANIFEST, File("big", &big)]).collect();
    let claimed =
        patch_directory(zip(&[MANIFEST, File("a", &big)]), 24, &(1_u32 << 30).to_le_bytes());

    for (archive, cause) in [
        (endless(huge(EntryType::Regular), b"\0"), "128.0 MiB"),
        (endless(huge(EntryType::GNULongName), b"a/"), "a header"),
        (endless(huge(EntryType::XHeader), b"x"), "a header"),
        (endless(Vec::new(), &header(EntryType::Directory, "a", "", 0)), "128.0 MiB"),
        (gzip(&tar(&many)), "10000 files"),
        (gzip(&tar(&copies)), "128.0 MiB"),
        (claimed, "128.0 MiB"),
        (vec![b'x'; 64 * MIB + 1], "64.0 MiB"),
    ] {
        let site = Site::start();
        assert_limit(
            &capped(&Tree::new(), &["show", "pdf", "--source", &site.offer(archive).url]),
            cause,
        );
    }
}

#[test]
fn a_folder_past_a_limit_is_refused_unread() {
    let tree = Tree::new();
    let file = std::fs::File::create(tree.skill("skills/pdf", "").path("skills/pdf/big")).unwrap();
    file.set_len(1 << 30).unwrap();
    assert_limit(&capped(&tree, &["show", "pdf"]), "128.0 MiB");
}

#[test]
fn an_index_past_a_limit_is_refused_and_one_full_of_faults_stays_small() {
    let site = Site::start();
    let list = |index: String| capped(&Tree::new(), &["list", "--source", &site.index(index).url]);
    let zeros = |count| format!("[{}0]", "0,".repeat(count));
    assert_limit(&list(" ".repeat(128 * MIB + 1)), "128.0 MiB");
    assert_limit(&list(format!("{{\"skills\": {}}}", zeros(10_000_000))), "1,000,000 entries");
    assert!(list(format!("{{\"skills\": [{}]}}", zeros(MIB))).contains("over 1 MiB"));
    assert!(
        list(format!("{{\"skills\": [], \"$schema\": {}}}", zeros(5_000_000)))
            .contains("No skills")
    );
    assert!(list(format!("{{\"skills\": {}", "[".repeat(MIB))).contains("[catalog_invalid]"));

    let faulty = |n: usize| {
        let mut entry = entry(&format!("s{n}"), Digest::of("x"));
        entry["x-remote-skills"] = json!({"releases": "ZEROS"});
        entry
    };
    let index = json!({"skills": (0..4).map(faulty).collect::<Value>()}).to_string();
    assert!(list(index.replace("\"ZEROS\"", &zeros(400_000))).contains("it has no version"));
}

#[test]
fn the_defaults_clear_the_largest_public_skill_and_50_000_entries() {
    // The most files, bytes and instructions seen in 7,473 public skills, all in one.
    let (tree, site) = (Tree::new(), Site::start());
    let (text, content) = (manifest("pdf", "Forms.", &"x".repeat(293_000)), "x".repeat(13_400));
    let names: Vec<_> = (0..1104).map(|n| format!("references/{n}.md")).collect();
    let files = names.iter().map(|name| File(name, &content));
    let archive = tar(&files.chain([File("SKILL.md", &text)]).collect::<Vec<_>>());
    let template =
        entry("NAME", Digest::of(&archive)).to_string().replace("Forms.", &"word ".repeat(40));
    let entries: Vec<_> = (0..50_000).map(|n| template.replace("NAME", &format!("s{n}"))).collect();
    site.offer(archive)
        .index(format!("{{\"$schema\": \"{SCHEMA}\", \"skills\": [{}]}}", entries.join(",")));
    assert!(
        capped(&tree, &["show", "s49999", "--source", &site.url]).contains("references/1103.md")
    );
}
