//! A mistake is an error that names its place, and the nearest match.

use skillbelt::{ErrorCode, Policy};

use super::*;

#[tokio::test]
async fn a_mistake_in_an_agent_names_its_line_and_key() {
    let tree = project();
    tree.skill("skills/refund-policy", "");
    for (section, place, advice) in [
        ("skills:\n  names: [a]\n  eagre: [a]", "6: agents.bot.skills.eagre", "mean `eager`?"),
        ("skills:\n  source_name: team", "5: agents.bot.skills.source_name", "mean `sourceName`?"),
        ("skills:\n  Names: [a]", "5: agents.bot.skills.Names", "mean `names`?"),
        ("Skills: [a]", "4: agents.bot.Skills", "mean `skills`?"),
        ("skils: [a]", "4: agents.bot.skils", "mean `skills`?"),
        ("skills: [a]\nskill-eager: true", "5: agents.bot.skill-eager", "mean `skills_eager`?"),
        ("skills:\n  sourceName: taem", "5: agents.bot.skills.sourceName", "mean `team`?"),
        ("skills: [a]\neager: [a]", "5: agents.bot.eager", "goes under `skills`"),
        ("skills: ['a*']\nexclude: [ab]", "5: agents.bot.exclude", "goes under `skills`"),
        ("skills: true\nexclude: a", "5: agents.bot.exclude", "goes under `skills`"),
        ("skills: [a]\npin: [a@1]", "5: agents.bot.pin", "goes under `skills`"),
        ("skills:\n  exclude: [ !a ]", "5: agents.bot.skills.exclude", "can't be negated"),
        ("skills:\n  names:\n  - ! a", "5: agents.bot.skills.names", "can't be negated"),
        ("skills:\n  names: [–a]", "5: agents.bot.skills.names", "can't be negated"),
        (
            "skills:\n  model_families: [{ name: x }]",
            "5: agents.bot.skills.model_families",
            "`names`",
        ),
        ("skills: [a]\neager: all", "5: agents.bot.eager", "goes under `skills`"),
        ("skills: { budget: 900 }\nnames: [a]", "5: agents.bot.names", "goes under `skills`"),
        ("skills:\nnames: [a]", "5: agents.bot.names", "goes under `skills`"),
        ("skills:\n  tool_names:\n    a:\u{a0}b", "5: agents.bot.skills.tool_names", "no-break"),
        ("skills: [teem/x]", "4: agents.bot.skills", "mean `team`?"),
        ("skills: [refund-polcy]", "4: agents.bot.skills", "mean `refund-policy`?"),
        ("skills:\n  names: [refund]", "5: agents.bot.skills.names", "mean `refund-policy`?"),
        ("skills:\n  names: [a]\n  eager: [b]", "6: agents.bot.skills.eager", "not in `names`"),
        ("skills:\n  names: [a@one]", "5: agents.bot.skills.names", "not a version range"),
        ("skills:\n  names: [1.10]", "5: agents.bot.skills.names", "in quotes"),
        (
            "skills:\n  budget: 9\n  margin: 18446744073709551615",
            "5: agents.bot.skills.budget",
            "alone need",
        ),
        ("skills:\n  budget: 4k", "5: agents.bot.skills.budget", "whole number"),
        ("skills:\n  enabled: maybe", "5: agents.bot.skills.enabled", "`true` or `false`"),
        ("skills:\n  on_overflow: fail", "5: agents.bot.skills.on_overflow", "`lazy` or `error`"),
        ("skills:\n  budget: ${SKILLBELT_TEST_UNSET}", "5: agents.bot.skills.budget", "is not set"),
        ("x: &x { budgt: 1 }\nskills: { <<: *x }", "5: agents.bot.skills.budgt", "mean `budget`?"),
    ] {
        let error = bot(&tree, section).await.unwrap_err().to_string();
        assert!(error.contains(&format!("skillbelt.yaml:{place}: ")), "{error}");
        assert!(error.contains(advice), "{error}");
    }
}

#[tokio::test]
async fn a_mistake_elsewhere_in_the_file_names_its_cause() {
    let tree = Tree::new();
    for (yaml, expected) in [
        (&b"Agents: {}"[..], ":1: Agents: did you mean `agents`?"),
        (b"skill_limits: {}", "did you mean `skills_limits`?"),
        (
            b"skills_limits:\n  file: 1",
            ":2: skills_limits.file: unknown key; did you mean `files`?",
        ),
        (b"skills_cache:\n  memory: lots", ":2: skills_cache.memory: expected a size"),
        (b"sources:\n  a: { pth: x }", ":2: sources.a.pth: unknown key; did you mean `path`?"),
        (b"sources:\n  a: { path: x, stale: 5 }", "a duration with its unit"),
        (b"a:\xc2\xa0b\nc: d", "no-break space"),
        (b"```yaml\na: b\n```", "code fence"),
        (b"agents: [a]", ":1: agents: expected `key: value`"),
        (b"agents:\n\tbot: {}", "can't be indented with tabs"),
        (b"agents: {}\nagents: {}", "`agents` is given twice"),
        (b"agents: { <<: base }", "`<<` takes a mapping"),
        (b"# caf\xe9", "not UTF-8"),
        (b"a\0:\0 \0b\0", "not UTF-8"),
    ] {
        let error =
            Skills::from_config(tree.file("c.yaml", yaml).path("c.yaml")).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::ConfigurationInvalid);
        assert!(
            error.to_string().contains("c.yaml") && error.to_string().contains(expected),
            "{error}"
        );
    }
}

#[tokio::test]
async fn the_same_mistakes_in_code_name_the_setting() {
    let tree = Tree::new();
    tree.skill("refunds", "").skill("tone", "");
    for (policy, expected) in [
        (
            Policy::new().names(["refund"]),
            "names: there is no skill `refund`; did you mean `refunds`?",
        ),
        (
            Policy::new().names(["tone"]).eager(["tome"]),
            "eager: `tome` is not in `names`; did you mean `tone`?",
        ),
    ] {
        assert_eq!(tree.toolkit(policy).await.unwrap_err().to_string(), expected);
    }
}

#[test]
fn an_unknown_agent_or_file_is_named() {
    let tree = project();
    assert!(tree.failure(&["list", "--config", "gone.yaml"]).contains("gone.yaml"));
    assert!(tree.failure(&["list", "--agent", "bot"]).contains("no config file"));
    tree.file("skillbelt.yaml", "agents: { support: { skills: [a] } }");
    assert!(tree.failure(&["list", "--agent", "suport"]).contains("did you mean `support`?"));
}
