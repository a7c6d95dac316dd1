//! How sure a match is.

use skillbelt::{Policy, Toolkit};

use super::crowd;
use super::shelf::Shelf;

const SMALL_TALK: [&str; 16] = [
    "Hi",
    "thanks!",
    "ok go on",
    "yes please",
    "good morning, how are you?",
    "Excellent, that works. Thank you so much!",
    "👍",
    "Hola, ¿cómo estás?",
    "Merci beaucoup !",
    "Guten Tag, wie geht es dir?",
    "Obrigado, tudo bem",
    "Спасибо, продолжай",
    "你好",
    "好的，谢谢",
    "ありがとうございます",
    "감사합니다",
];

async fn best(toolkit: &Toolkit, query: &str) -> (String, f32) {
    let hit = toolkit.search(query, 1).await.unwrap().hits.into_iter().next();
    hit.map(|hit| (hit.name, hit.confidence)).unwrap_or_default()
}

#[tokio::test]
async fn a_plain_request_is_sure_of_its_skill_among_few_or_many() {
    let few = Toolkit::from_folder("examples/skills").await.unwrap();
    let many = crowd().toolkit(Policy::new()).await.unwrap();
    let one = Shelf::default().with("wine-pairing", "Choose a wine to go with a dish.", "");
    let one = one.toolkit(Policy::new()).await.unwrap();
    for (toolkit, query, name) in [
        (&few, "Can I get a refund?", "refund-policy"),
        (&few, "How much does the big kettle cost?", "product-catalog"),
        (&many, "Which wine goes with trout?", "wine-pairing"),
        (&one, "Which wine goes with trout?", "wine-pairing"),
    ] {
        let (found, confidence) = best(toolkit, query).await;
        assert!(found == name && confidence > 0.8, "{query}: {found} {confidence}");
    }
}

#[tokio::test]
async fn a_word_shared_by_chance_leads_but_is_not_sure() {
    let toolkit = Toolkit::from_folder("examples/skills").await.unwrap();
    let hits = toolkit.search("Write me a poem about a football team", 1).await.unwrap().hits;
    assert!(hits[0].score == 1.0 && hits[0].confidence < 0.1, "{hits:?}");
    let crowd = crowd().toolkit(Policy::new()).await.unwrap();
    assert!(best(&crowd, "How do I join the gym?").await.1 < 0.5);
}

#[tokio::test]
async fn small_talk_needs_no_skill_even_one_that_has_its_words() {
    let shelf = crowd().with("greeter", &SMALL_TALK.join(" "), "");
    let toolkit =
        shelf.with("sheets", "Edit Excel files.", "").toolkit(Policy::new()).await.unwrap();
    for query in SMALL_TALK {
        assert_eq!(best(&toolkit, query).await.1, 0.0, "{query}");
    }
    assert!(best(&toolkit, "Hi! Excel, please").await.1 > 0.5);
}

#[tokio::test]
async fn another_languages_stop_words_match_nothing() {
    let shelf = crowd().with("erstattung", "Das ist die Regel für eine Erstattung.", "");
    let shelf = shelf.with("reembolsos", "Para un cliente que pide un reembolso.", "");
    let toolkit = shelf.toolkit(Policy::new()).await.unwrap();
    for query in ["Das ist gut", "Danke, das ist alles", "Que tengas un buen día"] {
        assert_eq!(best(&toolkit, query).await.1, 0.0, "{query}");
    }
    assert!(best(&toolkit, "Quiero que escribas un poema").await.1 < 0.01);
    assert!(best(&toolkit, "Ich will eine Erstattung").await.1 > 0.5);
}

#[tokio::test]
async fn rivals_share_the_confidence_whatever_the_limit() {
    let twins = crowd().with("red-wine", "Decant it.", "").with("old-wine", "Decant it.", "");
    let toolkit = twins.toolkit(Policy::new()).await.unwrap();
    let hits = toolkit.search("decant", 10).await.unwrap().hits;
    assert!(hits.len() == 2 && hits.iter().all(|hit| (0.4..0.5).contains(&hit.confidence)));
    assert_eq!(toolkit.search("decant", 1).await.unwrap().hits, hits[..1]);
}

#[tokio::test]
async fn small_talk_gets_no_note_whatever_came_before_it() {
    let shelf = crowd().with("red-wine", "Decant it, ok?", "").with("old-wine", "Decant it.", "");
    let toolkit = shelf.toolkit(Policy::new().budget(900).eager(["auto"])).await.unwrap();
    for query in SMALL_TALK {
        let plan = toolkit.plan_turns(&["decant", query]).await.unwrap();
        assert_eq!(plan.turns[1].text, "", "{query}");
    }
}
