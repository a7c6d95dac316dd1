//! Real servers from PATH, on loopback, each with a password and set up as docs/library.md says.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use mongodb::bson::doc;

use super::handles::{open, upload};
use crate::support::Tree;

/// Has characters that a URL must encode.
pub const PASSWORD: &str = "s3cr3t/p@ss";
pub const ENCODED_PASSWORD: &str = "s3cr3t%2Fp%40ss";
const NOBODY: u32 = 65534;

pub struct Server {
    pub tree: Tree,
    /// Ends where an option can be added.
    url: String,
    nodes: Vec<Command>,
    running: Vec<Child>,
}

impl Server {
    pub async fn redis() -> Self {
        Self::redis_with(1, false).await
    }

    pub async fn redis_cluster() -> Self {
        Self::redis_with(3, false).await
    }

    pub async fn redis_with(nodes: usize, tls: bool) -> Self {
        Self::redis_as("redis-server", nodes, tls).await
    }

    pub async fn redis_as(program: &str, nodes: usize, tls: bool) -> Self {
        let (tree, ports) = (certified(), (0..nodes).map(|_| free_port()).collect::<Vec<_>>());
        let node = |port: &u16| {
            let mut settings = format!(
                "{program} --bind 127.0.0.1 --requirepass {PASSWORD} --appendonly yes \
                 --appendfsync always --appenddirname aof{port} --dbfilename {port}.rdb "
            );
            settings += &match tls {
                false => format!("--port {port}"),
                true => format!(
                    "--port 0 --tls-port {port} --tls-cert-file server.pem --tls-key-file server.key \
                     --tls-ca-cert-file ca.pem --tls-auth-clients no --tls-cluster yes"
                ),
            };
            if nodes > 1 {
                let bus = free_port();
                settings += &format!(
                    " --cluster-enabled yes --cluster-port {bus} --cluster-config-file {port}.conf"
                );
            }
            command(&tree, &settings)
        };
        let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        let scheme = ["redis", if tls { "s" } else { "" }, if nodes > 1 { "+cluster" } else { "" }];
        let url = format!("{}://:{ENCODED_PASSWORD}@{}?", scheme.concat(), hosts.join(","));
        let commands = ports.iter().map(node).collect();
        let server = Self::spawn(tree, url, commands);
        for port in ports {
            listening(port).await;
        }
        if nodes > 1 {
            let tls = if tls { "--tls --cacert ca.pem" } else { "" };
            let hosts = hosts.join(" ");
            let create =
                format!("redis-cli -a {PASSWORD} {tls} --cluster create {hosts} --cluster-yes");
            run(&mut command(&server.tree, &create));
        }
        server.ready().await
    }

    pub async fn postgres() -> Self {
        let (tree, port) = (certified(), free_port());
        tree.file("password", PASSWORD);
        // PostgreSQL refuses to run as root.
        let is_root = tree.root().metadata().unwrap().uid() == 0;
        let unprivileged = |line: &str| {
            let mut command = command(&tree, line);
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        for path in ["", "server.key"].iter().filter(|_| is_root) {
            chown(tree.path(path), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        run(&mut unprivileged(
            "initdb -D data -U test --pwfile password -A scram-sha-256 --no-sync",
        ));
        // The user `server` logs in by the certificate that has that name.
        let rules = "hostssl all server all cert\nhost all all all scram-sha-256\n";
        tree.file("data/pg_hba.conf", rules);
        let node = unprivileged(&format!(
            "postgres -D data -h 127.0.0.1 -p {port} -c unix_socket_directories= -c ssl=on \
             -c ssl_cert_file=../server.pem -c ssl_key_file=../server.key \
             -c ssl_ca_file=../ca.pem -c dynamic_shared_memory_type=mmap"
        ));
        let url = format!("postgres://test:{ENCODED_PASSWORD}@127.0.0.1:{port}/postgres?");
        Self::spawn(tree, url, vec![node]).ready().await
    }

    pub async fn mongodb() -> Self {
        let (tree, port) = (Tree::new(), free_port());
        let line =
            format!("mongod --dbpath . --bind_ip 127.0.0.1 --port {port} --auth --nounixsocket");
        let url =
            format!("mongodb://test:{ENCODED_PASSWORD}@127.0.0.1:{port}/skills?authSource=admin&");
        let nodes = vec![command(&tree, &line)];
        let server = Self::spawn(tree, url, nodes);
        listening(port).await;
        // A server without users lets a local client create an administrator, who creates the rest.
        for (login, user, role, database) in [
            ("", "owner", "userAdminAnyDatabase", "admin"),
            (&format!("owner:{ENCODED_PASSWORD}@"), "test", "readWrite", "skills"),
        ] {
            let client =
                mongodb::Client::with_uri_str(format!("mongodb://{login}127.0.0.1:{port}"));
            let roles = vec![doc! { "role": role, "db": database }];
            let user = doc! { "createUser": user, "pwd": PASSWORD, "roles": roles };
            client.await.unwrap().database("admin").run_command(user).await.unwrap();
        }
        server.ready().await
    }

    pub async fn s3() -> Self {
        let (tree, port) = (Tree::new(), free_port());
        let credentials = serde_json::json!([{ "accessKey": "test", "secretKey": PASSWORD }]);
        let actions = ["Admin", "Read", "Write", "List"];
        let identity =
            serde_json::json!({ "name": "test", "credentials": credentials, "actions": actions });
        tree.file("s3.json", serde_json::json!({ "identities": [identity] }).to_string());
        let mut line = format!(
            "weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3 \
             -s3.port={port} -s3.port.iceberg=0 -s3.config=s3.json -master.volumeSizeLimitMB=256 \
             -master.electionTimeout=1s -volume.max=100 -volume.minFreeSpace=0 \
             -s3.localSocket=s3.sock -filer.localSocket=filer.sock"
        );
        for listener in ["master.port", "volume.port", "filer.port"] {
            line += &format!(" -{listener}={} -{listener}.grpc={}", free_port(), free_port());
        }
        let nodes = vec![command(&tree, &format!("{line} -s3.port.grpc={}", free_port()))];
        let url = format!(
            "s3://test:{ENCODED_PASSWORD}@skills/some/prefix?endpoint=http://127.0.0.1:{port}&"
        );
        Self::spawn(tree, url, nodes).ready().await
    }

    pub fn url(&self, namespace: &str) -> String {
        format!("{}namespace={namespace}", self.url)
    }

    /// Sends SIGKILL.
    pub fn kill(&mut self) {
        for mut child in self.running.drain(..) {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }

    /// Sends SIGSTOP, and waits until it has taken effect.
    pub fn freeze(&self) {
        for id in self.running.iter().map(Child::id) {
            run(&mut command(&self.tree, &format!("kill -STOP {id}")));
            let mut state = command(&self.tree, &format!("ps -o stat= -p {id}"));
            while state.stdout(Stdio::piped()).output().unwrap().stdout[0] != b'T' {}
        }
    }

    pub async fn restart(&mut self) {
        self.kill();
        self.start();
        self.wait().await;
    }

    fn spawn(tree: Tree, url: String, nodes: Vec<Command>) -> Self {
        let mut server = Self { tree, url, nodes, running: Vec::new() };
        server.start();
        server
    }

    fn start(&mut self) {
        self.running =
            self.nodes.iter_mut().map(|node| node.spawn().expect("a server on PATH")).collect();
    }

    async fn ready(mut self) -> Self {
        // This process doesn't trust the test's certificate authority.
        if !self.url.starts_with("rediss") {
            self.wait().await;
        }
        self
    }

    /// Until it takes a write and reads it back.
    async fn wait(&mut self) {
        let (library, began) = (open(&self.url("ready")).await, Instant::now());
        loop {
            let probe = upload("probe", &format!("{:?}", Instant::now())).await;
            let outcome =
                async { library.publish(&probe).await.and(library.read("probe", None).await) };
            let Err(error) = outcome.await else { return };
            assert!(began.elapsed() < Duration::from_secs(180), "the server isn't up: {error}");
            // PostgreSQL gives up at once while a killed server's children are still leaving.
            if self.running.iter_mut().any(|child| child.try_wait().unwrap().is_some()) {
                self.kill();
                self.start();
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn command(tree: &Tree, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(tree.root()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn run(command: &mut Command) {
    let output = command.stderr(Stdio::piped()).output().expect("a program on PATH");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// A folder with `ca.pem`, and `server.pem` and `server.key` for 127.0.0.1.
fn certified() -> Tree {
    let tree = Tree::new();
    let new = "openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    run(&mut command(&tree, &format!("{new} -subj /CN=authority -keyout ca.key -out ca.pem")));
    let leaf = "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    run(&mut command(&tree, &format!("{new} {leaf}")));
    tree
}

/// Below the ephemeral range, so that no client takes the port while its server is down.
fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let next =
        || 12_000 + (std::process::id() * 200 + NEXT.fetch_add(1, Ordering::Relaxed)) % 18_000;
    let mut ports = std::iter::repeat_with(|| next() as u16);
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

async fn listening(port: u16) {
    let began = Instant::now();
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        assert!(began.elapsed() < Duration::from_secs(120), "nothing listens on {port}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
