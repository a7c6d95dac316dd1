//! `skillbelt cache`

use bytesize::ByteSize;
use serde_json::json;
use skillbelt::{Error, ErrorCode, Result};

use crate::Context;
use crate::output::{self, count, safe};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show where the cache is and what it holds
    Info,
    /// Delete what has expired, then the least used until the rest fits
    Prune {
        /// Such as 100MiB [default: the configured limit]
        #[arg(long, value_name = "SIZE")]
        max_size: Option<ByteSize>,
    },
    /// Delete everything that no running process has pinned
    Clear,
}

pub async fn run(context: &Context, action: Action) -> Result<()> {
    let skills = context.skills().await?;
    let none = || Error::new(ErrorCode::ConfigurationInvalid, "skills are kept in memory only");
    let cache = skills.client().cache().ok_or_else(none)?;
    let before = cache.usage().await?;
    let usage = match action {
        Action::Info => before,
        Action::Prune { max_size } => cache.prune(max_size.map(|size| size.as_u64())).await?,
        Action::Clear => cache.prune(Some(0)).await?,
    };

    let freed = before.bytes.saturating_sub(usage.bytes);
    if context.json {
        output::json(&json!({
            "location": cache.location(), "artifacts": usage.artifacts, "pinned": usage.pinned,
            "bytes": usage.bytes, "freed": freed,
        }));
        return Ok(());
    }
    if !matches!(action, Action::Info) {
        output::line(format_args!("Freed {}", ByteSize(freed)));
    }
    let (artifacts, size) = (count(usage.artifacts, "artifact"), ByteSize(usage.bytes));
    let (place, pinned) = (cache.location(), usage.pinned);
    output::line(safe(format_args!("{place}: {size} with {artifacts}, {pinned} pinned")));
    Ok(())
}
