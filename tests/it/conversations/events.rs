//! Every path from a skill to the model passes the host's hook, its observer and `tracing`.

use std::fmt::{Debug, Write};

use skillbelt::testing::{Model, ScriptedModel, Turn};
use skillbelt::{Api, Hooks, Middleware, O200k, Policy, TokenCounter, Trigger};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Metadata, Subscriber};

use super::*;
use crate::middleware::{READ, REFUNDS, skills};
use crate::search::crowd;

/// Keeps each span and event whose target starts with the prefix as a line.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>, &'static str);

impl Log {
    fn add(&self, mut line: String, record: impl FnOnce(&mut dyn tracing::field::Visit)) {
        record(&mut |field: &Field, value: &dyn Debug| write!(line, "{field}={value:?} ").unwrap());
        self.0.lock().unwrap().push(line);
    }
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with(self.1)
    }

    fn event(&self, event: &tracing::Event<'_>) {
        self.add(String::new(), |visit| event.record(visit));
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.add(format!("{}: ", span.metadata().name()), |visit| span.record(visit));
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

async fn restore(toolkit: &Toolkit) -> skillbelt::Restored {
    let agent = Middleware::new(toolkit.clone(), Api::Anthropic);
    agent.restore(&mut json!({"messages": []}), 1000).await.unwrap()
}

#[tokio::test]
async fn every_delivery_is_observed_and_traced() {
    // With a single subscriber, `tracing` lets another test's thread switch an event off for all.
    let (log, _second) =
        (Log(Arc::default(), "skillbelt::delivery"), Dispatch::new(Log::default()));
    let _guard = tracing::subscriber::set_default(log.clone());
    let (sender, events) = std::sync::mpsc::channel();
    let hooks = Hooks::new().observe(move |event| {
        let skill = event.skill;
        sender
            .send((skill.name().to_string(), skill.digest(), event.trigger, event.tokens))
            .unwrap();
    });
    let tree = skills();
    let builder = Toolkit::builder(tree.client().session("here")).hooks(hooks);
    let toolkit = builder.policy(Policy::new().eager(["tone"])).await.unwrap();
    let loaded = load(&toolkit, "refunds").await;
    call(&toolkit, READ, json!({"skill": "refunds", "path": "notes.md"})).await;
    toolkit.invoke("refunds").await.unwrap();
    restore(&toolkit).await;
    // Neither a note nor an error delivers anything.
    load(&toolkit, "tone").await;
    load(&toolkit, "unknown").await;

    let (events, log): (Vec<_>, _) = (events.try_iter().collect(), log.0.lock().unwrap());
    let triggers: Vec<_> = events.iter().map(|event| event.2).collect();
    assert_eq!(
        triggers,
        [Trigger::Eager, Trigger::Load, Trigger::Read, Trigger::Invoke, Trigger::Restore]
    );
    assert_eq!((events[1].3, log.len()), (O200k.count(&loaded.text), 5));
    for ((name, digest, trigger, tokens), line) in events.iter().zip(log.iter()) {
        assert!(
            line.contains(&format!("skill={name} digest={digest} trigger={trigger:?}")),
            "{line}"
        );
        assert!(line.contains(&format!("tokens={tokens} ")), "{line}");
    }
}

#[tokio::test]
async fn a_refused_skill_reaches_the_model_by_no_path() {
    let tree = skills();
    let builder =
        || Toolkit::builder(tree.client().session("here")).policy(Policy::new().eager(["refunds"]));
    let hooks = Hooks::new().allow(|skill, _| match skill.name().as_str() {
        "refunds" => Err("not on the free plan".into()),
        _ => Ok(()),
    });
    let toolkit = builder().hooks(hooks.clone()).await.unwrap();
    assert!(!toolkit.system_prompt().contains(REFUNDS) && !toolkit.warnings().is_empty());
    let read = call(&toolkit, READ, json!({"skill": "refunds", "path": "SKILL.md"})).await;
    for result in [load(&toolkit, "refunds").await, read] {
        assert!(result.is_error && result.text.contains("not on the free plan"));
    }
    assert_eq!(toolkit.invoke("refunds").await.unwrap_err().code(), ErrorCode::LoadRefused);
    assert!(!load(&toolkit, "tone").await.is_error);

    // Nor does a conversation from before the refusal bring it back.
    let eager = stored(&builder().await.unwrap()).await;
    let resumed = builder().hooks(hooks.clone()).resume(&eager).await;
    let error = resumed.unwrap_err();
    assert!(error.code() == ErrorCode::LoadRefused && error.to_string().contains("`refunds`"));
    let lazy = tree.toolkit(Policy::new()).await.unwrap();
    load(&lazy, "refunds").await;
    let resumed = builder().hooks(hooks).resume(&stored(&lazy).await).await.unwrap();
    assert_eq!(restore(&resumed).await.omitted, ["refunds"]);
}

#[tokio::test]
async fn rounds_searches_guesses_and_failures_are_traced_without_the_users_words() {
    let (log, _second) = (Log(Arc::default(), "skillbelt"), Dispatch::new(Log::default()));
    let _guard = tracing::subscriber::set_default(log.clone());
    let toolkit = crowd().toolkit(Policy::new().eager(["auto"]).budget(600)).await.unwrap();
    let calls = Turn::call("search_skills", json!({"queries": ["Hildegard's video"]}))
        .and_call(LOAD, json!({"name": "Hildegard"}));
    let model = Model::from(ScriptedModel::new(Api::Anthropic, [calls, Turn::text("White.")]));
    let request = model.request("Choose a wine for Hildegard's dish");
    model.middleware(toolkit).run(request, |body| model.send(body)).await.unwrap();

    let log = log.0.lock().unwrap().join("\n");
    for expected in [
        "plan: ",
        "note: ",
        "round: round=2",
        r#"gen_ai.operation.name="execute_tool" gen_ai.tool.name="search_skills""#,
        "searched queries=1 hits=1",
        r#"error.type="unknown_skill""#,
        "trigger=Auto",
    ] {
        assert!(log.contains(expected), "{expected}\n{log}");
    }
    assert!(!log.contains("Hildegard"), "{log}");
}
