//! Printing. Text from a skill or a server can't steer the terminal, and a closed pipe is no error.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicI32, Ordering};

use anstream::{eprintln, stdout};
use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use skillbelt::{Diagnostic, Error, ErrorCode, Session, Severity};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

/// How many warnings about single skills are shown beside a command's own output.
const MAX_WARNINGS: usize = 10;

/// The exit status if the reader goes away.
static VERDICT: AtomicI32 = AtomicI32::new(0);

/// Keeps a failed check failing, though its report is cut short by a closed pipe.
pub fn set_verdict(has_passed: bool) {
    VERDICT.store(i32::from(!has_passed), Ordering::Relaxed);
}

/// Replaces control characters other than line ends and tabs, and those that reorder text.
pub fn safe(text: impl Display) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.to_string().replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}")
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", safe(text))
}

/// Prints text that has been through [`safe`] or [`paint`], without a line end.
pub fn write(text: impl Display) {
    let mut out = stdout().lock();
    finish(out.write_all(text.to_string().as_bytes()).and_then(|()| out.flush()));
}

pub fn line(text: impl Display) {
    write(format_args!("{text}\n"));
}

pub fn json(value: &Value) {
    // JSON escapes only the first 32 control characters by itself.
    let mut text = value.to_string();
    if text.contains(char::is_control) {
        let escape =
            |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
        text = text.chars().map(escape).collect();
    }
    finish(io::stdout().lock().write_all((text + "\n").as_bytes()));
}

fn finish(outcome: io::Result<()>) {
    match outcome {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            std::process::exit(VERDICT.load(Ordering::Relaxed))
        }
        Err(error) => {
            failure(&Error::new(ErrorCode::Io, format!("standard output: {error}")));
            std::process::exit(1);
        }
    }
}

/// Aligns the columns, and cuts the last one to the terminal's width.
pub fn table(header: &[&str], rows: Vec<Vec<(Style, String)>>) {
    let header = header.iter().map(|title| (DIM, (*title).to_owned())).collect();
    let rows: Vec<Vec<_>> = std::iter::once(header).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].1.width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len() - 1).map(width).collect();
    let terminal =
        terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    let room = terminal.map(|all| all.saturating_sub(widths.iter().map(|w| w + 2).sum()).max(20));

    let mut text = String::new();
    for row in &rows {
        for ((style, cell), width) in row.iter().zip(&widths) {
            text.extend([paint(*style, cell), " ".repeat(width - cell.width() + 2)]);
        }
        let (style, last) = &row[widths.len()];
        text.extend([paint(*style, cut(last, room.unwrap_or(usize::MAX))), "\n".into()]);
    }
    write(text);
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn cut(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.to_owned();
    }
    let mut used = 1;
    let kept = text.chars().take_while(|c| {
        used += c.width().unwrap_or(0);
        used <= room
    });
    kept.chain(['…']).collect()
}

/// `1 skill`, `2 skills`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn diagnostic(diagnostic: &Diagnostic) -> String {
    let (style, label) = match diagnostic.severity {
        Severity::Error => (RED, "error"),
        _ => (YELLOW, "warning"),
    };
    format!("{}: {}", paint(style, format_args!("{label}[{}]", diagnostic.code)), safe(diagnostic))
}

pub fn diagnostics_json<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Value {
    let one = |d: &Diagnostic| json!({ "code": d.code, "message": d.to_string(), "severity": d.severity, "file": d.file, "line": d.line });
    diagnostics.into_iter().map(one).collect()
}

pub fn note(text: impl Display) {
    eprintln!("{}", paint(DIM, text));
}

pub fn warn(warning: &Diagnostic) {
    eprintln!("{}: {}", paint(YELLOW, format_args!("warning[{}]", warning.code)), safe(warning));
}

/// Warns of what went wrong with the sources themselves, but not with single skills.
pub fn warn_of_sources(session: &Session) {
    session.source_warnings().iter().for_each(warn);
    point_to_other_folders(session);
}

/// With no skills, names the folders here in which coding agents keep theirs.
pub fn point_to_other_folders(session: &Session) {
    if session.catalog().entries().next().is_some() {
        return;
    }
    for folder in [".agents/skills", ".claude/skills"] {
        if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            note(format_args!("There is a {folder} here; to use it, add --source {folder}"));
        }
    }
}

pub fn warn_of_catalog(session: &Session) {
    warn_of_sources(session);
    warn_of_skills(session.catalog().warnings());
}

/// Warns of what the model won't be offered, but not of skills that are merely odd.
pub fn warn_of_losses(session: &Session) {
    warn_of_sources(session);
    warn_of_skills(losses(session));
}

/// The skills that were skipped or shadowed, and a library that isn't there.
pub fn losses(session: &Session) -> impl Iterator<Item = &Diagnostic> {
    session.catalog().warnings().iter().filter(|warning| warning.is_loss())
}

/// Warns of the first few skills: skipped ones before odd ones.
pub fn warn_of_skills<'a>(warnings: impl IntoIterator<Item = &'a Diagnostic>) {
    let mut warnings: Vec<_> = warnings.into_iter().collect();
    warnings.sort_by_key(|warning| {
        (warning.severity != Severity::Error, warning.code != "skill_shadowed")
    });
    warnings.iter().take(MAX_WARNINGS).for_each(|warning| warn(warning));
    if warnings.len() > MAX_WARNINGS {
        note(format_args!(
            "and {} more; `skillbelt validate` shows them all",
            warnings.len() - MAX_WARNINGS
        ));
    }
}

pub fn failure(error: &Error) -> ExitCode {
    eprintln!("{}: {}", paint(RED, format_args!("error[{}]", error.code())), safe(error));
    ExitCode::FAILURE
}

/// A mistake on the command line fails like any other.
pub fn usage(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    match error.to_string().strip_prefix("error: ") {
        Some(message) => {
            // clap quotes an argument that is out of place, and a URL may hold a password.
            let arguments = arguments.iter().filter_map(|argument| argument.to_str());
            let message = arguments.fold(message.trim_end().to_owned(), |message, argument| {
                let secret =
                    argument.split_once("://").filter(|(_, rest)| rest.contains(['@', '?']));
                secret.map_or(message.clone(), |(_, rest)| message.replace(rest, "…"))
            });
            failure(&Error::new(ErrorCode::ConfigurationInvalid, message))
        }
        None => {
            error.print().ok();
            ExitCode::from(u8::from(error.use_stderr()))
        }
    }
}
