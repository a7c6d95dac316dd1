//! Any session's skills as a live origin: each request for the index sees the sources as they are.

use std::collections::{HashMap, HashSet};
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use http::{HeaderMap, StatusCode};
use tokio::net::TcpListener;

use super::host;
use crate::catalog::{Entry, index};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::net::server::Bounds;
use crate::publish::{Packed, Packer, SearchPack, Site};
use crate::recent::Recent;
use crate::session::{Session, SessionBuilder};
use crate::skill::Digest;
use crate::sync::{blocking, lock};

/// How much of the replaced artifacts stays available to sessions that opened before an edit.
const RETIRED_BYTES: usize = 64 << 20;

/// Serves the skills that `session` opens on, until the future is dropped. It asks for no
/// credentials. On a loopback address it answers only requests that are addressed to one.
///
/// `report` hears of each new fault that costs clients a skill or an answer.
pub async fn serve_origin(
    listener: TcpListener,
    session: SessionBuilder,
    report: impl Fn(&Diagnostic) + Send + Sync + 'static,
) -> Result<()> {
    let failed = |error| ErrorCode::Io.error(error);
    let retired = Recent::new(RETIRED_BYTES);
    let artifacts = Artifacts { current: HashMap::new(), retired, packs: Vec::new() };
    let (packer, latest, faults) = Default::default();
    let (artifacts, report) = (Mutex::new(artifacts), Box::new(report));
    let origin = Arc::new(Live { session, packer, latest, artifacts, report, faults });
    let mut router = Router::new()
        .route(&format!("/{}/index.json", index::FOLDER), get(index))
        .route(&format!("/{}/artifacts/{{name}}", index::FOLDER), get(artifact))
        .route(&format!("/{}/{}/{{name}}", index::FOLDER, index::PACKS), get(search_pack))
        .with_state(origin);
    if listener.local_addr().map_err(failed)?.ip().is_loopback() {
        router = router.layer(middleware::from_fn(refuse_other_hosts));
    }
    Bounds::default().serve(listener, router, pending()).await;
    Ok(())
}

struct Live {
    session: SessionBuilder,
    packer: Packer,
    latest: tokio::sync::Mutex<Option<Built>>,
    artifacts: Mutex<Artifacts>,
    report: Box<dyn Fn(&Diagnostic) + Send + Sync>,
    /// Those that still stood when last looked for.
    faults: Mutex<HashSet<String>>,
}

struct Built {
    /// When the last request that it was found right for was taken up.
    checked: Instant,
    packing_began: Instant,
    session: Session,
    /// An entry from each source that has releases without digests. Their files can change while
    /// the catalog stays the same.
    undigested: Vec<Arc<Entry>>,
    index: Index,
}

impl Built {
    /// Whether building it again from `session` is sure to give the same.
    async fn holds_for(&self, session: &Session) -> Result<bool> {
        if !std::ptr::eq(self.session.catalog(), session.catalog()) {
            return Ok(false);
        }
        for entry in &self.undigested {
            let quiet_since = session.origin_of(entry)?.0.quiet_since().await;
            if quiet_since.is_none_or(|since| since >= self.packing_began) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[derive(Clone)]
struct Index {
    json: Bytes,
    etag: String,
}

struct Artifacts {
    current: HashMap<String, Arc<Packed>>,
    retired: Recent<String, Arc<Packed>>,
    packs: Vec<SearchPack>,
}

impl Live {
    async fn index(&self) -> Result<Index> {
        let arrived = Instant::now();
        let mut latest = self.latest.lock().await;
        // A build that began after we arrived is as good as our own, so a crowd shares one.
        if let Some(built) = latest.as_ref().filter(|built| built.checked > arrived) {
            return Ok(built.index.clone());
        }
        let (checked, session) = (Instant::now(), self.session.clone().await?);
        if let Some(built) = latest.as_mut()
            && built.holds_for(&session).await?
        {
            built.checked = checked;
            return Ok(built.index.clone());
        }
        let (packing_began, index) = (Instant::now(), self.build(&session).await?);
        let (mut undigested, mut sources) = (Vec::new(), HashSet::new());
        for entry in session.catalog().winners() {
            if entry.releases().any(|it| it.digest.is_none()) && sources.insert(entry.source()) {
                undigested.push(entry.clone());
            }
        }
        Ok(latest
            .insert(Built { checked, packing_began, session, undigested, index })
            .index
            .clone())
    }

    async fn build(&self, session: &Session) -> Result<Index> {
        let site = Site::build_with(&self.packer, session, |_, _| {}).await?;
        self.note(site.warnings());
        let earlier = lock(&self.artifacts).packs.clone();
        let (current, packs, index) = blocking(move || {
            let packs = site.search_packs(&earlier)?;
            let current = site.artifacts().map(|packed| (packed.file_name(), packed.clone()));
            let json = Bytes::from(site.index(&packs));
            let etag = format!("\"{}\"", Digest::of(&json).to_hex());
            Ok((current.collect(), packs, Index { json, etag }))
        })
        .await?;
        let mut artifacts = lock(&self.artifacts);
        artifacts.packs = packs;
        for (name, packed) in std::mem::replace(&mut artifacts.current, current) {
            if !artifacts.current.contains_key(&name) {
                let bytes = packed.bytes.len();
                artifacts.retired.put(name, packed, bytes);
            }
        }
        Ok(index)
    }

    fn note(&self, findings: &[Diagnostic]) {
        let errors = || findings.iter().filter(|finding| finding.is_loss());
        let known = std::mem::replace(
            &mut *lock(&self.faults),
            errors().map(ToString::to_string).collect(),
        );
        errors().filter(|error| !known.contains(&error.to_string())).for_each(&self.report);
    }

    /// The reason is the operator's business, not the client's.
    fn unavailable(&self, error: Error) -> Response {
        let code = error.code().as_str();
        self.note(&[error.into()]);
        (StatusCode::SERVICE_UNAVAILABLE, code).into_response()
    }

    fn artifact(&self, name: &str) -> Option<Arc<Packed>> {
        let artifacts = lock(&self.artifacts);
        artifacts.current.get(name).or(artifacts.retired.get(name)).cloned()
    }
}

async fn index(State(origin): State<Arc<Live>>, asked: HeaderMap) -> Response {
    let Index { json, etag } = match origin.index().await {
        Ok(index) => index,
        Err(error) => return origin.unavailable(error),
    };
    let headers = [(ETAG, &*etag), (CACHE_CONTROL, "no-cache"), (CONTENT_TYPE, "application/json")];
    match asked.get(IF_NONE_MATCH).and_then(|tags| tags.to_str().ok()) {
        Some(tags) if tags.contains(&etag) => (StatusCode::NOT_MODIFIED, headers).into_response(),
        _ => (headers, json).into_response(),
    }
}

async fn artifact(State(origin): State<Arc<Live>>, Path(name): Path<String>) -> Response {
    let find = || origin.artifact(&name).map(|packed| (packed.form().2, packed.bytes.clone()));
    immutable(&origin, find).await
}

async fn search_pack(State(origin): State<Arc<Live>>, Path(name): Path<String>) -> Response {
    let find = || lock(&origin.artifacts).packs.iter().find(|p| p.file_name() == name).cloned();
    immutable(&origin, || Some(("application/gzip", find()?.bytes))).await
}

/// Answers with the media type and the bytes that `find` gives.
async fn immutable(origin: &Live, find: impl Fn() -> Option<(&'static str, Bytes)>) -> Response {
    // The client's catalog may be from before this server started, or from another replica.
    if find().is_none()
        && let Err(error) = origin.index().await
    {
        return origin.unavailable(error);
    }
    let Some((media_type, bytes)) = find() else { return StatusCode::NOT_FOUND.into_response() };
    let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=31536000, immutable")];
    (headers, bytes).into_response()
}

async fn refuse_other_hosts(request: Request, next: Next) -> Response {
    match host::loopback(request.headers()) {
        Some(_) => next.run(request).await,
        None => StatusCode::FORBIDDEN.into_response(),
    }
}
