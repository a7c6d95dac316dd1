//! Running `git` on a repository that isn't trusted: no prompt, no hook, no filter, and its URL
//! in no argument or message.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::process::Command;

use crate::error::{Error, ErrorCode, Result};
use crate::sync::blocking;

/// Files are checked out with the bytes that were committed, on every platform.
const ATTRIBUTES: &str = "* -text -eol -filter -ident -working-tree-encoding\n";

/// An empty repository in a temporary folder, with `url` as its remote.
pub(super) struct Scratch<'a> {
    folder: TempDir,
    url: &'a str,
    timeout: Duration,
}

impl<'a> Scratch<'a> {
    pub(super) async fn new(url: &'a str, timeout: Duration) -> Result<Self> {
        let create = || {
            let folder = tempfile::Builder::new().prefix("skillbelt-git-").tempdir()?;
            let git = folder.path().join(".git");
            ["objects", "refs", "info"]
                .iter()
                .try_for_each(|f| std::fs::create_dir_all(git.join(f)))?;
            std::fs::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
            std::fs::write(git.join("info").join("attributes"), ATTRIBUTES).map(|()| folder)
        };
        let folder = blocking(move || create().map_err(|e| Error::io(&std::env::temp_dir(), e)));
        Ok(Self { folder: folder.await?, url, timeout })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn into_folder(self) -> TempDir {
        self.folder
    }

    /// Gives the command's standard output.
    pub(super) async fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        // A git hook that runs us has these set to its own repository.
        for variable in ["WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "NAMESPACE"] {
            command.env_remove(format!("GIT_{variable}"));
        }
        command
            .current_dir(self.path())
            .env("GIT_DIR", self.path().join(".git"))
            .envs([("GIT_TERMINAL_PROMPT", "0"), ("LC_ALL", "C"), ("SKILLBELT_GIT_URL", self.url)])
            // Its HTTP helper outlives a `git` that is killed, so it must give up by itself.
            .env("GIT_HTTP_LOW_SPEED_LIMIT", "100")
            .env("GIT_HTTP_LOW_SPEED_TIME", (self.timeout.as_secs().min(3600) + 1).to_string())
            .env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
            .args([
                "--config-env=remote.origin.url=SKILLBELT_GIT_URL",
                "-c",
                "core.hooksPath=/dev/null",
            ])
            .args(["-c", "maintenance.auto=false", "-c", "core.fsmonitor=false"])
            .args(arguments)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = command.output().await.map_err(|error| {
            if error.kind() != std::io::ErrorKind::NotFound {
                return Error::io(Path::new("git"), error);
            }
            let message = format!("a git source needs the `git` command, 2.31 or later: {error}");
            ErrorCode::ConfigurationInvalid.error(message)
        })?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(self.failure(&String::from_utf8_lossy(&output.stderr))),
        }
    }

    fn failure(&self, stderr: &str) -> Error {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| stderr.contains(phrase));
        let mut message =
            stderr.split("\n\n").next().unwrap_or_default().trim().replace('\n', "; ");
        for secret in super::login(self.url).into_iter().flat_map(|login| login.split(':')) {
            let decoded = percent_encoding::percent_decode_str(secret).decode_utf8_lossy();
            if !secret.is_empty() {
                message = message.replace(secret, "***").replace(&*decoded, "***");
            }
        }
        let error = |code: ErrorCode| code.error(format_args!("git: {message:.500}"));
        if says(&["Authentication failed", "could not read ", "Permission denied", "error: 401"]) {
            error(ErrorCode::AuthenticationFailed)
        } else if says(&["error: 403", "Host key verification failed"]) {
            error(ErrorCode::AuthorizationDenied)
        } else if says(&["not found", "not our ref", "unadvertised object"]) {
            error(ErrorCode::OriginUnavailable).deliberate()
        } else {
            error(ErrorCode::OriginUnavailable)
        }
    }
}
