//! The proxy's agents, as the config last gave each of them without a fault.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use serde_json::json;
use skillbelt::relay::{Ledger, Relay};
use skillbelt::server::Proxy;
use skillbelt::{Error, ErrorCode, Result, Skills, ToolkitBuilder};

use super::log::Log;
use crate::{Context, output, plan};

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// By the name in a request's path.
type Relays = HashMap<Option<String>, Relay>;

pub struct Agents<'a> {
    context: &'a Context,
    options: &'a plan::Options,
    /// The config file as it was last read.
    config: Option<Vec<u8>>,
    relays: Relays,
}

impl<'a> Agents<'a> {
    pub fn new(context: &'a Context, options: &'a plan::Options) -> Self {
        let config = std::fs::read(context.config()).ok();
        Self { context, options, config, relays: Relays::new() }
    }

    /// The options' own agent has to work. Any other's fault is a warning.
    pub async fn start(&mut self, skills: &Skills, ledger: &Ledger) -> Result<Relays> {
        let toolkit = self.toolkits(skills, None)?.await?;
        output::warn_of_catalog(toolkit.session());
        toolkit.warnings().iter().for_each(output::warn);
        self.set_up(skills, ledger).await.into_iter().for_each(|fault| output::warn(&fault.into()));
        Ok(self.relays.clone())
    }

    /// Takes in each edit of the config, once the file has stopped changing.
    pub async fn follow(&mut self, proxy: &Proxy, ledger: &Ledger, log: &Log) -> Infallible {
        let mut seen = self.config.clone();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let before = std::mem::replace(&mut seen, std::fs::read(self.context.config()).ok());
            if seen != before || seen == self.config {
                continue;
            }
            self.config.clone_from(&seen);
            let faults = match self.read().await {
                Ok(skills) => self.set_up(&skills, ledger).await,
                Err(fault) => vec![fault],
            };
            proxy.set_agents(self.relays.clone());
            let problems: Vec<_> = faults.iter().map(Error::to_string).collect();
            log.write(&json!({"event": "config_changed", "problems": problems}));
        }
    }

    async fn read(&self) -> Result<Skills> {
        if self.config.as_ref().is_none_or(|text| text.trim_ascii().is_empty()) {
            let message = format!("{} is empty or gone", self.context.config().display());
            return Err(Error::new(ErrorCode::ConfigurationInvalid, message));
        }
        self.context.skills().await
    }

    /// An agent that fails keeps its relay. If it has none, its requests get the error.
    async fn set_up(&mut self, skills: &Skills, ledger: &Ledger) -> Vec<Error> {
        let (mut earlier, mut faults) = (std::mem::take(&mut self.relays), Vec::new());
        for name in skills.agents().map(Some).chain([None]) {
            let (key, agent) = (name.map(str::to_owned), name.or(self.context.agent.as_deref()));
            let relay = |toolkits| Relay::new(agent.unwrap_or_default(), toolkits, ledger.clone());
            let toolkits = self.toolkits(skills, name);
            let relay = match async { toolkits.clone()?.await }.await {
                Ok(_) => toolkits.ok().map(relay),
                Err(fault) => {
                    let place = agent.map(|agent| format!("agent `{agent}`: ")).unwrap_or_default();
                    faults.push(Error::new(fault.code(), format!("{place}{fault}")));
                    earlier.remove(&key).or(toolkits.ok().map(relay))
                }
            };
            self.relays.extend(relay.map(|relay| (key, relay)));
        }
        faults
    }

    fn toolkits(&self, skills: &Skills, name: Option<&str>) -> Result<ToolkitBuilder> {
        let mut context = self.context.clone();
        if name.is_some_and(|name| context.agent.as_deref() != Some(name)) {
            // A lock file is one agent's.
            (context.agent, context.lock_file) = (name.map(str::to_owned), None);
        }
        context.toolkits(skills, |policy| self.options.adjust(policy))
    }
}
