//! Fixtures that several modules use.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use skillbelt::source::Folder;
use skillbelt::{Client, Policy, Result, Session, ToolCall, ToolResult, Toolkit};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};

/// The header of a PNG, which is all that is read of one.
pub fn png(width: u32, height: u32) -> Vec<u8> {
    [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", &width.to_be_bytes()[..], &height.to_be_bytes()].concat()
}

/// A SKILL.md.
pub fn manifest(name: &str, description: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n\n{body}\n")
}

/// A SKILL.md with a version.
pub fn versioned(name: &str, version: &str, body: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: About {name}.\nmetadata:\n  version: {version}\n---\n{body}\n"
    )
}

/// A temporary folder to write skills and configs in.
pub struct Tree(TempDir);

impl Tree {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(relative)
    }

    pub fn file(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    /// Writes `folder/SKILL.md`, named for the last part of `folder`.
    pub fn skill(&self, folder: &str, body: &str) -> &Self {
        let name = folder.rsplit('/').next().unwrap();
        self.file(&format!("{folder}/SKILL.md"), manifest(name, &format!("About {name}."), body))
    }

    /// Every file in it, in order.
    pub fn files(&self) -> Vec<PathBuf> {
        files_under(self.root())
    }

    /// The output of a `git` command, run in this folder, that must succeed.
    pub fn git(&self, arguments: &[&str]) -> String {
        let settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
        let mut git = Command::new("git");
        git.current_dir(self.root()).args(settings.iter().flat_map(|setting| ["-c", setting]));
        let output = git.args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// A client with this folder as the source `here`.
    pub fn client(&self) -> Client {
        Client::builder().source("here", Folder::new(self.root())).memory_only().build().unwrap()
    }

    pub async fn session(&self) -> Session {
        self.client().session("here").await.unwrap()
    }

    pub async fn toolkit(&self, policy: Policy) -> Result<Toolkit> {
        Toolkit::new(self.session().await, &policy).await
    }

    /// The `skillbelt` command, run in this folder with its own cache.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skillbelt"));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("SKILLBELT_")) {
            command.env_remove(name);
        }
        command
            .current_dir(self.root())
            .env("SKILLBELT_CACHE_DIR", self.path(".cache"))
            .args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The `--json` output of a command that must succeed.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        assert!(
            output.status.success(),
            "{arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// `skillbelt serve`, until the process is dropped, and its URL.
    pub async fn serve(&self) -> (tokio::process::Child, String) {
        let mut command = tokio::process::Command::from(self.command(&["serve", "--port", "0"]));
        let mut server = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let line = lines.next_line().await.unwrap().expect("it didn't start");
        (server, line.rsplit(' ').next().unwrap().to_owned())
    }

    /// The standard error of a command that must exit with 1.
    pub fn failure(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert_eq!(output.status.code(), Some(1), "{arguments:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

/// Every file in `folder`, in order.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    let paths = walk.standard_filters(false).sort_by_file_name(Ord::cmp).build().flatten();
    paths.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

pub async fn call(toolkit: &Toolkit, tool: &str, arguments: Value) -> ToolResult {
    toolkit.call(&ToolCall::new("1", tool, arguments)).await
}

/// The same `cases` on every run, unless `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A setting that `.ci/run` provides to the tests that are otherwise ignored.
pub fn required(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}, as .ci/run does"))
}
