//! The listing when not everything fits.

use skillbelt::{Delivery, Policy, Snapshot, Toolkit};

use super::shelf::Shelf;
use super::{crowd, decision};

fn codes(toolkit: &Toolkit) -> Vec<&str> {
    toolkit.warnings().iter().map(|warning| warning.code.as_str()).collect()
}

#[tokio::test]
async fn matches_go_after_a_stable_block_that_no_task_changes() {
    let base = crowd().toolkit(Policy::new().eager(["tax-returns"]).budget(700)).await.unwrap();
    let wine = base.for_task("Which wine goes with trout?").await.unwrap();
    let video = base.for_task("Add captions to my video").await.unwrap();

    assert!(base.prompt_blocks().0.contains("Use form 1040."));
    for (toolkit, name) in [(&wine, "wine-pairing"), (&video, "video-editing")] {
        let (stable, task) = toolkit.prompt_blocks();
        assert_eq!((stable, toolkit.tools()), (base.prompt_blocks().0, base.tools()));
        assert!(task.contains(&format!("<available_skills>\n{name}: ")), "{task}");
        assert_eq!(decision(toolkit, name).await.reason, "match 1 for a message");
        assert_eq!(decision(toolkit, "filler-0000").await.delivery, Delivery::SearchOnly);
        assert_eq!(codes(toolkit), ["skills_unlisted"]);
    }
    assert!(!wine.system_prompt().contains("video") && !base.system_prompt().contains("wine"));
}

#[tokio::test]
async fn it_is_decided_once_and_only_where_it_is_needed() {
    let shelf = crowd();
    let base = shelf.toolkit(Policy::new().budget(600)).await.unwrap();
    let first = base.for_task("wine").await.unwrap();
    assert_eq!(first.for_task("video").await.unwrap().system_prompt(), first.system_prompt());

    let roomy = shelf.toolkit(Policy::new().budget(100_000)).await.unwrap();
    assert_eq!(roomy.for_task("wine").await.unwrap().prompt_blocks(), (roomy.system_prompt(), ""));
}

#[tokio::test]
async fn names_stand_in_for_descriptions_that_do_not_fit_or_are_not_wanted() {
    for (policy, warnings) in [
        (Policy::new().budget(2500), &["descriptions_unlisted"][..]),
        (Policy::new().budget(100_000).list_names(true), &[]),
    ] {
        let toolkit = crowd().toolkit(policy.always_listed(["tax-*"])).await.unwrap();
        let prompt = toolkit.system_prompt();
        assert!(prompt.contains("\ntax-returns: File income") && !prompt.contains("Lorem"));
        assert!(prompt.contains("filler-0299 video-editing wine-pairing\n"), "{prompt}");
        assert_eq!(decision(&toolkit, "wine-pairing").await.delivery, Delivery::NameOnly);
        assert_eq!(codes(&toolkit), warnings);

        assert!(toolkit.note("Choose a wine").await.unwrap().contains("\nwine-pairing: Choose"));
        assert_eq!(toolkit.note("File my income tax return").await.unwrap(), "");
    }
}

#[tokio::test]
async fn a_short_follow_up_is_read_with_the_message_before_it() {
    let mut shelf = crowd();
    for topic in ["aardvark", "badger", "cougar", "dingo", "ermine", "ferret", "gecko", "zebra"] {
        shelf = shelf.with(&format!("{topic}-export"), &format!("Export {topic} records."), "");
    }
    for job in ["census", "feeding", "transport"] {
        shelf = shelf.with(&format!("zebra-{job}"), &format!("Plan zebra {job}."), "");
    }
    let toolkit = shelf.toolkit(Policy::new().eager(["auto"]).budget(600)).await.unwrap();
    let inlined = async |messages: &[&str]| {
        let turns = toolkit.plan_turns(messages).await.unwrap().turns;
        turns.iter().map(|it| it.text.contains("name=\"zebra-export\"")).collect::<Vec<_>>()
    };
    assert_eq!(inlined(&["I have zebras", "Export the records"]).await, [false, true]);
    assert_eq!(inlined(&["Hi", "Export the records"]).await, [false, false]);
    assert_eq!(inlined(&["I have zebras", "ok go on"]).await, [false, false]);
}

#[tokio::test]
async fn a_demoted_skill_is_listed_ahead_of_the_matches() {
    let shelf = crowd().with("zoning", "Building permits.", &"Ask the council. ".repeat(500));
    let base = shelf.toolkit(Policy::new().eager(["zoning"]).budget(600)).await.unwrap();
    let toolkit = base.for_task("wine").await.unwrap();
    let (stable, task) = toolkit.prompt_blocks();
    assert!(
        stable.contains(">\nzoning: Building permits.\n<") && task.contains(">\nwine-pairing: ")
    );
    assert!(
        decision(&toolkit, "zoning").await.reason.starts_with("in the eager list, but it needs")
    );
    assert_eq!(codes(&toolkit), ["eager_demoted", "skills_unlisted"]);
}

#[tokio::test]
async fn long_descriptions_give_way_before_any_skill_does() {
    let essay = |sentences| "Wine, and then some more about it. ".repeat(sentences);
    let shelf = Shelf::default().with("essay", &essay(200), "").with("note", &essay(15), "");
    let toolkit = shelf.clone().padded(20).toolkit(Policy::new().budget(1200)).await.unwrap();
    let plan = toolkit.plan().await.unwrap();
    assert!(plan.skills.iter().all(|skill| skill.delivery == Delivery::Lazy));
    assert!(plan.prompt.contains(essay(15).trim()) && plan.prompt.matches('…').count() == 1);
    assert!(decision(&toolkit, "essay").await.reason.ends_with("shortened to 400 bytes"));
    assert_eq!(codes(&toolkit), ["description_shortened"]);
    assert!(toolkit.warnings()[0].message.ends_with("`essay`"));

    let crowded = shelf.with("zinfandel", "One wine.", "").padded(300);
    let base = crowded.toolkit(Policy::new().budget(700)).await.unwrap();
    let toolkit = base.for_task("wine").await.unwrap();
    for name in ["essay", "note", "zinfandel"] {
        assert_eq!(decision(&toolkit, name).await.delivery, Delivery::Lazy);
    }
}

#[tokio::test]
async fn an_enormous_description_is_reported_even_with_room_for_it() {
    let shelf = Shelf::default().with("epic", &"长".repeat(5000), "");
    let toolkit = shelf.toolkit(Policy::new().budget(1_000_000)).await.unwrap();
    assert!(toolkit.system_prompt().contains("长…\n") && toolkit.system_prompt().len() < 9000);
    assert_eq!(codes(&toolkit), ["description_shortened"]);
    assert!(decision(&toolkit, "epic").await.reason.ends_with("shortened to 8192 bytes"));
}

#[tokio::test]
async fn a_snapshot_keeps_the_tasks_block_or_the_chance_to_make_it() {
    let (shelf, policy) = (crowd(), Policy::new().eager(["tax-returns", "auto"]).budget(900));
    let resume = async |toolkit: &Toolkit| {
        let snapshot = Snapshot::from_json(&toolkit.snapshot().await.unwrap().to_json()).unwrap();
        let session = shelf.builder().build().unwrap().session("shelf");
        Toolkit::builder(session).policy(policy.clone()).resume(&snapshot).await.unwrap()
    };
    let base = shelf.toolkit(policy.clone()).await.unwrap();
    let planned = base.for_task("choose a wine").await.unwrap();
    assert!(planned.prompt_blocks().1.contains("Fish takes white."));

    let after = resume(&planned).await.for_task("video").await.unwrap();
    let before = resume(&base).await.for_task("choose a wine").await.unwrap();
    for resumed in [after, before] {
        assert_eq!(resumed.prompt_blocks(), planned.prompt_blocks());
        let (again, first) =
            (decision(&resumed, "wine-pairing").await, decision(&planned, "wine-pairing").await);
        assert_eq!((again.delivery, again.tokens), (first.delivery, first.tokens));
        assert_eq!(super::found(&resumed, "video").await, ["video-editing"]);
    }
}
