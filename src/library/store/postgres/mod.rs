//! A library in two tables. Each request is one statement in one round trip, with nothing kept in
//! the session, so a transaction pooler can sit in between.

mod tls;

use std::error::Error as _;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{BlobId, IndexRead, Store, tag_of};
use crate::error::{Error, ErrorCode, Result};
use crate::remote::{Address, CONNECT_TIMEOUT, Link};
use crate::skill::Digest;

const FORM: &str = "USER[:PASSWORD]@HOST[:PORT]/DATABASE[?sslmode=MODE&sslrootcert=FILE]";

/// Hosts put these in their URLs for Prisma's pool or for their own statistics. None bears on us.
const IGNORED: [&str; 5] =
    ["pgbouncer", "supa", "connection_limit", "pool_timeout", "statement_cache_size"];

/// Without the lock, writers that create a table at the same time fail each other.
const CREATE: &str = "
    SELECT pg_advisory_xact_lock(hashtext('skillbelt'));
    CREATE TABLE IF NOT EXISTS {index} (
        one boolean PRIMARY KEY DEFAULT true CHECK (one), tag text NOT NULL, data bytea NOT NULL);
    CREATE TABLE IF NOT EXISTS {blobs} (id text PRIMARY KEY, data bytea NOT NULL)";

/// A library in PostgreSQL.
pub struct Postgres {
    address: Address,
    /// Without one, the tables are where the `search_path` leads.
    schema: Option<String>,
    config: Config,
    tls: MakeRustlsConnect,
    link: Link<Connection>,
}

struct Connection {
    client: Client,
    driver: AbortHandle,
}

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

impl Postgres {
    /// Takes `postgres://USER[:PASSWORD]@HOST[:PORT]/DATABASE`, with the options `namespace` and
    /// `schema` beside libpq's usual ones. It connects when it is first used.
    pub fn new(url: &str) -> Result<Self> {
        let mut address = Address::parse(url, &["postgres", "postgresql"])?;
        let (mode, tls) = tls::configure(&mut address)?;
        let schema = address.take("schema");
        for option in IGNORED {
            address.take(option);
        }
        let is_refused = |pair: &&String| format!("postgres://?{pair}").parse::<Config>().is_err();
        if let Some(pair) = address.query.iter().find(is_refused) {
            return Err(Address::bad_option(pair, "is unknown, or has a value that it can't take"));
        }
        let mut config: Config = address.expose().parse().map_err(|_| address.refused(FORM))?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        config.ssl_mode(mode);
        Ok(Self { address, schema, config, tls, link: Link::default() })
    }

    async fn connect(&self) -> Result<Connection> {
        let (client, driver) = self.config.connect(self.tls.clone()).await.map_err(failure)?;
        Ok(Connection { client, driver: tokio::spawn(driver).abort_handle() })
    }

    fn with_tables(&self, sql: &str) -> String {
        let quote = |schema: &String| format!("\"{}\".", schema.replace('"', "\"\""));
        let schema = self.schema.as_ref().map(quote).unwrap_or_default();
        let table = |name| format!("{schema}\"{}_{name}\"", self.address.namespace);
        sql.replace("{index}", &table("index")).replace("{blobs}", &table("blobs"))
    }

    /// Tables that aren't there yet are created for an `INSERT`, and otherwise have no rows.
    async fn query(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>> {
        let sql = &self.with_tables(sql);
        let request = |connection: Arc<Connection>| async move {
            let client = &connection.client;
            match client.query_typed(sql, parameters).await {
                Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                    if !sql.starts_with("INSERT") {
                        return Ok(Vec::new());
                    }
                    client.batch_execute(&self.with_tables(CREATE)).await.map_err(failure)?;
                    client.query_typed(sql, parameters).await.map_err(failure)
                }
                outcome => outcome.map_err(failure),
            }
        };
        self.link.send(|| self.connect(), request).await
    }
}

#[async_trait]
impl Store for Postgres {
    fn location(&self) -> String {
        self.address.to_string()
    }

    fn kind(&self) -> &'static str {
        "postgres"
    }

    fn identity(&self) -> Digest {
        self.address.identity
    }

    async fn read_index(&self, known: Option<&str>) -> Result<IndexRead> {
        let sql = "SELECT tag, CASE WHEN tag IS DISTINCT FROM $1 THEN data END FROM {index}";
        let Some(row) = self.query(sql, &[(&known, Type::TEXT)]).await?.pop() else {
            return Ok(IndexRead::Missing);
        };
        Ok(match column::<Option<Vec<u8>>>(&row, 1)? {
            Some(bytes) => IndexRead::Found { tag: column(&row, 0)?, bytes: bytes.into() },
            None => IndexRead::Unchanged,
        })
    }

    async fn swap_index(&self, expected: Option<&str>, index: Bytes) -> Result<bool> {
        let (tag, data) = (tag_of(&index), &*index);
        let values: [Parameter<'_>; _] =
            [(&tag, Type::TEXT), (&data, Type::BYTEA), (&expected, Type::TEXT)];
        let sql = match expected {
            Some(_) => "UPDATE {index} SET tag = $1, data = $2 WHERE tag = $3 RETURNING 1",
            None => {
                "INSERT INTO {index} (tag, data) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1"
            }
        };
        Ok(!self.query(sql, &values).await?.is_empty())
    }

    async fn get_blob(&self, id: BlobId) -> Result<Option<Bytes>> {
        let sql = "SELECT data FROM {blobs} WHERE id = $1";
        let row = self.query(sql, &[(&id.to_string(), Type::TEXT)]).await?.pop();
        row.map(|row| column::<Vec<u8>>(&row, 0).map(Bytes::from)).transpose()
    }

    async fn put_blob(&self, id: BlobId, bytes: Bytes) -> Result<()> {
        let sql = "INSERT INTO {blobs} (id, data) VALUES ($1, $2) \
                   ON CONFLICT (id) DO UPDATE SET data = excluded.data";
        self.query(sql, &[(&id.to_string(), Type::TEXT), (&&*bytes, Type::BYTEA)]).await.map(drop)
    }

    async fn delete_blob(&self, id: BlobId) -> Result<()> {
        let sql = "DELETE FROM {blobs} WHERE id = $1";
        self.query(sql, &[(&id.to_string(), Type::TEXT)]).await.map(drop)
    }

    async fn list_blobs(&self) -> Result<Vec<BlobId>> {
        let rows = self.query("SELECT id FROM {blobs}", &[]).await?;
        Ok(rows.iter().filter_map(|row| column::<&str>(row, 0).ok()?.parse().ok()).collect())
    }
}

fn column<'a, T: FromSql<'a>>(row: &'a Row, at: usize) -> Result<T> {
    row.try_get(at).map_err(|error| ErrorCode::CatalogInvalid.error(error))
}

fn failure(error: tokio_postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else {
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        // The driver has no kind to match on for a password that the URL lacks.
        let code = match cause.contains("password missing") {
            true => ErrorCode::AuthenticationFailed,
            false => ErrorCode::OriginUnavailable,
        };
        return code.error(format_args!("{error}{cause}"));
    };
    // By the classes of SQLSTATE.
    let code = match refusal.code().code().split_at_checked(2).unwrap_or_default() {
        ("28", _) => ErrorCode::AuthenticationFailed,
        ("42", "501") => ErrorCode::AuthorizationDenied,
        ("3D" | "3F" | "42", _) => ErrorCode::ConfigurationInvalid,
        _ => ErrorCode::OriginUnavailable,
    };
    code.error(refusal.message())
}

/// The driver would otherwise wait for answers that nobody wants, from a peer that may be gone.
impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Postgres").field(&self.address).finish()
    }
}
