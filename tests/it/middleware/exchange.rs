//! A host that drives the rounds itself, and one that drops a stream.

use futures_util::StreamExt;

use super::*;

#[tokio::test]
async fn a_round_that_broke_off_is_sent_again_and_streamed_byte_by_byte() {
    for case in cases().await.filter(|case| case.streamed) {
        let model = case.model([Turn::text("Lost."), load("refunds"), Turn::text("Yes.")]);
        let mut exchange = case.agent.streamed_exchange(case.request()).await.unwrap();
        let mut broken = model.stream(exchange.body()).await.unwrap();
        exchange.push(&broken.next().await.unwrap().unwrap()[..9]).unwrap();

        let mut said = String::new();
        let reply = loop {
            let chunks: Vec<_> =
                model.stream(exchange.body()).await.unwrap().try_collect().await.unwrap();
            chunks.concat().chunks(1).try_for_each(|byte| exchange.push(byte)).unwrap();
            let reply = exchange.end().await.unwrap();
            while let Some(event) = exchange.next_event() {
                if let StreamEvent::Text(text) = event {
                    said += &text;
                }
            }
            if let Some(reply) = reply {
                break reply;
            }
        };
        assert!(said == "Yes." && results(&reply)[0].contains(REFUNDS));
    }
}

#[tokio::test]
async fn a_dropped_stream_leaves_its_finished_rounds() {
    for case in cases().await.filter(|case| case.streamed) {
        let model = case.model([load("refunds"), Turn::text("Cut."), Turn::text("Yes.")]);
        let mut events = case.agent.stream(case.request(), |body| model.stream(body));
        let interrupted = events.interrupted();
        while !matches!(events.try_next().await.unwrap(), Some(StreamEvent::Text(_))) {}
        assert!(interrupted.take().is_none());
        drop(events);

        let exchange = interrupted.take().unwrap();
        assert!(exchange.rounds()[0].answered[0].1.text.contains(REFUNDS));
        assert_eq!(case.run(&model, exchange.into_request()).await.text(), "Yes.");
    }
}
