use proptest::prelude::*;
use skillbelt::server::{AgentSkills, Chosen, ConfigFile};
use skillbelt::{ErrorCode, Result};

use super::config;
use crate::support::Tree;

const LONG: &str = "\
# Ours and the host's.
sources:
    team: { url: \"${TEAM_URL}\", stale: 1h }  # never resolved

agents:
    support:
        model: !host gpt-4o-mini
        prompt: |
            Be kind.   # not a comment

            - a
        skills:
            names:
                # The busiest first.
                - a      # small
                - b
                - c@^2   # large
            eager: [a] # on every turn
            budget: ${BUDGET:-4000}

        temperature: 0.10
";

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

async fn open(tree: &Tree) -> ConfigFile {
    ConfigFile::read(tree.path("skillbelt.yaml")).await.unwrap()
}

async fn change(tree: &Tree, edit: impl FnOnce(&mut AgentSkills)) -> Result<()> {
    let mut file = open(tree).await;
    let mut settings = file.agent("support")?;
    edit(&mut settings);
    file.set_agent("support", &settings)?;
    assert_eq!(file.agent("support")?, settings, "{}", file.text());
    file.save().await
}

async fn changed(text: &str, edit: impl FnOnce(&mut AgentSkills)) -> Result<String> {
    let tree = Tree::new();
    change(tree.file("skillbelt.yaml", text), edit).await.map(|()| config(&tree))
}

#[tokio::test]
async fn only_the_lines_that_change_are_touched() {
    let text = changed(LONG, |s| {
        s.names = Some(names(&["a", "c@^2", "team/d"]));
        s.eager = Chosen::Named(names(&["a", "c"]));
    });
    let expected = LONG
        .replace("                - b\n", "")
        .replace("# large\n", "# large\n                - team/d\n")
        .replace("[a]", "[a, c]");
    assert_eq!(text.await.unwrap(), expected);
}

#[tokio::test]
async fn an_item_that_moves_takes_its_comment_along() {
    let text = changed(LONG, |s| s.names = Some(names(&["c@^2", "b", "a"]))).await.unwrap();
    let items: Vec<_> = text.lines().map(str::trim).skip_while(|line| *line != "names:").collect();
    assert_eq!(
        items[1..5],
        ["# The busiest first.", "- c@^2   # large", "- b", "- a      # small"]
    );
}

#[tokio::test]
async fn the_short_form_stays_until_it_needs_more_keys() {
    let short = "agents:\n  support:\n    skills:\n    - a # small\n    model: m\n";
    let text = changed(short, |s| s.names = Some(names(&["a", "b"]))).await.unwrap();
    assert_eq!(text, short.replace("# small\n", "# small\n    - b\n"));

    let text = changed(short, |s| s.eager = Chosen::Named(names(&["a"]))).await.unwrap();
    let long = "    skills:\n      names:\n        - a # small\n      eager: [a]\n    model: m\n";
    assert_eq!(text, format!("agents:\n  support:\n{long}"));
}

#[tokio::test]
async fn encoding_line_ends_links_and_permissions_survive() {
    let windows = format!("\u{feff}{}", LONG.replace('\n', "\r\n"));
    let budget = |s: &mut AgentSkills| s.budget = Some("900".into());
    let expected = windows.replace("${BUDGET:-4000}", "900");
    assert_eq!(changed(&windows, budget).await.unwrap(), expected);

    let tree = Tree::new();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    change(tree.file("skillbelt.yaml", utf16(&windows)), budget).await.unwrap();
    assert_eq!(std::fs::read(tree.path("skillbelt.yaml")).unwrap(), utf16(&expected));

    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let tree = Tree::new();
        let real = tree.file("real.yaml", LONG).path("real.yaml");
        std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
        symlink(&real, tree.path("skillbelt.yaml")).unwrap();
        change(&tree, budget).await.unwrap();
        assert!(tree.path("skillbelt.yaml").is_symlink() && config(&tree).contains("budget: 900"));
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[tokio::test]
async fn a_change_that_would_reach_another_agent_is_refused() {
    let lazy = |s: &mut AgentSkills| s.budget = Some("10".into());
    let anchored =
        "agents:\n  support:\n    skills: &all { names: [a] }\n  other: { skills: *all }\n";
    let error = changed(anchored, lazy).await.unwrap_err();
    assert!(error.to_string().contains("anchor"), "{error}");
    let alias = "agents:\n  other: &base { key: !secret k, skills: [a] }\n  support: *base\n";
    assert!(changed(alias, lazy).await.is_err());

    // One that inherits its skills gets its own.
    let merged = "base: &base\n  skills: [a]\nagents:\n  support:\n    <<: *base\n";
    let own = "    skills:\n      names: [a]\n      budget: 10\n";
    assert_eq!(changed(merged, lazy).await.unwrap(), format!("{merged}{own}"));
}

#[tokio::test]
async fn a_file_that_changed_meanwhile_is_left_alone() {
    let tree = Tree::new();
    let mut file = open(tree.file("skillbelt.yaml", LONG)).await;
    file.add_source("more", "./more").unwrap();
    tree.file("skillbelt.yaml", "# theirs\n");
    assert_eq!(file.save().await.unwrap_err().code(), ErrorCode::Conflict);
    assert_eq!(config(&tree), "# theirs\n");
}

#[tokio::test]
async fn sources_come_and_go_in_any_file() {
    for start in [None, Some("# notes"), Some("sources:\n  # none yet\nkey: 1\n"), Some(LONG)] {
        let tree = Tree::new();
        start.map(|text| tree.file("skillbelt.yaml", text));
        let mut file = open(&tree).await;
        file.add_source("true", "./a #b: c\nagents: {}").unwrap();
        file.save().await.unwrap();
        assert!(open(&tree).await.sources().any(|name| name == "true"));
        file.remove_source("true").unwrap();
        file.save().await.unwrap();
        let text = config(&tree);
        assert!(!text.contains("true"), "{text}");
        assert!(start.unwrap_or("").lines().all(|line| text.contains(line)), "{text}");
    }
}

const FORMS: &[&str] = &[
    LONG,
    "",
    "---\n# keep\nagents:\n",
    "agents:\n  support: # keep\n  other: {}",
    "agents:\n  support:\n    skills: true # keep\n",
    "agents:\n  support:\n    skills:\n      # keep\n      - a\n      - b\n",
    "agents:\n  support:\n    skills:\n      names:\n        - a\n        # keep\n        - b\n",
    "agents:\n  support:\n    skills: a, b # keep\n    skills_eager: true\n",
    "agents:\n  support:\n    skills: [a, b] # keep\n  other:\n    skills: [c]\n",
    "agents:\n  support:\n    skills: { budget: 5 } # keep\n",
    "agents:\n  support:\n    skills: # keep\n      eager:\n      - a\n      - b\n      names:\n",
    "agents:\n  support:\n    skills: # keep\n      names: [\n        a,\n        b,\n      ]\n",
    "agents:\n  support:\n    skills:\n      names: [\n        a,\n        b,\n      ] # keep\n",
    "agents:\n  support:\n    skills:\n      names: [a,\n        b]  # keep\n      budget: 5\n",
    "agents:\n  support:\n    skills: [ # keep\n      a,\n      b\n    ]\n    model: m\n",
    "agents:\n  support:\n    skills: [\n      a,\n      b\n    ] # keep\n    model: m\n",
    "{}",
    "{\"agents\":{\"support\":{\"skills\":[\"a\"]},\"other\":null}}",
    "agents: { support: { skills: [a], model: m } } # keep\n",
    "{\n  \"agents\": {\n    \"support\": { \"skills\": { \"names\": [\"a\", \"b\"] } }\n  }\n}\n",
];

fn list() -> impl Strategy<Value = Vec<String>> {
    let pool = names(&["a", "b", "c@^2", "team/d", "e@>=1, <2", "null", "10", "f@*"]);
    prop::sample::subsequence(pool, 0..5).prop_shuffle()
}

proptest! {
    #![proptest_config(crate::support::seeded(256))]

    #[test]
    fn any_form_takes_any_settings(
        form in prop::sample::select(FORMS),
        edits in prop::collection::vec((0..6, prop::option::weighted(0.8, list())), 1..4),
    ) {
        let tree = Tree::new();
        tree.file("skillbelt.yaml", form);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let mut has_comment = form.contains("# keep");
        for (field, list) in edits {
            let before = config(&tree);
            // A key that is removed takes the comment on its own line along.
            let is_on_names = |line: &str| line.trim().starts_with("names:") && line.contains("# keep");
            has_comment &= !(field < 2 && list.is_none() && before.lines().any(is_on_names));
            let saved = runtime.block_on(change(&tree, |s| match field {
                0 | 1 => s.names = list,
                2 => s.eager = list.map_or(Chosen::All, Chosen::Named),
                3 => s.budget = list.map(|list| list.len().to_string()),
                4 => s.sources = list.unwrap_or_default().iter().map(|n| n.replace(',', "")).collect(),
                _ => s.enabled = !s.enabled,
            }));
            prop_assert!(saved.is_ok(), "{saved:?} on\n{before}");
        }
        let text = config(&tree);
        prop_assert_eq!(text.contains("# keep"), has_comment, "{}", text);
        let is_json = |text| serde_json::from_str::<serde_json::Value>(text).is_ok();
        prop_assert_eq!(is_json(&text), is_json(form), "{}", text);
    }
}

#[tokio::test]
async fn comment_lines_outlive_the_last_source() {
    let tree = Tree::new();
    let mut file =
        open(tree.file("skillbelt.yaml", "# ask first\nsources:\n  # ask first\n  a: ./a\n")).await;
    file.remove_source("a").unwrap();
    file.add_source("b", "./b").unwrap();
    assert_eq!(file.text().matches("# ask first").count(), 2, "{}", file.text());
}

#[tokio::test]
async fn a_json_config_stays_json_and_keeps_its_layout() {
    let json = r#"{
	"rate": 0.10,
	"agents": {
		"support": {
			"skills": {
				"budget": 900,
				"names": ["a"]
			}
		}
	}
}
"#;
    let text = changed(json, |s| (s.budget, s.eager) = (None, Chosen::Named(names(&["a", "b"]))));
    let expected = json
        .replace("\t\t\t\t\"budget\": 900,\n", "")
        .replace("[\"a\"]", "[\"a\"],\n\t\t\t\t\"eager\": [\"a\", \"b\"]");
    assert_eq!(text.await.unwrap(), expected);
}

#[tokio::test]
async fn pins_keep_their_form_and_other_policy_keys_are_untouched() {
    let text = "\
agents:
  support:
    skills:
      listing: names
      note_budget: ${NOTES:-300}
      pin:
        a: ^2 # until the audit
";
    let saved = changed(text, |s| s.pin.push("b@^1".into())).await.unwrap();
    assert_eq!(saved, format!("{text}        b: ^1\n"));
}
