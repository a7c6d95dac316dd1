//! `skillbelt init`: a config file and a first skill. Nothing that exists is touched.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use skillbelt::{Error, ErrorCode, Result};

use crate::Context;
use crate::output::{self, DIM, GREEN, paint, safe};

const CONFIG: &str = include_str!("skillbelt.yaml");
const MANIFEST: &str = include_str!("manifest.md");
const EXAMPLES: &str = include_str!("examples.md");

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder [default: the current one]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(context: &Context, Args { folder }: Args) -> Result<()> {
    let config = folder.as_deref().unwrap_or(Path::new("")).join(context.config());
    let skills = chosen_folder().unwrap_or_else(|| config.with_file_name("skills"));
    let (mut created, mut kept) = (Vec::new(), Vec::new());

    match config.exists() {
        true => kept.push(config.display().to_string()),
        false => created.push(create(&config, CONFIG)?),
    }
    // A project that has skills doesn't want ours offered beside them.
    let is_visible = |entry: fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    if fs::read_dir(&skills).is_ok_and(|entries| entries.flatten().any(is_visible)) {
        kept.push(skills.display().to_string());
    } else {
        let skill = skills.join("commit-messages");
        created.push(create(&skill.join("SKILL.md"), MANIFEST)?);
        created.push(create(&skill.join("references").join("examples.md"), EXAMPLES)?);
    }

    if context.json {
        output::json(&json!({ "created": created, "kept": kept }));
        return Ok(());
    }
    for (style, label, paths) in [(GREEN, "Created", &created), (DIM, "Kept   ", &kept)] {
        paths
            .iter()
            .for_each(|p| output::line(format_args!("{} {}", paint(style, label), safe(p))));
    }
    let place = folder.map(|folder| format!(", in {}", safe(folder.display()))).unwrap_or_default();
    let option = context.config.iter().map(|file| format!(" --config {}", safe(file.display())));
    let tool = format!("  skillbelt{}", option.collect::<String>());
    output::line(format_args!("\nNext{place}:\n{tool} list\n{tool} plan --prompt"));
    if kept.is_empty() {
        output::line(tool + " run --agent assistant 'Write a commit message for a fix'");
    }
    Ok(())
}

/// The default source's folder, if the environment has moved it.
pub fn chosen_folder() -> Option<PathBuf> {
    std::env::var_os("SKILLBELT_SKILLS_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Writes a new file, and returns its path to show.
pub fn create(path: &Path, text: &str) -> Result<String> {
    let write = || -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::File::create_new(path)?.write_all(text.as_bytes())
    };
    let shown = path.display().to_string();
    write().map_err(|error| Error::new(ErrorCode::Io, format!("{shown}: {error}")))?;
    Ok(shown)
}
