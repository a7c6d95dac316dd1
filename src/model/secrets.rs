//! Servers quote a key that they don't accept, in any kind of response. It is masked as the bytes
//! come in, so that nothing that reads them can put it in an error.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use memchr::memmem;
use url::Url;

use crate::error::Result;

pub(super) type Chunks = BoxStream<'static, Result<Bytes>>;

const MASK: &str = "[key]";
/// A shorter key is a local server's placeholder, and may be a word of the answer.
const SHORTEST_IN_ANSWERS: usize = 16;

#[derive(Clone)]
pub(super) struct Secrets(Arc<[String]>);

impl Secrets {
    pub(super) fn of(key: Option<String>, base: &Url) -> Self {
        let in_url = [base.password(), base.query()].into_iter().flatten().map(String::from);
        Self(key.into_iter().chain(in_url).filter(|secret| !secret.is_empty()).collect())
    }

    pub(super) fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, MASK))
    }

    pub(super) fn mask_stream(
        &self,
        chunks: impl Stream<Item = Result<Bytes>> + Send + 'static,
    ) -> Chunks {
        let real = self.0.iter().filter(|secret| secret.len() >= SHORTEST_IN_ANSWERS);
        real.fold(chunks.boxed(), |chunks, secret| without(secret.clone().into_bytes(), chunks))
    }
}

fn without(secret: Vec<u8>, chunks: Chunks) -> Chunks {
    let mut held = Vec::new();
    let pass = move |chunk: Option<Result<Bytes>>| {
        let Some(chunk) = chunk else { return Ok(std::mem::take(&mut held).into()) };
        held.extend_from_slice(&chunk?);
        let (mut clean, mut rest) = (Vec::new(), held.as_slice());
        while let Some(at) = memmem::find(rest, &secret) {
            clean.extend(rest[..at].iter().chain(MASK.as_bytes()));
            rest = &rest[at + secret.len()..];
        }
        // What may be the start of the secret waits for the next chunk.
        let unsure = (1..secret.len()).rfind(|&length| rest.ends_with(&secret[..length]));
        let (sure, unsure) = rest.split_at(rest.len() - unsure.unwrap_or(0));
        clean.extend_from_slice(sure);
        held = unsure.to_vec();
        Ok(clean.into())
    };
    chunks.map(Some).chain(stream::iter([None])).map(pass).boxed()
}
