//! The commands that change a library.

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(_: &crate::Context, command: Command) -> skillbelt::Result<()> {
    match command {}
}
