//! An embedder behind its caches: a skill's text is embedded once for each model, and a query,
//! which is the user's own text, is never stored.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use lru::LruCache;

use super::{Document, Embedder};
use crate::cache::{Cache, get_record, put_record};
use crate::error::{Error, ErrorCode, Result};
use crate::skill::Digest;
use crate::sync::{lock, lru};

/// Names the format of a record: a unit vector as little-endian `f32`s.
const FORMAT: &str = "skillbelt vector 1";

/// Within what the smallest common servers take: 32 texts of 512 tokens.
const BATCH: usize = 32;
const MAX_TEXT_BYTES: usize = 1500;

const BATCHES_AT_ONCE: usize = 4;

/// So that an outage costs one timeout, and not one for every search.
const REST: Duration = Duration::from_secs(30);

/// Of unit length, or all zeros.
#[derive(Clone, Debug)]
pub(crate) struct Vector(Arc<[f32]>);

pub(crate) struct Embeddings {
    embedder: Box<dyn Embedder>,
    /// Spares a changed catalog from reading every vector again.
    known: Mutex<LruCache<Digest, Vector>>,
    outage: Mutex<Option<(Instant, Error)>>,
}

impl Embeddings {
    pub(crate) fn new(embedder: impl Embedder) -> Self {
        let (known, outage) = (Mutex::new(lru(1 << 17)), Mutex::default());
        Self { embedder: Box::new(embedder), known, outage }
    }

    pub(crate) async fn queries(&self, queries: &[&str]) -> Result<Vec<Vector>> {
        self.embed(queries, None).await
    }

    /// Each batch is cached as it arrives, so a failure or a cancellation loses little.
    pub(crate) async fn documents(
        &self,
        documents: &[Document<'_>],
        dimensions: usize,
        cache: Option<&dyn Cache>,
    ) -> Result<Vec<Vector>> {
        let text = |d: &Document<'_>| format!("{}: {}", d.name.replace('-', " "), d.description);
        let texts: Vec<_> = documents.iter().map(text).collect();
        let batches = stream::iter((0..texts.len()).step_by(BATCH))
            .map(|at| self.batch(&texts[at..texts.len().min(at + BATCH)], dimensions, cache));
        batches.buffered(BATCHES_AT_ONCE).try_concat().await
    }

    async fn batch(
        &self,
        texts: &[String],
        dimensions: usize,
        cache: Option<&dyn Cache>,
    ) -> Result<Vec<Vector>> {
        let (model, size) = (self.embedder.identity(), dimensions.to_string());
        let key = |at: usize| Digest::of_parts([FORMAT, model, &size, &texts[at]]);
        let mut vectors = Vec::new();
        for key in (0..texts.len()).map(key) {
            let known = lock(&self.known).get(&key).cloned();
            vectors.push(match (known, cache) {
                (None, Some(cache)) => get_record(cache, key).await.map(|(_, r)| Vector::read(&r)),
                (known, _) => known,
            });
        }
        let missing: Vec<_> = (0..texts.len()).filter(|at| vectors[*at].is_none()).collect();
        let asked: Vec<_> = missing.iter().map(|at| texts[*at].as_str()).collect();
        for (at, vector) in missing.into_iter().zip(self.embed(&asked, Some(dimensions)).await?) {
            if let Some(cache) = cache
                && let Err(error) = put_record(cache, key(at), vector.bytes()).await
            {
                tracing::warn!(code = "cache_unavailable", "a vector was not cached: {error}");
            }
            vectors[at] = Some(vector);
        }
        let vectors: Vec<_> = vectors.into_iter().flatten().collect();
        for (at, vector) in vectors.iter().enumerate() {
            lock(&self.known).put(key(at), vector.clone());
        }
        Ok(vectors)
    }

    async fn embed(&self, texts: &[&str], dimensions: Option<usize>) -> Result<Vec<Vector>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        if let Some((_, error)) = lock(&self.outage).clone().filter(|(at, _)| at.elapsed() < REST) {
            return Err(error);
        }
        let texts: Vec<_> =
            texts.iter().map(|t| &t[..t.floor_char_boundary(MAX_TEXT_BYTES)]).collect();
        let vectors = self.embedder.embed(&texts).await.inspect_err(|error| {
            if matches!(error.code(), ErrorCode::OriginUnavailable | ErrorCode::RequestTimeout) {
                *lock(&self.outage) = Some((Instant::now(), error.clone()));
            }
        })?;
        let dimensions = dimensions.or(vectors.first().map(Vec::len)).filter(|size| *size > 0);
        let is_sound =
            |v: &Vec<f32>| Some(v.len()) == dimensions && v.iter().all(|x| x.is_finite());
        if vectors.len() != texts.len() || !vectors.iter().all(is_sound) {
            let message = "the embedder didn't give each text a finite vector of the same length";
            return Err(ErrorCode::ResponseInvalid.error(message));
        }
        Ok(vectors.iter().map(|vector| Vector::unit(vector)).collect())
    }
}

impl Vector {
    fn unit(values: &[f32]) -> Self {
        let length = values.iter().map(|x| f64::from(*x) * f64::from(*x)).sum::<f64>().sqrt();
        Self(
            values.iter().map(|x| (f64::from(*x) / length.max(f64::MIN_POSITIVE)) as f32).collect(),
        )
    }

    fn read(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().map(|x| f32::from_le_bytes(*x)).collect())
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|x| x.to_le_bytes()).collect()
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.0.len()
    }

    /// The cosine. Separate sums let the compiler use vector instructions.
    pub(crate) fn similarity(&self, other: &Self) -> f32 {
        let ((a, a_rest), (b, b_rest)) = (self.0.as_chunks::<16>(), other.0.as_chunks::<16>());
        let mut sums = [0.0; 16];
        for (a, b) in a.iter().zip(b) {
            (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
        }
        a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(sums).sum()
    }
}
