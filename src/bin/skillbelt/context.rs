//! The options that every command takes, and the skills that they select.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use skillbelt::{
    Error, ErrorCode, Policy, Result, Session, SessionBuilder, Skill, Skills, SkillsBuilder,
    Snapshot, Toolkit, ToolkitBuilder,
};

use crate::progress;

const DEFAULT_CONFIG: &str = "skillbelt.yaml";
/// Room for 200,000 skills.
const MAX_LOCK_BYTES: u64 = 64 << 20;
const READING: &str = "Reading the sources";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Context {
    /// A configured name, a folder or a URL; repeat it for several
    #[arg(long = "source", global = true, value_name = "SPEC")]
    pub sources: Vec<String>,
    /// The config file [default: skillbelt.yaml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use this agent's sources, names, eager list and budget
    #[arg(long, global = true, value_name = "NAME")]
    pub agent: Option<String>,
    /// Where downloads are kept [env: SKILLBELT_CACHE_DIR]
    #[arg(long, global = true, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// If a source is down, use a catalog up to this old, such as 1h
    #[arg(long, global = true, value_name = "DURATION", value_parser = humantime::parse_duration)]
    stale: Option<Duration>,
    /// Ask the sources even if their cached catalogs are fresh
    #[arg(long, global = true)]
    refresh: bool,
    /// Ask the sources for this tenant's skills
    #[arg(long, global = true, value_name = "NAME")]
    scope: Option<String>,
    /// Use exactly the releases in the lock file
    #[arg(long, global = true)]
    pub locked: bool,
    /// The lock file to write or use [default: skillbelt.lock, or skillbelt.AGENT.lock, beside the config]
    #[arg(long, global = true, value_name = "FILE")]
    pub lock_file: Option<PathBuf>,
    /// Print JSON instead of text for a person
    #[arg(long, global = true)]
    pub json: bool,
}

impl Context {
    /// clap lets a `--source` after the command's name replace those before it.
    pub fn gather_sources(&mut self, arguments: impl Iterator<Item = String>) {
        let mut arguments = arguments.take_while(|argument| argument != "--");
        self.sources.clear();
        while let Some(argument) = arguments.next() {
            match argument.strip_prefix("--source=") {
                Some(spec) => self.sources.push(spec.to_owned()),
                None if argument == "--source" => self.sources.extend(arguments.next()),
                None => {}
            }
        }
    }

    /// The same options for a command that is about the sources as they are now.
    pub fn unlocked(&self) -> Self {
        Self { locked: false, refresh: self.refresh || self.stale.is_none(), ..self.clone() }
    }

    pub fn config(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(DEFAULT_CONFIG))
    }

    pub async fn skills(&self) -> Result<Skills> {
        self.skills_from(&self.sources).await
    }

    pub async fn skills_from(&self, specs: &[String]) -> Result<Skills> {
        let mut builder = self.overrides().use_sources(specs);
        if self.config.is_some() || self.config().exists() {
            builder = builder.config(self.config());
        }
        builder.build().await
    }

    /// What the options change of the config's cache and sources.
    pub fn overrides(&self) -> SkillsBuilder {
        let mut builder = Skills::builder();
        if let Some(folder) = &self.cache_dir {
            builder = builder.cache_dir(folder);
        }
        if let Some(max_age) = self.stale {
            builder = builder.stale(max_age);
        }
        builder
    }

    /// A session on the sources alone, whatever the agent's names and the lock say.
    pub fn session(&self, skills: &Skills) -> Result<SessionBuilder> {
        let session = skills.session(self.agent.as_deref())?;
        let session = self.scope.iter().fold(session, |session, scope| session.scope(scope));
        Ok(if self.refresh { session.refresh() } else { session })
    }

    /// Opens that session.
    pub async fn open(&self, skills: &Skills) -> Result<Session> {
        progress::spin(READING, self.session(skills)?).await
    }

    /// The toolkit under the agent's policy, as `adjust` changes it.
    pub async fn toolkit(&self, adjust: impl FnOnce(Policy) -> Policy) -> Result<Toolkit> {
        progress::spin(READING, self.toolkits(&self.skills().await?, adjust)?).await
    }

    pub fn toolkits(
        &self,
        skills: &Skills,
        adjust: impl FnOnce(Policy) -> Policy,
    ) -> Result<ToolkitBuilder> {
        let policy =
            self.agent.as_deref().map_or(Ok(Policy::new()), |agent| skills.policy(agent))?;
        let builder = Toolkit::builder(self.session(skills)?).policy(adjust(policy));
        if !self.locked {
            return Ok(builder);
        }
        Ok(builder.locked(&self.read_lock()?.1))
    }

    /// The lock file's text, and the lock in it.
    pub fn read_lock(&self) -> Result<(String, Snapshot)> {
        let file = self.lock_file();
        let failed = |code, why| Error::new(code, format!("{}: {why}", file.display()));
        let mut json = String::new();
        let read =
            File::open(&file).and_then(|it| it.take(MAX_LOCK_BYTES + 1).read_to_string(&mut json));
        if json.len() as u64 > MAX_LOCK_BYTES {
            return Err(failed(
                ErrorCode::LimitExceeded,
                "a lock file may have at most 64 MiB".into(),
            ));
        }
        read.map_err(|error| {
            let agent: String =
                self.agent.iter().map(|agent| format!(" --agent {agent}")).collect();
            let why = format!("{error}; `skillbelt lock{agent}` writes it");
            failed(ErrorCode::ConfigurationInvalid, why)
        })?;
        let lock = Snapshot::from_json(&json).map_err(|e| failed(e.code(), e.to_string()))?;
        Ok((json, lock))
    }

    /// The agent's skills, or the lock's, with no plan to make or eager skill to download.
    pub async fn selection(&self, skills: &Skills) -> Result<Option<Toolkit>> {
        if self.agent.is_none() && !self.locked {
            return Ok(None);
        }
        self.unplanned(skills).await.map(Some)
    }

    /// The same, or every skill where there is neither.
    pub async fn unplanned(&self, skills: &Skills) -> Result<Toolkit> {
        let no_eager = Vec::<String>::new();
        let toolkit = self.toolkits(skills, |policy| policy.eager(no_eager).budget(usize::MAX))?;
        progress::spin(READING, toolkit).await
    }

    /// A session whose catalog has only the releases that the agent, or the lock, selects.
    pub async fn only_selected(&self, skills: &Skills) -> Result<Session> {
        let Some(selection) = self.selection(skills).await? else {
            return self.open(skills).await;
        };
        let (session, pins) = (self.session(skills)?, selection.lock().await?);
        Ok(Toolkit::builder(session).locked(&pins).await?.session().clone())
    }

    /// Activates `NAME[@RANGE]`.
    pub async fn skill(&self, reference: &str) -> Result<(Session, Skill)> {
        let skills = self.skills().await?;
        let session = match self.selection(&skills).await? {
            Some(toolkit) => {
                let (session, id) =
                    (toolkit.session(), reference.split('@').next().unwrap_or_default());
                let is_offered =
                    toolkit.skills().any(|(entry, _)| Some(entry) == session.catalog().get(id));
                if !is_offered || !reference.contains(['@', '/']) {
                    return Ok((session.clone(), toolkit.activate(id).await?));
                }
                session.clone()
            }
            None => self.open(&skills).await?,
        };
        let skill = progress::spin("Downloading", session.activate(reference)).await?;
        Ok((session, skill))
    }

    pub fn lock_file(&self) -> PathBuf {
        let name =
            self.agent.as_ref().map_or("skillbelt.lock".into(), |a| format!("skillbelt.{a}.lock"));
        self.lock_file.clone().unwrap_or_else(|| self.config().with_file_name(name))
    }
}
