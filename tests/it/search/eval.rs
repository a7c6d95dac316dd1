//! `eval` with no model measures what the benchmark does.

use serde_json::{Value, json};
use skillbelt::Policy;
use skillbelt::eval::Suite;

use super::catalogs::{Catalog, NAMES, forecasts};
use super::shelf::toolkit;
use crate::support::{Tree, required};

#[tokio::test]
#[ignore = "needs SKILLBELT_TEST_CATALOGS"]
async fn a_case_passes_where_the_first_hit_is_right_and_worth_a_note() {
    for name in NAMES {
        let (catalog, tree) =
            (Catalog::load(&required("SKILLBELT_TEST_CATALOGS"), name), Tree::new());
        let (client, queries) = (catalog.set.client(None), &catalog.set.queries);
        let cases = queries.iter().map(|it| json!({"query": it.query, "skill": it.relevant[0]}));
        tree.file("cases.json", cases.collect::<Value>().to_string());
        let toolkit = toolkit(&client, &Policy::new()).await.unwrap();
        let report = Suite::read(&toolkit, &[tree.root()]).await.unwrap().run().await.unwrap();

        let mut hits = forecasts(&client, queries).await;
        hits.retain(|(_, is_right)| *is_right);
        let noted = hits.iter().filter(|(confidence, _)| *confidence >= 0.01).count();
        println!("{name}: {} of {} pass; {} first hits", report.passed, report.cases, hits.len());
        assert_eq!((report.cases, report.passed), (queries.len(), noted));
    }
}
