//! `skillbelt completions`

use clap_complete::Shell;
use skillbelt::Result;

use crate::{help, output};

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write them for
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut help::command(), "skillbelt", &mut script);
    output::write(String::from_utf8_lossy(&script));
    Ok(())
}
