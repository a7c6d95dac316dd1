//! A library in two collections. Writes wait for a majority's journals and reads go to the primary,
//! whatever the URL says. A blob that is too large for one document is split, with its head written last.

use std::collections::BTreeSet;
use std::fmt;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryStreamExt;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Document, doc};
use mongodb::error::{ErrorKind, WriteFailure};
use mongodb::options::{
    Acknowledgment, ClientOptions, ConnectionString, Hint, ReadPreference, WriteConcern,
};
use mongodb::{Client, Collection, Database};
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::{BlobId, IndexRead, Store, tag_of};
use crate::error::{Error, ErrorCode, Result};
use crate::remote::{Address, CONNECT_TIMEOUT};
use crate::skill::{Digest, too_large};

const FORM: &str = "[USER:PASSWORD@]HOST[:PORT][/DATABASE][?OPTIONS]";

/// A document holds 16 MiB in all.
const MAX_DATA: usize = 15 << 20;
const INDEX_ID: &str = "index";

const UNAUTHORIZED: i32 = 13;
const DUPLICATE_KEY: i32 = 11000;

/// A library in MongoDB.
pub struct MongoDb {
    address: Address,
    settings: ConnectionString,
    /// The driver reconnects by itself, but can only be started inside a runtime.
    database: OnceCell<Database>,
}

#[derive(Deserialize)]
struct StoredIndex {
    tag: String,
    data: Option<Binary>,
}

#[derive(Deserialize)]
struct Part {
    parts: u32,
    data: Binary,
}

impl MongoDb {
    /// Takes a `mongodb://` or `mongodb+srv://` connection string, with the option `namespace`
    /// beside the usual ones. The database is `skillbelt` unless it names one. It connects when it is
    /// first used.
    pub fn new(url: &str) -> Result<Self> {
        let address = Address::parse(url, &["mongodb", "mongodb+srv"])?;
        let settings =
            ConnectionString::parse(address.expose()).map_err(|_| address.refused(FORM))?;
        Ok(Self { address, settings, database: OnceCell::new() })
    }

    async fn collection<T: Send + Sync>(&self, name: &str) -> Result<Collection<T>> {
        let start = || async {
            let mut options = ClientOptions::parse(self.settings.clone()).await?;
            options.connect_timeout.get_or_insert(CONNECT_TIMEOUT);
            options.server_selection_timeout.get_or_insert(CONNECT_TIMEOUT);
            options.selection_criteria = Some(ReadPreference::Primary.into());
            let durable = WriteConcern::builder().w(Acknowledgment::Majority).journal(true);
            options.write_concern = Some(durable.build());
            let client = Client::with_options(options)?;
            Ok(client.default_database().unwrap_or_else(|| client.database("skillbelt")))
        };
        let database = self.database.get_or_try_init(start).await.map_err(failure)?;
        Ok(database.collection(&format!("{}_{name}", self.address.namespace)))
    }
}

#[async_trait]
impl Store for MongoDb {
    fn location(&self) -> String {
        self.address.to_string()
    }

    fn kind(&self) -> &'static str {
        "mongodb"
    }

    fn identity(&self) -> Digest {
        self.address.identity
    }

    async fn read_index(&self, known: Option<&str>) -> Result<IndexRead> {
        let data = doc! { "$cond": [{ "$eq": ["$tag", { "$literal": known }] }, null, "$data"] };
        let index = self.collection("index").await?;
        let found =
            index.find_one(doc! { "_id": INDEX_ID }).projection(doc! { "tag": 1, "data": data });
        Ok(match found.await.map_err(failure)? {
            None => IndexRead::Missing,
            Some(StoredIndex { data: None, .. }) => IndexRead::Unchanged,
            Some(StoredIndex { tag, data: Some(data) }) => {
                IndexRead::Found { tag, bytes: data.bytes.into() }
            }
        })
    }

    async fn swap_index(&self, expected: Option<&str>, index: Bytes) -> Result<bool> {
        if index.len() > MAX_DATA {
            return Err(too_large("the library's compressed index", MAX_DATA as u64));
        }
        let new = doc! { "_id": INDEX_ID, "tag": tag_of(&index), "data": binary(&index) };
        let index = self.collection("index").await?;
        let Some(tag) = expected else {
            return match index.insert_one(new).await {
                Err(error) if code(&error) == Some(DUPLICATE_KEY) => Ok(false),
                outcome => outcome.map(|_| true).map_err(failure),
            };
        };
        let replaced = index.replace_one(doc! { "_id": INDEX_ID, "tag": tag }, new).await;
        Ok(replaced.map_err(failure)?.matched_count == 1)
    }

    async fn get_blob(&self, id: BlobId) -> Result<Option<Bytes>> {
        let blobs = self.collection::<Part>("blobs").await?;
        let (mut bytes, mut at, mut parts) = (Vec::new(), 0, 1);
        while at < parts {
            let part = blobs.find_one(part(id, at as usize)).await.map_err(failure)?;
            let Some(part) = part else { return Ok(None) };
            bytes.extend(part.data.bytes);
            (at, parts) = (at + 1, part.parts);
        }
        Ok(Some(bytes.into()))
    }

    async fn put_blob(&self, id: BlobId, bytes: Bytes) -> Result<()> {
        let blobs = self.collection("blobs").await?;
        let parts = bytes.len().div_ceil(MAX_DATA).max(1);
        for at in (0..parts).rev() {
            let data = &bytes[at * MAX_DATA..bytes.len().min((at + 1) * MAX_DATA)];
            let document = doc! { "parts": parts as i64, "data": binary(data) };
            blobs.replace_one(part(id, at), document).upsert(true).await.map_err(failure)?;
        }
        Ok(())
    }

    async fn delete_blob(&self, id: BlobId) -> Result<()> {
        // `0` is the character after `/`.
        let parts = doc! { "_id": { "$gte": format!("{id}/"), "$lt": format!("{id}0") } };
        let blobs = self.collection::<Document>("blobs").await?;
        blobs.delete_many(parts).await.map(drop).map_err(failure)
    }

    async fn list_blobs(&self) -> Result<Vec<BlobId>> {
        let (blobs, by_id) = (self.collection::<Document>("blobs").await?, doc! { "_id": 1 });
        let parts = blobs.find(doc! {}).projection(by_id.clone()).hint(Hint::Keys(by_id)).await;
        let parts: Vec<_> = parts.map_err(failure)?.try_collect().await.map_err(failure)?;
        let id = |part: &Document| part.get_str("_id").ok()?.split_once('/')?.0.parse().ok();
        Ok(parts.iter().filter_map(id).collect::<BTreeSet<_>>().into_iter().collect())
    }
}

fn part(id: BlobId, at: usize) -> Document {
    doc! { "_id": format!("{id}/{at}") }
}

fn binary(bytes: &[u8]) -> Binary {
    Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() }
}

fn code(error: &mongodb::error::Error) -> Option<i32> {
    match &*error.kind {
        ErrorKind::Command(error) => Some(error.code),
        ErrorKind::Write(WriteFailure::WriteError(error)) => Some(error.code),
        _ => None,
    }
}

fn failure(error: mongodb::error::Error) -> Error {
    let code = match &*error.kind {
        ErrorKind::Authentication { .. } => ErrorCode::AuthenticationFailed,
        ErrorKind::InvalidArgument { .. }
        | ErrorKind::InvalidTlsConfig { .. }
        | ErrorKind::IncompatibleServer { .. } => ErrorCode::ConfigurationInvalid,
        _ if code(&error) == Some(UNAUTHORIZED) => ErrorCode::AuthorizationDenied,
        _ => ErrorCode::OriginUnavailable,
    };
    code.error(format_args!("{:.400}", error.kind.to_string()))
}

impl fmt::Debug for MongoDb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MongoDb").field(&self.address).finish()
    }
}
