//! How every server takes connections, and what a client can make it hold. A client that keeps us
//! waiting is dropped; a handler or a streamed response may take as long as it likes.

#[cfg(feature = "mcp")]
mod backlog;
mod patience;
#[cfg(test)]
mod tests;

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
#[cfg(feature = "mcp")]
pub(crate) use backlog::{Backlog, Share};
use futures_util::FutureExt;
use futures_util::future::{Either, select};
use hyper::Request;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use patience::Impatient;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// More wait in the system's queue.
    pub connections: usize,
    /// For a request's head to arrive, and for any progress in sending a body or reading one.
    pub patience: Duration,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { connections: 4096, patience: Duration::from_secs(30) }
    }
}

impl Bounds {
    /// Answers requests until `stop`, then closes the port and finishes those that have begun.
    /// Dropping the future ends every connection at once.
    pub(crate) async fn serve(
        self,
        mut listener: TcpListener,
        router: Router,
        stop: impl Future<Output = ()> + Send + 'static,
    ) {
        let (stop, mut open) = (stop.shared(), JoinSet::new());
        loop {
            let next = async {
                while open.try_join_next().is_some() {}
                if open.len() >= self.connections {
                    open.join_next().await;
                }
                // Unlike tokio's, this one outlasts a shortage of file descriptors.
                Listener::accept(&mut listener).await
            };
            let stream = match select(stop.clone(), pin!(next)).await {
                Either::Left(_) => break,
                Either::Right(((stream, _), _)) => stream,
            };
            open.spawn(self.converse(stream, router.clone(), stop.clone()));
        }
        drop(listener);
        while open.join_next().await.is_some() {}
    }

    async fn converse(self, stream: TcpStream, router: Router, stop: impl Future<Output = ()>) {
        stream.set_nodelay(true).ok();
        let router = TowerToHyperService::new(router);
        let answer = service_fn(|request: Request<_>| {
            router.call(request.map(|body| Impatient::new(body, self.patience)))
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.patience)
            .serve_connection(TokioIo::new(Impatient::new(stream, self.patience)), answer);
        // How a connection ended is its client's business.
        if let Either::Right(((), mut connection)) = select(pin!(connection), pin!(stop)).await {
            connection.as_mut().graceful_shutdown();
            connection.await.ok();
        }
    }
}
