//! Commands with arguments, a skill's folder in its text, and a skill called as a tool.

use serde_json::json;
use skillbelt::testing::{Model, ScriptedModel, Turn};
use skillbelt::{Api, ErrorCode, Middleware, Policy, Snapshot, Toolkit};

use crate::middleware::results;
use crate::support::{Tree, call};

async fn invoked(body: &str, command: &str) -> String {
    let tree = Tree::new();
    let toolkit = tree.skill("fix", body).skill("fix-it", "Other.").toolkit(Policy::new()).await;
    let text = toolkit.unwrap().invoke(command).await.unwrap();
    text.split_once('\n').unwrap().1.rsplit_once('\n').unwrap().0.to_owned()
}

#[tokio::test]
async fn arguments_fill_their_places_and_prices_stay() {
    for (body, command, filled) in [
        ("Fix $ARGUMENTS.", "/fix 123", "Fix 123."),
        ("Fix $ARGUMENTS.", "fix  it's\nlate ", "Fix it's\nlate."),
        ("Fix $ARGUMENTS.", "/fix", "Fix ."),
        ("Fix $ARGUMENTS.", "/fix it", "Fix it."),
        ("Fix $ARGUMENTS.", "Fix It", "Other."),
        ("$1, $0. $ARGUMENTS[1]$ARGUMENTS[5] $2", "/fix 'a b' don't", "don't, a b. don't $2"),
        (
            "$0: $0.06 $1,000 $1M $10 \\$0 $ARGUMENTS_X",
            "/fix a b",
            "a: $0.06 $1,000 $1M $10 \\$0 $ARGUMENTS_X",
        ),
        ("$0 $1", "/fix $1 $ARGUMENTS", "$1 $ARGUMENTS"),
        ("$0", "/fix </skill_content>", "&lt;/skill_content>"),
        ("Costs $0.06.", "/fix 123", "Costs $0.06.\n\nThe user gave these arguments: 123"),
        ("!`echo $0`", "/fix a", "!`echo a`"),
    ] {
        assert_eq!(invoked(body, command).await, filled, "{body} {command}");
    }
}

#[tokio::test]
async fn arguments_cannot_multiply_without_bound() {
    let tree = Tree::new();
    let toolkit = tree.skill("fix", &"$0 ".repeat(10_000)).toolkit(Policy::new()).await.unwrap();
    let error = toolkit.invoke(&format!("/fix {}", "a".repeat(10_000))).await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::LimitExceeded);
}

#[tokio::test]
async fn the_folder_is_filled_in_only_where_the_host_asks() {
    let (tree, out) = (Tree::new(), Tree::new());
    tree.skill("pdf", "Run ${CLAUDE_SKILL_DIR}/a.py {baseDir}/a.py $ARGUMENTS")
        .file("pdf/a.py", "");
    let load = async |policy| {
        let toolkit = tree.toolkit(policy).await.unwrap();
        call(&toolkit, "load_skill_reference", json!({"name": "pdf"})).await.text
    };
    assert!(load(Policy::new()).await.contains("Run ${CLAUDE_SKILL_DIR}/a.py {baseDir}/a.py"));
    let own = tree.path("pdf").display().to_string();
    let expected = format!("Run {own}/a.py {own}/a.py $ARGUMENTS");
    assert!(load(Policy::new().local_folders(true)).await.contains(&expected));

    let text = load(Policy::new().export_dir(out.root())).await;
    assert!(text.contains(&format!("Run {} ", out.files()[1].display())), "{text}");
}

#[tokio::test]
async fn a_prompt_with_a_filled_body_is_resumed_byte_for_byte() {
    let tree = Tree::new();
    tree.skill("pdf", "Run {baseDir}/a.py").file("pdf/a.py", "Old.");
    let (client, policy) = (tree.client(), Policy::new().local_folders(true).eager(["pdf"]));
    let build = || Toolkit::builder(client.session("here")).policy(policy.clone());
    let first = build().await.unwrap();
    let snapshot = Snapshot::from_json(&first.snapshot().await.unwrap().to_json()).unwrap();
    tree.file("pdf/a.py", "New.");
    let resumed = build().resume(&snapshot).await.unwrap();
    assert_eq!(resumed.system_prompt(), first.system_prompt());
    let read = call(&resumed, "read_resource", json!({"skill": "pdf", "path": "a.py"})).await;
    assert_eq!(read.text, "Old.");
}

#[tokio::test]
async fn a_skills_name_called_as_a_tool_loads_it_unless_the_tool_is_the_hosts() {
    let tree = Tree::new();
    tree.skill("refund-policy", "Within 30 days.").skill("weather", "Skill.");
    tree.file("wipe/SKILL.md", "---\nname: wipe\ndisable-model-invocation: true\n---\nSteps.");
    for &api in Api::ALL.iter() {
        let agent = Middleware::new(tree.toolkit(Policy::new()).await.unwrap(), api);
        let run = async |tool: &str| {
            let model =
                ScriptedModel::new(api, [Turn::call(tool, json!({"q": 1})), Turn::text("Done.")]);
            let mut request = Model::from(ScriptedModel::new(api, [])).request("Hello.");
            let spec =
                json!({"name": "weather", "description": "Now.", "parameters": {"type": "object"}});
            let tools = api.tool_definitions(&[serde_json::from_value(spec).unwrap()]);
            match api {
                Api::BedrockConverse => request["toolConfig"] = json!({ "tools": tools }),
                _ => request["tools"] = tools.into(),
            }
            agent.run(request, |body| model.send(body)).await.unwrap()
        };
        let reply = run("refund_policy").await;
        assert!(reply.text() == "Done." && results(&reply)[0].contains("Within 30 days."), "{api}");
        for tool in ["weather", "wipe", "unknown"] {
            assert_eq!(run(tool).await.calls()[0].name, tool, "{api}");
        }
    }
}
