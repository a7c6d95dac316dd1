//! `skillbelt run`

use skillbelt::{Error, ErrorCode, Result};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: &crate::Context, _: Args) -> Result<()> {
    Err(Error::new(ErrorCode::ConfigurationInvalid, "`run` is not built yet"))
}
