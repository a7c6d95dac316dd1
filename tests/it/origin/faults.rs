//! Networks that misbehave: each fault ends, with its code.

use std::time::Duration;

use skillbelt::cache::{Cache, Disk};
use skillbelt::source::Origin;
use skillbelt::{ErrorCode, Limits};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

use super::host::gzip;
use super::{Host, INDEX, Page, client, code, entry, task};
use crate::support::Tree;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Stalls,
    Trickles,
    HangsUp,
    CutsShort,
    NeverEnds,
    ClaimsTerabytes,
    SpeaksNoHttp,
}

impl Fault {
    async fn commit(self, mut stream: TcpStream) -> std::io::Result<()> {
        let _request = stream.read(&mut [0; 4096]).await?;
        let head = match self {
            Self::Stalls => return stream.read(&mut [0]).await.map(drop),
            Self::HangsUp => return Ok(()),
            Self::SpeaksNoHttp => "SSH-2.0\r\n\r\n",
            Self::Trickles | Self::NeverEnds => "HTTP/1.1 200 OK\r\n\r\n",
            Self::CutsShort => "HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\n{",
            Self::ClaimsTerabytes => "HTTP/1.1 200 OK\r\ncontent-length: 9000000000000\r\n\r\n",
        };
        stream.write_all(head.as_bytes()).await?;
        loop {
            match self {
                Self::NeverEnds => stream.write_all(&[b' '; 65536]).await?,
                Self::Trickles => stream.write_all(b" ").await?,
                _ => return Ok(()),
            }
            sleep(Duration::from_millis(5)).await;
        }
    }

    /// The address of a server that commits it on every connection.
    async fn serve(self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(self.commit(stream));
            }
        });
        address
    }
}

fn small() -> Limits {
    let mut limits = Limits::default();
    (limits.catalog_bytes, limits.artifact_bytes) = (100_000, 100_000);
    limits
}

#[tokio::test]
async fn each_fault_has_its_code_in_a_catalog_and_in_a_download() {
    let faults = [
        (Fault::Stalls, ErrorCode::RequestTimeout),
        (Fault::Trickles, ErrorCode::RequestTimeout),
        (Fault::HangsUp, ErrorCode::OriginUnavailable),
        (Fault::CutsShort, ErrorCode::OriginUnavailable),
        (Fault::SpeaksNoHttp, ErrorCode::OriginUnavailable),
        (Fault::NeverEnds, ErrorCode::LimitExceeded),
        (Fault::ClaimsTerabytes, ErrorCode::LimitExceeded),
    ];
    for (fault, expected) in faults {
        let (address, host, disk) = (fault.serve().await, Host::start().await, Tree::new());
        let mut listed = entry("howdy", b"---");
        listed["url"] = format!("http://{address}/howdy.md").into();
        host.list(listed);
        let patience = if expected == ErrorCode::RequestTimeout { 300 } else { 30_000 };
        for url in [format!("http://{address}"), host.url.clone()] {
            let origin = Origin::builder(url).timeout(Duration::from_millis(patience));
            let origin = origin.allow_private(&address).build().unwrap();
            let client = client(origin).limits(small()).cache(Disk::new(disk.root()));
            assert_eq!(code(task(&client.build().unwrap(), "howdy").await), expected, "{fault:?}");
        }
        assert_eq!(Disk::new(disk.root()).usage().await.unwrap().artifacts, 0);
    }
}

#[tokio::test]
async fn an_index_that_inflates_past_the_limit_is_refused() {
    let host = Host::start().await;
    host.page(INDEX, Page::new(gzip(&vec![b' '; 1 << 20])).header("content-encoding", "gzip"));
    let client = host.builder().limits(small()).build().unwrap();
    assert_eq!(code(client.session("team").await), ErrorCode::LimitExceeded);
}

#[tokio::test]
async fn redirects_end_after_five() {
    let host = Host::start().await;
    host.page(INDEX, Page::redirect(INDEX));
    assert_eq!(code(host.client().session("team").await), ErrorCode::PolicyDenied);
    assert_eq!(host.asked().len(), 6);
}

#[tokio::test]
async fn only_faults_that_may_pass_are_retried() {
    let host = Host::start().await;
    let attempts = async |statuses: &[u16]| {
        let failures =
            statuses.iter().map(|status| Page::status(*status).header("retry-after", "0"));
        host.pages("/index.json", failures.chain([Page::index([])]));
        let origin = Origin::new(format!("{}/index.json", host.url)).unwrap();
        let opened = client(origin).build().unwrap().session("team").await;
        (opened.is_ok(), host.asked().len())
    };
    assert_eq!(attempts(&[503, 429]).await, (true, 3));
    assert_eq!(attempts(&[408, 500, 502]).await, (false, 3));
    for status in [400, 401, 403, 404] {
        assert_eq!(attempts(&[status]).await, (false, 1));
    }
}

#[tokio::test]
async fn a_server_is_never_asked_again_sooner_than_it_allows() {
    let host = Host::start().await;
    let next_hour =
        httpdate::fmt_http_date(std::time::SystemTime::now() + Duration::from_secs(3600));
    for wait in ["20", &next_hour, &u64::MAX.to_string()] {
        host.pages(INDEX, [Page::status(429).header("retry-after", wait), Page::index([])]);
        let origin = Origin::builder(&host.url).timeout(Duration::from_secs(15)).build().unwrap();
        let error = client(origin).build().unwrap().session("team").await.unwrap_err();
        assert!(error.to_string().contains("asks to be left alone for"), "{error}");
        assert_eq!(host.asked().len(), 1);
    }
}

#[tokio::test]
async fn a_cancelled_download_closes_its_connection() {
    let (listener, host) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Host::start().await);
    let address = listener.local_addr().unwrap().to_string();
    let mut listed = entry("howdy", b"---");
    listed["url"] = format!("http://{address}/howdy.md").into();
    let origin = host.list(listed).origin().allow_private(address).build().unwrap();
    let client = client(origin).build().unwrap();
    let requested = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
        stream
    };
    let mut stream = tokio::select! {
        outcome = task(&client, "howdy") => panic!("{outcome:?}"),
        stream = requested => stream,
    };
    assert_eq!(stream.read(&mut [0]).await.unwrap(), 0);
}
