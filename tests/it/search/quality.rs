//! Floors on the labelled sets.

use skillbelt::Policy;

use super::catalogs::{Catalog, Figures, NAMES, calibration, forecasts};
use super::routing::Set;
use super::shelf::toolkit;
use crate::support::required;

fn set(name: &str) -> Set {
    Set::load(&required("SKILLBELT_TEST_ROUTING"), name)
}

#[tokio::test]
#[ignore = "needs the routing data"]
async fn words_alone_do_better_than_plain_bm25() {
    for (name, floor) in [("tasks", (87.4, 84.9)), ("toole", (43.7, 70.9))] {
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

fn catalogs() -> [Catalog; 4] {
    NAMES.map(|name| Catalog::load(&required("SKILLBELT_TEST_CATALOGS"), name))
}

fn mean(all: &[Figures], figure: impl Fn(&Figures) -> f64) -> f64 {
    all.iter().map(figure).sum::<f64>() / all.len() as f64
}

async fn holds_its_floors(embeddings: Option<&str>) {
    let (toole, mut all) = (set("toole"), Vec::new());
    for catalog in catalogs() {
        let client = catalog.set.client(embeddings);
        all.push(catalog.figures(&client, &toole.queries).await);
    }
    let figures = [
        mean(&all, |f| f.first),
        mean(&all, |f| f.in_view),
        mean(&all, |f| f.right),
        mean(&all, |f| f.wrong),
        mean(&all, |f| f.unrelated),
    ];
    let [first, in_view, right, wrong, unrelated] = figures;
    assert!(first >= 85.0 && in_view >= 90.0, "{figures:?}");
    assert!(right >= 60.0 && wrong <= 10.0 && unrelated <= 5.0, "{figures:?}");
    assert!(all[0].near_misses.is_some_and(|near| near <= 25.0), "{:?}", all[0].near_misses);
    assert!(all[0].tokens <= 3300.0, "343 skills take {} tokens", all[0].tokens);
    let bands = calibration(&all);
    // Erring low costs a round, and erring high a wrong body.
    assert!(bands.iter().all(|(_, said, was)| (-25.0..5.0).contains(&(said - was))), "{bands:?}");
}

#[tokio::test]
#[ignore = "needs the catalogs and the routing data"]
async fn teams_catalogs_are_ranked_well_and_confidence_means_what_it_says() {
    holds_its_floors(None).await;
}

#[tokio::test]
#[ignore = "needs the catalogs, the routing data and all-MiniLM-L6-v2 behind an endpoint"]
async fn an_embedder_keeps_those_floors() {
    holds_its_floors(Some(&required("SKILLBELT_TEST_EMBEDDINGS"))).await;
}

#[tokio::test]
#[ignore = "needs the catalogs"]
async fn a_library_and_an_origin_give_teams_catalogs_the_folders_very_figures() {
    for catalog in catalogs() {
        let (store, folder) = (tempfile::tempdir().unwrap(), catalog.set.client(None));
        let expected = forecasts(&folder, &catalog.set.queries).await;
        for client in [catalog.library(&store).await, catalog.origin().await] {
            assert_eq!(forecasts(&client, &catalog.set.queries).await, expected);
        }
    }
}

#[tokio::test]
#[ignore = "needs the catalogs"]
async fn a_skills_cases_help_with_prompts_that_are_not_among_them() {
    let mut gain = 0.0;
    for catalog in catalogs() {
        let without = catalog.set.ranked(&catalog.set.client(None)).await.0;
        gain += (catalog.first_with_cases().await - without) / 4.0;
    }
    assert!(gain > 1.0, "{gain}");
}
