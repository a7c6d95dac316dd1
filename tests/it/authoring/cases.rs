//! `eval` with no model.

use serde_json::json;

use super::*;

const REFUND: &str = "I want a refund for my order";
const PARCEL: &str = "Track my parcel";

#[test]
fn each_form_in_use_gives_the_same_cases_however_it_is_saved() {
    let plain = format!("should_trigger:\n  - {REFUND}\nshould_not_trigger:\n  - {PARCEL}\n");
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        json!([{"query": REFUND, "should_trigger": true}, {"query": PARCEL, "should_trigger": false}]),
        json!({"evals": [{"prompt": REFUND}, {"prompt": PARCEL, "expected_skill": null}]}),
        json!({"cases": [{"question": REFUND, "expected_skill": "Refunds"}], "should_not_trigger": [PARCEL]}),
        json!({"scenarios": [{"prompt": REFUND}, {"prompt": PARCEL, "expect_activation": false}]}),
    ];
    let forms = forms.iter().map(|form| ("evals/evals.json", form.to_string().into_bytes()));
    let saved = [format!("\u{feff}{}", plain.replace('\n', "\r\n")).into(), plain.into(), utf16];
    for (path, bytes) in forms.chain(saved.map(|bytes| ("eval.yaml", bytes))) {
        let report = shop().file(&format!("skills/refunds/{path}"), bytes).json(&["eval"]);
        assert_eq!(each(&report["trials"], "turns"), json!([[REFUND], [PARCEL]]));
        assert_eq!(each(&report["trials"], "should_trigger"), json!([true, false]));
        assert_eq!([&report["cases"], &report["passed"]], [2, 2]);
    }
}

#[test]
fn the_report_says_what_won_instead_and_min_is_a_gate() {
    let tree = shop();
    let cases =
        json!({"should_trigger": [REFUND, PARCEL], "should_not_trigger": ["Refund <it>\u{7}"]});
    tree.file("skills/refunds/eval.yaml", cases.to_string());
    let (found, has_passed) = report(&tree, &["eval", "--min", "34", "--junit", "out/eval.xml"]);
    assert!(!has_passed && report(&tree, &["eval", "--min", "33%"]).1);
    assert_eq!([&found["cases"], &found["passed"]], [3, 1]);
    let score = json!({"name": "refunds", "should_trigger": 2, "triggered": 1, "should_not_trigger": 1, "false_triggers": 1});
    assert_eq!(found["skills"], json!([score]));
    assert_eq!(
        found["confused"],
        json!([{"expected": "refunds", "triggered": "shipping", "count": 1}])
    );
    assert_eq!(found["untested"], json!(["recipes", "shipping"]));

    let text = printed(&tree, &["eval"]);
    assert!(text.contains("shipping triggered instead of refunds\n  > Track my parcel"), "{text}");
    assert!(text.contains("1 of 3 (33.3%) passed") && text.contains("not a model"), "{text}");
    let junit = std::fs::read_to_string(tree.path("out/eval.xml")).unwrap();
    assert!(junit.contains(r#"tests="3" failures="2" errors="0""#), "{junit}");
    assert!(junit.contains("Refund &lt;it&gt;\u{fffd}</failure>"), "{junit}");
    assert!(!report(&shop(), &["eval", "--min", "0"]).1, "a gate on no cases");
}

#[test]
fn a_case_is_never_its_own_answer() {
    let tree = shop();
    tree.file("skills/refunds/eval.yaml", "- The zeppelin marmalade exploded");
    let found = tree.json(&["search", "zeppelin marmalade"]);
    assert_eq!(found["hits"][0]["name"], "refunds");
    assert_eq!(tree.json(&["eval"])["passed"], 0);
}

#[test]
fn a_file_that_cant_be_read_is_named_and_fails_the_run() {
    for (text, cause) in [
        ("[{\"prompt\": ", "eval.yaml:"),
        ("should_trigger:\n  - Order: refund it", "needs quotes"),
        ("should_trigger: refund it", "should be a list"),
        ("should_trigger: [refund]\nshould_not_triger: [x]", "`should_not_triger`"),
        ("- {prompt: refund, should_trigger: maybe}", "`true` or `false`"),
        ("- ' '", "empty"),
        ("", "no list of cases"),
    ] {
        let tree = shop();
        tree.file("skills/refunds/eval.yaml", text).file("skills/shipping/eval.yaml", "- parcel");
        let (found, has_passed) = report(&tree, &["eval"]);
        assert!(!has_passed && found["cases"] == 1 && found["passed"] == 1, "{found}");
        let error = tree.failure(&["eval"]);
        assert!(error.contains("refunds") && error.contains(cause), "{error}");
    }
    let found = shop().file("skills/refunds/evals/config.yaml", "gpus: 2").json(&["eval"]);
    assert_eq!(each(&found["diagnostics"], "code"), json!(["no_cases"]));
}

#[test]
fn files_kept_elsewhere_find_their_skill_and_are_read_once() {
    let tree = shop();
    tree.file("skills/recipes/eval.yaml", "- dinner")
        .file("tests/team/refunds/eval.yaml", "- refund")
        .file("tests/team/refunds/fixture.json", "[1]")
        .file("tests/_template/eval.yaml", "- REPLACE")
        .file("tests/shipping.yaml", "- parcel")
        .file("tests/x.json", r#"{"skill_name": "recipes", "evals": ["dinner"]}"#)
        .file(
            "tests/y.yaml",
            "- {prompt: parcel, expected_skill: shiping}\n- {prompt: Hi, expected_skill: }",
        );
    let found = tree.json(&["eval", "tests", "./tests/shipping.yaml"]);
    let skills = json!(["shipping", "refunds", "recipes", "shiping", null]);
    assert_eq!((each(&found["trials"], "skill"), &found["passed"]), (skills, &json!(4)));
    assert!(found["trials"][3]["reason"].as_str().unwrap().contains("`shipping`"));

    tree.file("lost.yaml", "- refund");
    assert!(tree.failure(&["eval", "lost.yaml"]).contains("which skill"));
    assert!(tree.failure(&["eval", "nowhere"]).contains("nowhere"));
}

#[test]
fn the_agents_policy_decides_the_delivery_and_its_cost() {
    let tree = shop();
    let agents = "agents: {a: {skills: [shipping]}, b: {skills: {search_only: [refunds]}}}";
    tree.file("skillbelt.yaml", agents).file("skills/refunds/eval.yaml", format!("- {REFUND}"));
    for (options, delivery, rounds) in [
        (&[][..], "lazy", 2),
        (&["--eager", "refunds"], "eager", 1),
        (&["--eager", "auto"], "eager", 1),
        (&["--agent", "b"], "search-only", 3),
    ] {
        let found = tree.json(&[&["eval", "--min", "100"], options].concat());
        let cost = &found["deliveries"][0];
        assert!(cost["delivery"] == delivery && cost["rounds"] == rounds, "{options:?}: {cost}");
    }
    let found = tree.json(&["eval", "skills", "--agent", "a"]);
    assert!(found["cases"] == 0 && found["diagnostics"][0]["code"] == "cases_skipped");
}

#[test]
fn the_verdict_is_on_the_last_turn() {
    let cases = json!({
        "should_trigger": [{"turns": [PARCEL, REFUND]}, {"turns": [REFUND, "Thanks"]}],
        "should_not_trigger": [{"turns": [REFUND, PARCEL]}, {"turns": [PARCEL, REFUND]}],
    });
    let found = shop().file("skills/refunds/eval.yaml", cases.to_string()).json(&["eval"]);
    assert_eq!(each(&found["trials"], "outcome"), json!(["passed", "passed", "passed", "failed"]));
}

#[test]
fn a_new_skill_is_valid_and_passes_its_cases() {
    let tree = Tree::new();
    tree.file("skillbelt.yaml", "sources: {default: ./mine}");
    tree.json(&["new", "pdf-forms"]);
    tree.json(&["new", "404", "--description", "Pages: \"gone\" #links\nand such"]);
    assert!(tree.path("mine/pdf-forms/eval.yaml").exists());
    assert_eq!(tree.json(&["validate", "--strict"])["skills"], 2);
    assert_eq!(tree.json(&["eval", "--min", "100"])["cases"], 4);
    assert!(tree.failure(&["new", "pdf-forms"]).contains("taken"));
    assert!(tree.failure(&["new", "../PDF Tools"]).contains("`pdf-tools`"));
}

#[test]
fn a_verdict_is_read_however_it_is_spelt_and_a_near_miss_is_an_error() {
    for verdict in ["should_not_trigger: true", "should-trigger: false", "shouldTrigger: false"] {
        let cases = format!("cases: [{{ prompt: {PARCEL}, {verdict} }}]");
        let report = shop().file("skills/refunds/evals.yaml", cases).json(&["eval"]);
        assert_eq!(each(&report["trials"], "should_trigger"), json!([false]), "{verdict}");
    }
    for (cases, key) in [
        ("should_trigger: [a]\nshoud_not_trigger: [b]", "shoud_not_trigger"),
        ("should_trigger: [a]\nnot_trigger: b", "not_trigger"),
        ("prompt: a\nshould_not_trigger: [b]", "should_not_trigger"),
        ("- { prompt: a, expected_skills: [shipping] }", "expected_skills"),
        ("tests: [{ prompt: a }]", "tests"),
    ] {
        let tree = shop();
        tree.file("skills/refunds/evals/own.yaml", cases);
        assert!(tree.failure(&["eval"]).contains(&format!("`{key}`")), "{cases}");
        assert_eq!(
            each(&tree.json(&["validate"])["diagnostics"], "code"),
            json!(["cases_invalid"])
        );
    }
}

#[test]
fn a_skill_that_does_not_load_fails_the_run() {
    let tree = shop();
    tree.file("skills/refunds/eval.yaml", format!("- {REFUND}"));
    tree.file("skills/shipping/SKILL.md", "---\nname: shipping\n");
    assert!(tree.failure(&["eval", "--min", "100"]).contains("some cases can't be run"));
}

#[test]
fn a_model_is_not_told_of_case_files() {
    let tree = shop();
    let before = tree.json(&["plan", "--eager", "all"]);
    tree.file("skills/refunds/eval.yaml", format!("- {REFUND}"));
    let after = tree.json(&["plan", "--eager", "all"]);
    assert_eq!((&after["prompt"], &after["tools"]), (&before["prompt"], &json!([])));
}

#[test]
fn a_skill_loaded_in_an_earlier_turn_keeps_its_delivery() {
    let tree = shop();
    tree.file("skills/refunds/eval.yaml", format!("- turns: [{REFUND}, {REFUND}]"));
    assert_eq!(each(&tree.json(&["eval"])["trials"], "delivery"), json!(["lazy"]));
}
