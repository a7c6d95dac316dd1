//! The spans that give a host its timings.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

use super::*;

/// Each span as its name and its fields.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<String>>>);

impl Subscriber for Spans {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_span()
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.lock().unwrap().push(span.metadata().name().to_owned());
        let id = Id::from_u64(self.0.lock().unwrap().len() as u64);
        self.record(&id, &Record::new(span.values()));
        id
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        let line = &mut self.0.lock().unwrap()[span.into_u64() as usize - 1];
        values.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, " {}={value:?}", field.name().trim_start_matches("skillbelt.")).unwrap();
        });
    }

    fn event(&self, _: &Event<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn opening_listing_and_fetching_have_spans() {
    // With one subscriber alone, another test's thread can switch a span off for all.
    let (spans, _second) = (Spans::default(), Dispatch::new(Spans::default()));
    let _guard = tracing::subscriber::set_default(spans.clone());
    let tree = two_shelves();
    let team = Remote::new(&tree, "team");
    team.down.store(true, SeqCst);
    text(&both(&client(&tree, team)).await, "community/poems").await.unwrap();

    assert_eq!(
        *spans.0.lock().unwrap(),
        [
            "open_session skills=2 stale=false failures=1",
            r#"list_source source.name="team" source.kind="custom" error.type="request_timeout""#,
            r#"list_source source.name="community" source.kind="folder""#,
            r#"fetch_skill skill.name="poems" source.name="community""#,
        ]
    );
}
