//! Every command that ends by itself, and `serve`, as whole processes: time and peak memory, on
//! 10, 1,000 and 10,000 real skills. It needs GNU time.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod common;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use common::inputs::{self, Real};
use common::{median, shown, table, time};

const TOOL: &str = env!("CARGO_BIN_EXE_skillbelt");
const SIZES: [usize; 3] = [10, 1000, 10_000];

/// `NAME` is a skill, `URL` is `serve`, and `new` is a folder that doesn't exist yet.
const COMMANDS: [&str; 22] = [
    "--version",
    "list",
    "show NAME",
    "plan",
    "plan --eager auto --task review",
    r#"call load_skill_reference {"name":"NAME"}"#,
    "search review",
    "run review",
    "validate",
    "export NAME new",
    "lock",
    "build --out new",
    "push skills --to library:new",
    "push skills --to library:library",
    "list --source library:library",
    "show NAME --source library:library",
    "history NAME --source library:library",
    "list --source URL --cache-dir new",
    "list --source URL",
    "show NAME --source URL",
    "verify URL",
    "cache info",
];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (real, mut cells) = (Real::load().await, BTreeMap::<_, Vec<_>>::new());
    for size in SIZES {
        let folder = tempfile::tempdir().unwrap();
        inputs::write(real.catalog(size), &folder.path().join("skills"));
        let mut server = Command::new(TOOL);
        server.args(["serve", "--port", "0"]).current_dir(&folder).stderr(Stdio::null());
        let mut server = server.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (url, name) = (line.rsplit(' ').next().unwrap(), real.catalog(1).next().unwrap().name);

        for (at, command) in COMMANDS.iter().enumerate() {
            let command = command.replace("NAME", &name).replace("URL", url);
            cells.entry(at).or_default().push(cell(&command, folder.path()).await);
        }
        server.kill().and_then(|()| server.wait()).unwrap();
    }
    table(&["Command", "10 skills", "1,000", "10,000"]);
    cells.iter().for_each(|(at, row)| println!("| `{}` | {} |", COMMANDS[*at], row.join(" | ")));
}

async fn cell(arguments: &str, folder: &Path) -> String {
    let run = async |command: &mut Command| {
        std::fs::remove_dir_all(folder.join("new")).ok();
        command.args(arguments.split(' ')).current_dir(folder).env_clear();
        command.env("SKILLBELT_CACHE_DIR", "cache").stdout(Stdio::null()).stderr(Stdio::null());
        time(async { assert!(command.status().unwrap().success(), "`{arguments}` failed") }).await
    };
    run(Command::new("/usr/bin/time").args(["--format=%M", "--output=peak", TOOL])).await;
    let kib: u64 = std::fs::read_to_string(folder.join("peak")).unwrap().trim().parse().unwrap();
    let time = median(3, async || run(&mut Command::new(TOOL)).await).await;
    format!("{}, {} MiB", shown(time), kib.div_ceil(1024))
}
