//! The skills in a git repository, each catalog pinned to one commit.

mod checkout;
mod command;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use checkout::Checkout;
use command::Scratch;
use tokio::sync::Mutex;

use super::{Artifact, Listing, Query, Retention, Source};
use crate::catalog::Release;
use crate::error::{ErrorCode, Result};
use crate::net::is_loopback;
use crate::skill::{Digest, Limits, ResourcePath, SkillName, too_large};

/// The skills at a branch, tag or commit, fetched without history by the `git` command, with the
/// credentials that it has been set up with. They go into the cache like any other download.
#[derive(Clone)]
pub struct Git {
    url: String,
    reference: String,
    subfolder: String,
    max_age: Duration,
    timeout: Duration,
    /// The commit that was fetched last.
    latest: Arc<Mutex<Option<Checkout>>>,
}

impl Git {
    /// `spec` is `URL`, `URL#REF` or `URL#REF:FOLDER`. An empty `REF` is the default branch.
    pub fn new(spec: &str) -> Result<Self> {
        let (url, fragment) = spec.trim().rsplit_once('#').unwrap_or((spec.trim(), ""));
        let (reference, subfolder) = fragment.split_once(':').unwrap_or((fragment, ""));
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || "*?[\\^~{".contains(c);
        if url.is_empty() || reference.starts_with(['-', '+']) || reference.contains(is_odd) {
            let message = "a git source is `URL`, `URL#REF` or `URL#REF:FOLDER`";
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        let is_cleartext = |url: url::Url| {
            let as_http = url::Url::parse(&url.as_str().replacen("git:", "http:", 1));
            matches!(url.scheme(), "http" | "git") && !as_http.is_ok_and(|url| is_loopback(&url))
        };
        if url::Url::parse(url).is_ok_and(is_cleartext) {
            let message = "nothing vouches for a repository fetched in clear; use https or ssh";
            return Err(ErrorCode::PolicyDenied.error(message));
        }
        // Git runs in a folder of its own, where a relative path would mean something else.
        let local = std::path::absolute(url).ok().filter(|_| !url.contains(':'));
        Ok(Self {
            url: local.map_or(url.to_owned(), |path| path.display().to_string()),
            reference: if reference.is_empty() { "HEAD" } else { reference }.to_owned(),
            subfolder: match subfolder {
                "" => String::new(),
                typed => ResourcePath::parse(typed)?.to_string(),
            },
            max_age: Duration::ZERO,
            timeout: Duration::from_secs(120),
            latest: Arc::default(),
        })
    }

    /// How long sessions may open without asking where the branch or tag points now. By default
    /// each one asks, unless the source names a commit.
    pub fn max_age(self, max_age: Duration) -> Self {
        Self { max_age, ..self }
    }

    /// How long asking and fetching may take together: two minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// What the ref points to now, and the name to fetch that by.
    async fn resolve(&self, scratch: &Scratch<'_>) -> Result<(String, String)> {
        let reference = &self.reference;
        if is_commit(reference) {
            return Ok((reference.to_lowercase(), reference.clone()));
        }
        let names = ["", "refs/tags/", "refs/heads/"].map(|kind| format!("{kind}{reference}"));
        let peeled = format!("{reference}^{{}}");
        let listed = scratch.git(&["ls-remote", "origin", reference, &peeled]).await?;
        let target = |name: &str| {
            let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
            refs.find(|(_, listed)| *listed == name).map(|(commit, _)| commit.to_owned())
        };
        let found = |name: String| Some((target(&format!("{name}^{{}}")).or(target(&name))?, name));
        names.into_iter().find_map(found).ok_or_else(|| {
            let message =
                format!("it has no branch or tag `{reference}`; a commit needs all 40 digits");
            ErrorCode::ConfigurationInvalid.error(message)
        })
    }

    async fn checkout(
        &self,
        scratch: Scratch<'_>,
        wanted: &str,
        limits: Limits,
    ) -> Result<Checkout> {
        let last_word = self.url.trim_end_matches('/').rsplit(['/', '\\', ':', '@']).next();
        let name =
            last_word.and_then(|word| SkillName::transliterate(word.trim_end_matches(".git")));
        let name = name.as_ref().map_or("repository", SkillName::as_str);
        Checkout::fetch(scratch, wanted, (name, &self.subfolder), limits).await
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let waited = humantime::format_duration(self.timeout);
        let late = |_| Err(ErrorCode::RequestTimeout.error(format_args!("not done in {waited}")));
        let outcome = tokio::time::timeout(self.timeout, work).await.unwrap_or_else(late);
        outcome.map_err(|error| error.at(self.location()))
    }
}

#[async_trait]
impl Source for Git {
    fn location(&self) -> String {
        let url = login(&self.url).map_or(self.url.clone(), |l| self.url.replacen(l, "***", 1));
        match (self.reference.as_str(), self.subfolder.as_str()) {
            ("HEAD", "") => format!("git+{url}"),
            (reference, "") => format!("git+{url}#{reference}"),
            (reference, subfolder) => format!("git+{url}#{reference}:{subfolder}"),
        }
    }

    fn kind(&self) -> &'static str {
        "git"
    }

    fn identity(&self) -> Digest {
        let max_age = format!("{:?}", self.max_age);
        // The number rises when a commit comes to be read differently, so that no cache has it the old way.
        Digest::of_parts(["git 2", &self.url, &self.reference, &self.subfolder, &max_age])
    }

    fn has_scopes(&self) -> bool {
        false
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        let listing = self.in_time(async {
            let scratch = Scratch::new(&self.url, self.timeout).await?;
            let (commit, name) = self.resolve(&scratch).await?;
            if query.known == Some(&commit) {
                return Ok(Listing::unchanged(commit));
            }
            let mut latest = self.latest.lock().await;
            let checkout = match latest.take().filter(|latest| latest.commit == commit) {
                Some(checkout) => latest.insert(checkout),
                None => latest.insert(self.checkout(scratch, &name, query.limits).await?),
            };
            Ok(Listing {
                inventory: Some(checkout.inventory.clone()),
                artifacts: checkout.artifacts.clone().into_iter().collect(),
                ..Listing::unchanged(&checkout.commit)
            })
        });
        let fresh_for = if is_commit(&self.reference) { Duration::MAX } else { self.max_age };
        Ok(Listing { fresh_for, retention: Retention::Cache, ..listing.await? })
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        self.in_time(async {
            let find = |checkout: &Checkout| checkout.artifacts.get(&release.digest?).cloned();
            let mut latest = self.latest.lock().await;
            let commit = release.location.lines().nth(1).filter(|commit| is_commit(commit));
            if let (None, Some(commit)) = (latest.as_ref().and_then(find), commit) {
                let scratch = Scratch::new(&self.url, self.timeout).await?;
                *latest = Some(self.checkout(scratch, commit, *limits).await?);
            }
            let gone = || ErrorCode::VersionUnavailable.error("that commit has no such release");
            let bytes = latest.as_ref().and_then(find).ok_or_else(gone)?;
            // It is a plain tar, so it may be as large as a download and its files together.
            let limit = limits.artifact_bytes.saturating_add(limits.unpacked_bytes);
            if bytes.len() as u64 > limit {
                Err(too_large("it", limit))
            } else {
                Ok(Artifact::new(bytes))
            }
        })
        .await
    }
}

impl fmt::Debug for Git {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Git").field(&self.location()).finish()
    }
}

fn is_commit(reference: &str) -> bool {
    reference.len() == 40 && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The `user:password` of an HTTP URL. A token is often given as the user alone.
fn login(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let (login, _) = rest.rsplit_once('@')?;
    (scheme.starts_with("http") || login.contains(':')).then_some(login)
}
