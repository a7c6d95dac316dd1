use std::convert::Infallible;
use std::future::pending;
use std::net::SocketAddr;

use axum::body::Body;
use axum::routing::{get, post};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::*;

const PATIENCE: Duration = Duration::from_millis(200);

/// One connection at a time, so that an answer shows that the client before it was dropped.
async fn start(stop: impl Future<Output = ()> + Send + 'static) -> (SocketAddr, JoinHandle<()>) {
    let endless = || stream::repeat(Ok::<_, Infallible>(Bytes::from(vec![0; 1 << 16])));
    let slow = || {
        stream::iter(["first", "last"]).then(async |word| {
            sleep(PATIENCE * 2).await;
            Ok::<_, Infallible>(word)
        })
    };
    let router = Router::new()
        .route("/echo", post(async |body: Bytes| body))
        .route("/endless", get(move || async move { Body::from_stream(endless()) }))
        .route("/slow", get(move || async move { Body::from_stream(slow()) }));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let bounds = Bounds { connections: 1, patience: PATIENCE };
    (listener.local_addr().unwrap(), tokio::spawn(bounds.serve(listener, router, stop)))
}

async fn send(address: SocketAddr, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

async fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    timeout(Duration::from_secs(60), stream.read_to_string(&mut text)).await.unwrap().unwrap();
    text
}

#[tokio::test]
async fn a_client_that_keeps_us_waiting_loses_its_place() {
    let (address, _server) = start(pending()).await;
    let whole = "POST /echo HTTP/1.1\r\ncontent-length: 5\r\n\r\nhello";
    let (half_a_head, half_a_body) = (&whole[..10], &whole[..whole.len() - 1]);
    for said in ["", half_a_head, half_a_body, whole, "GET /endless HTTP/1.1\r\n\r\n"] {
        let _waiting = send(address, said).await;
        assert!(rest(send(address, whole).await).await.ends_with("hello"), "{said}");
    }
}

#[tokio::test]
async fn a_stop_closes_the_port_and_lets_a_slow_response_finish() {
    let (stop, stopped) = oneshot::channel();
    let (address, server) = start(async { stopped.await.unwrap() }).await;
    let mut stream = send(address, "GET /slow HTTP/1.1\r\n\r\n").await;
    stream.read_u8().await.unwrap();
    stop.send(()).unwrap();
    assert!(rest(stream).await.ends_with("last\r\n0\r\n\r\n"));
    server.await.unwrap();
    TcpStream::connect(address).await.unwrap_err();
}
