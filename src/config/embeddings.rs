//! The `embeddings` section: an OpenAI-compatible endpoint for search.

use async_trait::async_trait;

use super::node::Node;
use crate::error::{Error, Result};
use crate::search::Embedder;
use crate::session::ClientBuilder;

/// A misspelt key is an error now. A variable that this machine doesn't set is a warning on each
/// search, as an endpoint that is down would be.
pub(super) fn register(section: Option<Node<'_>>, client: ClientBuilder) -> Result<ClientBuilder> {
    let Some(node) = section else { return Ok(client) };
    node.only(&["url", "model", "api_key", "timeout", "query_prefix", "document_prefix"])?;
    let (Some(url), Some(model)) = (node.get("url"), node.get("model")) else {
        return Err(node.error("give a `url` and a `model`"));
    };
    connect(&node, &url, &model, client)
}

#[cfg(feature = "http")]
fn connect(
    node: &Node<'_>,
    url: &Node<'_>,
    model: &Node<'_>,
    client: ClientBuilder,
) -> Result<ClientBuilder> {
    use crate::search::OpenAiEmbedder;

    let timeout = node.read("timeout", Node::duration)?;
    let (address, model, key) =
        match (url.expanded(), model.expanded(), node.read("api_key", Node::expanded)) {
            (Ok(address), Ok(model), Ok(key)) => (address, model, key),
            (Err(error), ..) | (_, Err(error), _) | (.., Err(error)) => {
                return Ok(client.embedder(Unusable(error)));
            }
        };
    let embedder = OpenAiEmbedder::new(&address, model).map_err(|error| url.locate(error))?;
    // A config's values are trimmed, and models expect a space after the prefix.
    let prefix = |key| node.read(key, Node::text).map(|p| p.map_or(String::new(), |p| p + " "));
    let embedder = embedder.prefixes(prefix("query_prefix")?, prefix("document_prefix")?);
    let embedder =
        key.into_iter().filter(|k| !k.is_empty()).fold(embedder, OpenAiEmbedder::api_key);
    Ok(client.embedder(timeout.into_iter().fold(embedder, OpenAiEmbedder::timeout)))
}

#[cfg(not(feature = "http"))]
fn connect(
    node: &Node<'_>,
    _: &Node<'_>,
    _: &Node<'_>,
    client: ClientBuilder,
) -> Result<ClientBuilder> {
    Ok(client.embedder(Unusable(node.locate(super::backend::not_built("http")))))
}

struct Unusable(Error);

#[async_trait]
impl Embedder for Unusable {
    fn identity(&self) -> &str {
        "(not usable as configured)"
    }

    async fn embed(&self, _: &[&str]) -> Result<Vec<Vec<f32>>> {
        Err(self.0.clone())
    }
}
