//! HTTP caching for an index: what to remember of a response, and how long it stays fresh.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use http::header::{AGE, CACHE_CONTROL, DATE, ETAG, EXPIRES, LAST_MODIFIED};
use http::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH};
use http::{HeaderMap, HeaderName, HeaderValue};
use http_cache_semantics::{CacheOptions, CachePolicy};
use serde::{Deserialize, Serialize};

use crate::skill::Digest;
use crate::source::{Listing, Retention};

/// An index as last seen. As JSON, it is the catalog's revision.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SeenIndex {
    /// Of the index's URL and body.
    pub content: Digest,
    /// Of the URL that answered, less its query. Another's 304 says nothing of this index.
    pub place: Digest,
    /// Whether any URL in it has a query or a password, either of which may grant access.
    pub has_secrets: bool,
    /// The headers that a 304 may leave out.
    headers: BTreeMap<String, String>,
}

impl SeenIndex {
    pub(super) fn new(content: Digest, place: Digest, has_secrets: bool) -> Self {
        Self { content, place, has_secrets, headers: BTreeMap::new() }
    }

    pub(super) fn conditions(&self) -> HeaderMap {
        let pairs = [(IF_NONE_MATCH, ETAG), (IF_MODIFIED_SINCE, LAST_MODIFIED)];
        pairs.into_iter().filter_map(|(ask, kept)| Some((ask, self.header(&kept)?))).collect()
    }

    /// Takes in a 200's or 304's headers, and says in `listing` what they allow.
    pub(super) fn confirm(mut self, received: &HeaderMap, listing: Listing) -> Listing {
        let date = |name| httpdate::parse_http_date(received.get(name)?.to_str().ok()?).ok();
        for name in [CACHE_CONTROL, EXPIRES, ETAG, LAST_MODIFIED] {
            let values = received.get_all(&name).iter().filter_map(|value| value.to_str().ok());
            let value = values.collect::<Vec<_>>().join(", ");
            if !value.is_empty() {
                let value = if name == CACHE_CONTROL { value.to_lowercase() } else { value };
                self.headers.insert(name.to_string(), value);
            }
        }
        // A file can change again within the second that its date names.
        if date(LAST_MODIFIED).is_some_and(|modified| Some(modified) == date(DATE)) {
            self.headers.remove(LAST_MODIFIED.as_str());
        }

        let mut response = http::Response::new(());
        let kept = [CACHE_CONTROL, EXPIRES].map(|name| (self.header(&name), name));
        let current = [AGE, DATE].map(|name| (received.get(&name).cloned(), name));
        let headers = kept.into_iter().chain(current);
        response.headers_mut().extend(headers.filter_map(|(value, name)| Some((name, value?))));
        // Only the publisher's word makes a catalog fresh, never a guess from its age.
        let options = CacheOptions {
            shared: false,
            immutable_min_time_to_live: Duration::ZERO,
            ..CacheOptions::default()
        };
        let now = SystemTime::now();
        let policy = CachePolicy::new_options(&http::Request::new(()), &response, now, options);
        Listing {
            fresh_for: policy.time_to_live(now),
            age: policy.age(now),
            retention: match listing.retention {
                _ if !policy.is_storable() => Retention::Never,
                _ if self.has_secrets => Retention::Process,
                allowed => allowed,
            },
            revision: serde_json::to_string(&self).unwrap_or_default(),
            ..listing
        }
    }

    fn header(&self, name: &HeaderName) -> Option<HeaderValue> {
        self.headers.get(name.as_str())?.parse().ok()
    }
}
