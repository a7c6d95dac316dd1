//! Real servers' recorded responses, none of which calls a skill tool.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::support::required;

#[tokio::test]
#[ignore = "needs SKILLBELT_TEST_RECORDINGS"]
async fn every_recorded_response_reaches_the_client_byte_for_byte() {
    let file = Path::new(&required("SKILLBELT_TEST_RECORDINGS")).join("recordings/exchanges.jsonl");
    let tree = skills();
    let relay = relay(&tree, Policy::new(), Ledger::memory_only());
    let (mut recalls, mut faults) = (Vec::new(), Vec::new());
    for line in std::fs::read_to_string(file).unwrap().lines() {
        let exchange: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| exchange[key].as_str().unwrap_or_default().to_owned();
        let response = match exchange["base64"] == true {
            true => BASE64_STANDARD.decode(text("response")).unwrap(),
            false => text("response").into(),
        };
        let path =
            text("path").replace(":streamGenerateContent", ":streamGenerateContent?alt=sse&");
        let Ok(trip) =
            relay.open(&path, text("conversation").as_bytes(), text("request").into()).await
        else {
            continue;
        };
        let mut trip = trip.unwrap();
        let mut got: Vec<u8> = response.chunks(61).flat_map(|piece| trip.push(piece)).collect();
        match trip.end().await {
            Ok(Step::Done(last)) => got.extend(last),
            other => panic!("{}: {other:?}", text("conversation")),
        }
        if got != response {
            faults.push(text("conversation"));
        }
        recalls.push(trip.report().ledger);
    }
    let count = |recall| recalls.iter().filter(|it| **it == recall).count();
    let [new, hits, misses] = [Recall::New, Recall::Hit, Recall::Miss].map(count);
    println!("{new} began a conversation, {hits} were known again and {misses} weren't");
    assert!(
        faults.is_empty() && recalls.len() > 1500,
        "{} of {}: {faults:#?}",
        faults.len(),
        recalls.len()
    );
}
