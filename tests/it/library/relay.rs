//! Stands between a client and a server on loopback, and counts what crosses.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Traffic {
    /// How often a server began to answer.
    pub round_trips: usize,
    /// In both directions.
    pub bytes: usize,
}

pub struct Relay {
    /// The URL that it was given, with its own port in place of the server's.
    pub url: String,
    traffic: Arc<Mutex<Traffic>>,
}

impl Relay {
    pub async fn new(url: &str) -> Self {
        let port = url.split_once("127.0.0.1:").unwrap().1;
        let server = format!("127.0.0.1:{}", &port[..port.find(['/', '?', '&']).unwrap()]);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = url.replace(&server, &listener.local_addr().unwrap().to_string());
        let relay = Self { url, traffic: Arc::default() };
        let traffic = relay.traffic.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, server.clone(), traffic.clone()));
            }
        });
        relay
    }

    /// The median of 21 runs of `work`, which leaves out a driver's heartbeats.
    pub async fn cost(&self, mut work: impl AsyncFnMut()) -> Traffic {
        let mut costs = Vec::new();
        for _ in 0..21 {
            *self.traffic.lock().unwrap() = Traffic::default();
            work().await;
            costs.push(*self.traffic.lock().unwrap());
        }
        costs.sort();
        costs[10]
    }
}

async fn carry(
    mut client: TcpStream,
    server: String,
    traffic: Arc<Mutex<Traffic>>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut request, mut answer, mut is_awaited) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        let (bytes, is_answer) = tokio::select! {
            size = client.read(&mut request) => (&request[..size?], false),
            size = server.read(&mut answer) => (&answer[..size?], true),
        };
        if bytes.is_empty() {
            return Ok(());
        }
        {
            let mut traffic = traffic.lock().unwrap();
            traffic.round_trips += usize::from(is_awaited && is_answer);
            traffic.bytes += bytes.len();
        }
        is_awaited = !is_answer;
        if is_answer { &mut client } else { &mut server }.write_all(bytes).await?;
    }
}
