//! Floors on the labelled sets. The first two are what plain BM25 scores on them.

use skillbelt::Policy;

use super::routing::Set;
use super::shelf::toolkit;
use crate::support::required;

fn set(name: &str) -> Set {
    Set::load(&required("SKILLBELT_TEST_ROUTING"), name)
}

#[tokio::test]
#[ignore = "needs the routing data"]
async fn words_alone_do_better_than_plain_bm25() {
    for (name, floor) in [("tasks", (84.3, 84.9)), ("toole", (42.2, 70.9))] {
        let set = set(name);
        let (hits, recall) = set.ranked(&set.client(None)).await;
        assert!(hits > floor.0 && recall > floor.1, "{name}: {hits} / {recall}");
    }
}

#[tokio::test]
#[ignore = "needs the routing data"]
async fn a_small_budget_lists_a_right_skill_for_nine_tasks_in_ten() {
    let set = set("tasks");
    let toolkit = toolkit(&set.client(None), &Policy::new().budget(2000)).await.unwrap();
    let served = set.served(&toolkit, true).await;
    assert!(served.listed * 10 >= set.queries.len() * 9, "{served:?}");
}

#[tokio::test]
#[ignore = "needs the routing data"]
async fn auto_spends_most_of_its_tokens_on_right_skills_of_a_remote_source() {
    let set = set("tasks");
    let shelf = set.shelf();
    let served =
        set.served(&shelf.toolkit(Policy::new().eager(["auto"])).await.unwrap(), true).await;
    assert!(served.inline > 0 && served.right_tokens > 2 * served.wrong_tokens, "{served:?}");
    assert!(shelf.fetched().len() <= 3 * set.queries.len());
}

#[tokio::test]
#[ignore = "needs the routing data and all-MiniLM-L6-v2 behind an endpoint"]
async fn embeddings_find_what_words_miss() {
    let url = required("SKILLBELT_TEST_EMBEDDINGS");
    for (name, floor) in [("tasks", (84.3, 84.9)), ("toole", (52.0, 82.0))] {
        let set = set(name);
        let (hits, recall) = set.ranked(&set.client(Some(&url))).await;
        assert!(hits >= floor.0 && recall >= floor.1, "{name}: {hits} / {recall}");
    }
}
