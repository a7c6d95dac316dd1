//! One record for each request, however it ends.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use http::Method;
use serde::{Serialize, Serializer};

use crate::relay::Report;

/// The status of a request whose client hung up, as nginx logs it.
pub(super) const HUNG_UP: u16 = 499;

/// A request that is over. It holds no message, header or query.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Served {
    /// When it came.
    #[serde(serialize_with = "timestamp")]
    pub time: SystemTime,
    /// Its method.
    pub method: String,
    /// Its path, without the agent's part.
    pub path: String,
    /// The agent that the path named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The status that the client got, or 499 if it hung up first.
    pub status: u16,
    /// What the relay did, unless the request was passed on as it came.
    #[serde(flatten)]
    pub report: Option<Report>,
    /// Why it failed here, or couldn't carry skills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// Until the end of the response or, if that was passed on as it came, its start.
    #[serde(rename = "ms", serialize_with = "milliseconds")]
    pub total: Duration,
    /// How much of that the relay took.
    #[serde(rename = "added_ms", serialize_with = "milliseconds")]
    pub added: Duration,
}

/// Logs its request when it is dropped.
pub(super) struct Line {
    pub served: Served,
    began: Instant,
    log: Arc<dyn Fn(Served) + Send + Sync>,
}

impl Line {
    pub(super) fn begin(
        log: Arc<dyn Fn(Served) + Send + Sync>,
        method: &Method,
        path: &str,
        agent: Option<String>,
    ) -> Self {
        let served = Served {
            time: SystemTime::now(),
            method: method.to_string(),
            path: path.into(),
            agent,
            status: HUNG_UP,
            report: None,
            problem: None,
            total: Duration::ZERO,
            added: Duration::ZERO,
        };
        Self { served, began: Instant::now(), log }
    }

    /// Counts `work` as time that we add.
    pub(super) async fn timed<T>(&mut self, work: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let outcome = work.await;
        self.served.added += began.elapsed();
        outcome
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        (self.log)(Served { total: self.began.elapsed(), ..self.served.clone() });
    }
}

fn timestamp<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

fn milliseconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_micros() as f64 / 1000.0)
}
