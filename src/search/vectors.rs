//! An embedder behind its caches: a skill's text is embedded once for each model, and a query,
//! which is the user's own text, is never stored.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use lru::LruCache;

use super::Embedder;
use crate::cache::{Cache, get_record, put_record};
use crate::error::{Error, ErrorCode, Result};
use crate::skill::Digest;
use crate::sync::{lock, lru};

/// Names the format of a record: a vector as little-endian `f32`s.
const FORMAT: &str = "skillbelt vector 2";

/// Within what most servers take: 32 texts of 512 tokens.
const BATCH: usize = 32;
const MAX_TEXT_BYTES: usize = 1500;

const BATCHES_AT_ONCE: usize = 4;

/// So that an outage costs one timeout, and not one for every search.
const REST: Duration = Duration::from_secs(30);

/// Many models embed a question and its answer differently.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Query,
    Document,
}

/// Of unit length or all zeros, or the mean of such vectors.
#[derive(Clone, Debug)]
pub(super) struct Vector(Arc<[f32]>);

pub(crate) struct Embeddings {
    embedder: Box<dyn Embedder>,
    /// The most texts that it is known to take at once.
    batch: AtomicUsize,
    /// Spares a changed catalog from reading every vector again.
    known: Mutex<LruCache<Digest, Vector>>,
    outage: Mutex<Option<(Instant, Error)>>,
}

impl Embeddings {
    pub(crate) fn new(embedder: impl Embedder) -> Self {
        let (known, outage) = (Mutex::new(lru(1 << 17)), Mutex::default());
        Self { embedder: Box::new(embedder), batch: BATCH.into(), known, outage }
    }

    pub(super) async fn queries(&self, queries: &[&str]) -> Result<Vec<Vector>> {
        self.embed(queries, Role::Query, None).await
    }

    /// For each group of texts, the mean of their vectors. They are cached as they arrive, so a
    /// failure or a cancellation loses little.
    pub(super) async fn means(
        &self,
        groups: &[Vec<String>],
        role: Role,
        dimensions: usize,
        cache: Option<&dyn Cache>,
    ) -> Result<Vec<Vector>> {
        let some = |at: usize| &groups[at..groups.len().min(at + BATCH)];
        let parts = stream::iter((0..groups.len()).step_by(BATCH))
            .map(|at| self.cached_means(some(at), role, dimensions, cache));
        parts.buffered(BATCHES_AT_ONCE).try_concat().await
    }

    async fn cached_means(
        &self,
        groups: &[Vec<String>],
        role: Role,
        dimensions: usize,
        cache: Option<&dyn Cache>,
    ) -> Result<Vec<Vector>> {
        let size = dimensions.to_string();
        let head = [FORMAT, self.embedder.identity(), role.as_str(), &size];
        let key = |texts: &Vec<String>| {
            Digest::of_parts(head.into_iter().chain(texts.iter().map(String::as_str)))
        };
        let keys: Vec<_> = groups.iter().map(key).collect();
        let mut means = Vec::new();
        for key in &keys {
            let known = lock(&self.known).get(key).cloned();
            means.push(match (known, cache) {
                (None, Some(cache)) => get_record(cache, *key).await.map(|(_, r)| Vector::read(&r)),
                (known, _) => known,
            });
        }
        let missing: Vec<_> = (0..groups.len()).filter(|at| means[*at].is_none()).collect();
        let asked: Vec<_> =
            missing.iter().flat_map(|at| &groups[*at]).map(String::as_str).collect();
        let mut vectors = self.embed(&asked, role, Some(dimensions)).await?.into_iter();
        for at in missing {
            let mean = Vector::mean(&Vec::from_iter(vectors.by_ref().take(groups[at].len())));
            if let Some(cache) = cache
                && let Err(error) = put_record(cache, keys[at], mean.bytes()).await
            {
                tracing::warn!(code = "cache_unavailable", "a vector was not cached: {error}");
            }
            means[at] = Some(mean);
        }
        let means: Vec<_> = means.into_iter().flatten().collect();
        for (key, mean) in keys.into_iter().zip(&means) {
            lock(&self.known).put(key, mean.clone());
        }
        Ok(means)
    }

    /// Servers limit a batch by count, by tokens or by their speed, and none says how. So a batch
    /// that is refused is sent again in halves, and after a timeout the next one is half as large.
    async fn embed(
        &self,
        texts: &[&str],
        role: Role,
        dimensions: Option<usize>,
    ) -> Result<Vec<Vector>> {
        let (mut vectors, mut most) = (Vec::<Vector>::new(), BATCH);
        while vectors.len() < texts.len() {
            if let Some((since, error)) = &*lock(&self.outage)
                && since.elapsed() < REST
            {
                return Err(error.clone());
            }
            let rest = &texts[vectors.len()..];
            let batch = &rest[..rest.len().min(most).min(self.batch.load(Relaxed))];
            let dimensions = dimensions.or(vectors.first().map(Vector::dimensions));
            let error = match self.request(batch, role, dimensions).await {
                Ok(answer) => {
                    vectors.extend(answer);
                    continue;
                }
                Err(error) => error,
            };
            match error.code() {
                ErrorCode::RequestInvalid | ErrorCode::LimitExceeded if batch.len() > 1 => {
                    most = batch.len() / 2;
                    continue;
                }
                ErrorCode::RequestTimeout if batch.len() > 1 => {
                    self.batch.fetch_min(batch.len() / 2, Relaxed);
                }
                _ => {}
            }
            if error.is_outage() {
                *lock(&self.outage) = Some((Instant::now(), error.clone()));
            }
            return Err(error);
        }
        // Only now is it known that the refusals were about size.
        self.batch.fetch_min(most, Relaxed);
        Ok(vectors)
    }

    async fn request(
        &self,
        texts: &[&str],
        role: Role,
        dimensions: Option<usize>,
    ) -> Result<Vec<Vector>> {
        let texts: Vec<_> =
            texts.iter().map(|t| &t[..t.floor_char_boundary(MAX_TEXT_BYTES)]).collect();
        let vectors = match role {
            Role::Query => self.embedder.embed_queries(&texts).await?,
            Role::Document => self.embedder.embed(&texts).await?,
        };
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

impl Role {
    fn as_str(self) -> &'static str {
        match self {
            Self::Query => "query",
            Self::Document => "document",
        }
    }
}

impl Vector {
    fn unit(values: &[f32]) -> Self {
        let length = values.iter().map(|x| f64::from(*x) * f64::from(*x)).sum::<f64>().sqrt();
        Self(
            values.iter().map(|x| (f64::from(*x) / length.max(f64::MIN_POSITIVE)) as f32).collect(),
        )
    }

    /// A query's similarity to it is the mean of its similarities to `vectors`.
    fn mean(vectors: &[Self]) -> Self {
        let mean = |at| vectors.iter().map(|v| v.0[at]).sum::<f32>() / vectors.len() as f32;
        Self((0..vectors.first().map_or(0, Self::dimensions)).map(mean).collect())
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

    /// The dot product. Separate sums let the compiler use vector instructions.
    pub(super) fn similarity(&self, other: &Self) -> f32 {
        let ((a, a_rest), (b, b_rest)) = (self.0.as_chunks::<16>(), other.0.as_chunks::<16>());
        let mut sums = [0.0; 16];
        for (a, b) in a.iter().zip(b) {
            (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
        }
        a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(sums).sum()
    }
}
