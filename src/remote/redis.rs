//! A Redis server or cluster, for the store and the cache. The caller bounds each request in time.

use std::fmt;

pub(crate) use redis::FromRedisValue as Reply;
use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, ErrorKind, IntoConnectionInfo, RedisError};

use super::{Address, CONNECT_TIMEOUT, Link};
use crate::error::{Error, ErrorCode, Result};

pub(crate) struct Server {
    pub address: Address,
    client: Client,
    link: Link<Connection>,
}

enum Client {
    Single(Box<redis::Client>),
    Cluster(Box<ClusterClient>),
}

#[derive(Clone)]
enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Server {
    pub(crate) fn new(url: &str) -> Result<Self> {
        let address = Address::parse(url, &["redis", "rediss", "redis+cluster", "rediss+cluster"])?;
        address.no_other_options("`namespace`")?;
        if address.scheme.starts_with("rediss") {
            // The driver uses the process's provider, and panics if a build has two and no default.
            rustls::crypto::aws_lc_rs::default_provider().install_default().ok();
        }
        // Requests share a connection, where Nagle's algorithm would hold one back behind another.
        let tcp = TcpSettings::default().set_nodelay(true);
        let client = match address.scheme.strip_suffix("+cluster") {
            None => address
                .expose()
                .into_connection_info()
                .and_then(|info| redis::Client::open(info.set_tcp_settings(tcp)))
                .map(|one| Client::Single(one.into())),
            Some(scheme) => {
                let node = |host: &str| {
                    Address { scheme: scheme.into(), hosts: host.into(), ..address.clone() }
                        .expose()
                };
                let cluster = ClusterClient::builder(address.hosts.split(',').map(node))
                    .connection_timeout(CONNECT_TIMEOUT)
                    .tcp_settings(tcp)
                    .retries(4)
                    .min_retry_wait(20)
                    .max_retry_wait(250);
                cluster.build().map(|cluster| Client::Cluster(cluster.into()))
            }
        };
        let client = client.map_err(|_| address.refused("[[USER]:PASSWORD@]HOST[:PORT][/DB]"))?;
        Ok(Self { address, client, link: Link::default() })
    }

    /// Runs a command that is safe to repeat.
    pub(crate) async fn run<T: Reply>(&self, name: &str, args: &[&[u8]]) -> Result<T> {
        let mut command = redis::cmd(name);
        let command = &*args.iter().fold(&mut command, |command, arg| command.arg(*arg));
        let request = |connection: std::sync::Arc<Connection>| async move {
            match (*connection).clone() {
                Connection::Single(mut single) => command.query_async(&mut single).await,
                Connection::Cluster(mut cluster) => command.query_async(&mut cluster).await,
            }
            .map_err(failure)
        };
        self.link.send(|| self.connect(), request).await
    }

    async fn connect(&self) -> Result<Connection> {
        match &self.client {
            Client::Single(client) => {
                let config = AsyncConnectionConfig::new()
                    .set_connection_timeout(Some(CONNECT_TIMEOUT))
                    .set_response_timeout(None);
                let connection = client.get_multiplexed_async_connection_with_config(&config);
                connection.await.map(Connection::Single)
            }
            Client::Cluster(client) => client.get_async_connection().await.map(Connection::Cluster),
        }
        .map_err(failure)
    }
}

fn failure(error: RedisError) -> Error {
    // The cluster client reports a refused login as an I/O error that quotes the refusal, which
    // from a server without `AUTH` quotes the password.
    let text = error.to_string();
    let is_login = text.contains("AUTH") || text.contains("WRONGPASS");
    if is_login || error.kind() == ErrorKind::AuthenticationFailed {
        return ErrorCode::AuthenticationFailed.error("Redis wants another user name or password");
    }
    match error.code() {
        Some("NOPERM") => ErrorCode::AuthorizationDenied.error(error),
        Some("OOM") => ErrorCode::LimitExceeded.error(error),
        Some("WRONGTYPE") => ErrorCode::ConfigurationInvalid
            .error("another program uses these keys; choose another `namespace`"),
        Some("MOVED") => ErrorCode::OriginUnavailable
            .error("the key is on another node; name a cluster with `redis+cluster://`"),
        _ => ErrorCode::OriginUnavailable.error(error),
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
