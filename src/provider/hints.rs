//! What the model of one request takes. In doubt it takes nothing optional, since a provider
//! rejects a whole request over one field that the model doesn't know.

use serde_json::Value;

use super::families::{CacheMarker, ModelFamily, look_up};
use super::json::is_pdf;
use crate::tool::Media;

/// What the host says of its model, over what we would work out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hints {
    pub model: Option<String>,
    pub caching: Option<bool>,
    pub media: Option<bool>,
    /// Rows that go before those of our own table.
    pub families: Vec<ModelFamily>,
}

impl Hints {
    /// The model as the host names it, or else as the request does.
    pub(crate) fn model_name<'a>(&'a self, request: &'a Value) -> Option<&'a str> {
        let named = || request.get("model").or_else(|| request.get("modelId"))?.as_str();
        self.model.as_deref().or_else(named)
    }

    pub(super) fn traits(&self, request: &Value) -> Traits<'_> {
        Traits { name: self.model_name(request).unwrap_or_default().into(), hints: self }
    }
}

/// A model's row in the table, under the host's hints. Each trait is looked up when it is needed.
#[derive(Clone, Debug)]
pub(super) struct Traits<'a> {
    pub name: String,
    pub hints: &'a Hints,
}

impl Traits<'_> {
    /// The markers that the table lists for it, whatever the host says of caching.
    pub(super) fn cache_markers(&self) -> &[CacheMarker] {
        self.get(|row| row.cache_markers.as_deref()).unwrap_or_default()
    }

    pub(super) fn takes(&self, marker: CacheMarker) -> bool {
        self.hints.caching.unwrap_or_else(|| self.cache_markers().contains(&marker))
    }

    /// `None` if neither the host nor the table says.
    pub(super) fn reads(&self, media: &Media) -> Option<bool> {
        let listed = || self.get(|row| if is_pdf(media) { row.pdfs } else { row.images });
        self.hints.media.or_else(listed)
    }

    /// `None` if no row says, and then the API's own default holds.
    pub(super) fn get<'a, T>(&'a self, column: impl Fn(&'a ModelFamily) -> Option<T>) -> Option<T> {
        look_up(&self.hints.families, &self.name, column)
    }
}
