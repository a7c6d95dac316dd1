//! A library in a bucket. The index is swapped by a conditional write on its ETag.

use std::error::Error as _;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting, AwsCredential};
use object_store::path::Path;
use object_store::{
    ClientConfigKey, Error as Failure, GetOptions, ObjectStore, ObjectStoreExt, PutMode,
    RetryConfig, StaticCredentialProvider, UpdateVersion,
};
use tokio::sync::OnceCell;

use super::{BlobId, IndexRead, Store};
use crate::error::{Error, ErrorCode, Result};
use crate::remote::{Address, CONNECT_TIMEOUT};
use crate::skill::Digest;

const FORM: &str = "[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=REGION]";
const WRONG_TAG: &str = "\"00000000000000000000000000000000\"";

/// A library in S3, or in a server that speaks its API and honours conditional writes. One that
/// ignores them is only read.
pub struct S3 {
    address: Address,
    bucket: AmazonS3,
    root: Path,
    /// Set once the server has been seen to honour conditional writes.
    is_checked: OnceCell<()>,
}

impl S3 {
    /// Takes `s3://[KEY:SECRET@]BUCKET[/PREFIX]`, with the options `endpoint`, `region` and
    /// `namespace`. What the URL leaves out comes from the `AWS_*` variables, and credentials
    /// failing that from the machine's role. It connects when it is first used.
    pub fn new(url: &str) -> Result<Self> {
        let mut address = Address::parse(url, &["s3"])?;
        let retry =
            RetryConfig { max_retries: 3, retry_timeout: CONNECT_TIMEOUT, ..<_>::default() };
        let seconds = |time: Duration| format!("{}s", time.as_secs());
        let mut builder = AmazonS3Builder::from_env()
            .with_bucket_name(&address.hosts)
            .with_retry(retry)
            .with_config(Setting::Client(ClientConfigKey::ConnectTimeout), seconds(CONNECT_TIMEOUT))
            // The library's own timeout bounds each request.
            .with_config(Setting::Client(ClientConfigKey::Timeout), "1day");
        for (option, setting) in [("endpoint", Setting::S3Endpoint), ("region", Setting::Region)] {
            if let Some(value) = address.take(option) {
                builder = builder.with_config(setting, value);
            }
        }
        address.no_other_options("`endpoint`, `region` and `namespace`")?;
        if let Some(credentials) = &address.credentials {
            let (key, secret) = credentials.split_once(':').ok_or_else(|| address.refused(FORM))?;
            let (key_id, secret_key) = (Address::decode(key), Address::decode(secret));
            let credential = AwsCredential { key_id, secret_key, token: None };
            builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(credential)));
        }

        let get = |setting| builder.get_config_value(&setting);
        let endpoint = get(Setting::S3Endpoint).or(get(Setting::Endpoint));
        let endpoint = endpoint.map(|endpoint| url::Url::parse(&endpoint)).transpose();
        let endpoint = endpoint.map_err(|_| address.refused(FORM))?;
        let is_bucket = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let is_http = |url: &url::Url| ["http", "https"].contains(&url.scheme());
        if address.hosts.is_empty()
            || !address.hosts.chars().all(is_bucket)
            || !endpoint.iter().all(is_http)
        {
            return Err(address.refused(FORM));
        }
        let from_environment = format!("{endpoint:?} {:?}", get(Setting::AccessKeyId));
        address.identity = Digest::of_parts([url, &from_environment]);

        let root = Path::from_url_path(format!(
            "{}/{}",
            address.path.trim_matches('/'),
            address.namespace
        ));
        // Whoever names an `http://` endpoint has chosen plain HTTP.
        let bucket =
            builder.with_allow_http(endpoint.is_some_and(|url| url.scheme() == "http")).build();
        let bucket = bucket.map_err(|error| ErrorCode::ConfigurationInvalid.error(error))?;
        let root = root.map_err(|_| address.refused(FORM))?;
        Ok(Self { address, bucket, root, is_checked: OnceCell::new() })
    }

    /// Writes `bytes` if the object has the tag `expected`, or for `None` isn't there.
    async fn put_if(&self, path: &Path, expected: Option<&str>, bytes: Bytes) -> Result<bool> {
        let update = |tag: &str| UpdateVersion { e_tag: Some(tag.to_owned()), version: None };
        let mode = expected.map(update).map_or(PutMode::Create, PutMode::Update);
        match self.bucket.put_opts(path, bytes.into(), mode.into()).await {
            Ok(_) => Ok(true),
            Err(Failure::Precondition { .. } | Failure::AlreadyExists { .. }) => Ok(false),
            Err(error) => Err(failure(error)),
        }
    }

    /// Some servers accept a condition and ignore it, so that of two racing writers both are told
    /// that they won. Before the first write, makes two that must be refused, to a spare object.
    async fn check_conditions(&self) -> Result<()> {
        let check = async || {
            let probe = self.root.clone().join("probe");
            let put = |expected| self.put_if(&probe, expected, Bytes::from_static(b"probe"));
            let ignored = if put(None).await? && put(None).await? {
                "If-None-Match"
            } else if put(Some(WRONG_TAG)).await? {
                "If-Match"
            } else {
                return Ok(());
            };
            Err(ErrorCode::ConfigurationInvalid.error(format_args!(
                "the server ignores `{ignored}` on conditional writes, and would lose racing ones, \
                 so the library was not changed; upgrade the server, or use another store"
            )))
        };
        self.is_checked.get_or_try_init(check).await.copied()
    }

    fn index(&self) -> Path {
        self.root.clone().join("index.json.gz")
    }

    fn blobs(&self) -> Path {
        self.root.clone().join("blobs")
    }

    fn blob(&self, id: BlobId) -> Path {
        self.blobs().join(id.to_string())
    }
}

#[async_trait]
impl Store for S3 {
    fn location(&self) -> String {
        self.address.to_string()
    }

    fn kind(&self) -> &'static str {
        "s3"
    }

    fn identity(&self) -> Digest {
        self.address.identity
    }

    async fn read_index(&self, known: Option<&str>) -> Result<IndexRead> {
        let options = GetOptions { if_none_match: known.map(str::to_owned), ..<_>::default() };
        match self.bucket.get_opts(&self.index(), options).await {
            Ok(found) => {
                let untagged = || ErrorCode::CatalogInvalid.error("the server sent no ETag");
                let tag = found.meta.e_tag.clone().ok_or_else(untagged)?;
                Ok(IndexRead::Found { tag, bytes: found.bytes().await.map_err(failure)? })
            }
            Err(Failure::NotModified { .. }) => Ok(IndexRead::Unchanged),
            Err(Failure::NotFound { .. }) => Ok(IndexRead::Missing),
            Err(error) => Err(failure(error)),
        }
    }

    async fn swap_index(&self, expected: Option<&str>, index: Bytes) -> Result<bool> {
        self.check_conditions().await?;
        self.put_if(&self.index(), expected, index).await
    }

    async fn get_blob(&self, id: BlobId) -> Result<Option<Bytes>> {
        match self.bucket.get(&self.blob(id)).await {
            Ok(found) => found.bytes().await.map(Some).map_err(failure),
            Err(Failure::NotFound { .. }) => Ok(None),
            Err(error) => Err(failure(error)),
        }
    }

    async fn put_blob(&self, id: BlobId, bytes: Bytes) -> Result<()> {
        self.check_conditions().await?;
        self.bucket.put(&self.blob(id), bytes.into()).await.map(drop).map_err(failure)
    }

    async fn delete_blob(&self, id: BlobId) -> Result<()> {
        match self.bucket.delete(&self.blob(id)).await {
            Ok(()) | Err(Failure::NotFound { .. }) => Ok(()),
            Err(error) => Err(failure(error)),
        }
    }

    async fn list_blobs(&self) -> Result<Vec<BlobId>> {
        let objects: Vec<_> =
            self.bucket.list(Some(&self.blobs())).try_collect().await.map_err(failure)?;
        Ok(objects.iter().filter_map(|object| object.location.filename()?.parse().ok()).collect())
    }
}

/// Of a server's answer only the code is kept: the rest can quote the request and its session token.
fn failure(error: Failure) -> Error {
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = cause.map_or(error.to_string(), ToString::to_string);
    let tagged = cause.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
    let why = tagged.map_or(cause.split('<').next().unwrap_or_default(), |(code, _)| code);
    match (why, error) {
        ("NoSuchBucket", _) => ErrorCode::ConfigurationInvalid.error("the bucket doesn't exist"),
        ("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken", _)
        | (_, Failure::Unauthenticated { .. }) => ErrorCode::AuthenticationFailed.error(why),
        ("AccessDenied", _) | (_, Failure::PermissionDenied { .. }) => {
            ErrorCode::AuthorizationDenied.error(why)
        }
        _ => ErrorCode::OriginUnavailable.error(format_args!("{why:.300}")),
    }
}

impl fmt::Debug for S3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("S3").field(&self.address).finish()
    }
}
