//! The examples under each command's help, which are the lines of `examples.txt`.

use clap::{Command, CommandFactory};

use crate::Cli;

const EXAMPLES: &str = include_str!("examples.txt");
/// The commands whose first example the overview shows.
const TOUR: [&str; 5] = ["init", "list", "plan", "run", "mcp"];

pub fn command() -> Command {
    let tour = section(TOUR.iter().filter_map(|name| examples(name).next()));
    Cli::command().after_help(tour).mut_subcommands(|command| {
        let notes = command.get_after_help().map(|notes| format!("{notes}\n\n"));
        let examples = section(examples(command.get_name()));
        command.after_help(notes.unwrap_or_default() + &examples)
    })
}

fn examples(command: &str) -> impl Iterator<Item = &'static str> {
    EXAMPLES.lines().filter(move |line| line.split(' ').nth(1) == Some(command))
}

fn section(lines: impl Iterator<Item = &'static str>) -> String {
    lines.fold("Examples:".into(), |text, line| text + "\n  " + line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_examples_that_parse() {
        command().get_subcommands().map(Command::get_name).for_each(|name| {
            assert!(examples(name).next().is_some(), "examples.txt has none for `{name}`");
        });
        for line in EXAMPLES.lines() {
            let words = line.split('\'').enumerate().flat_map(|(at, part)| match at % 2 {
                0 => part.split_whitespace().collect(),
                _ => vec![part],
            });
            assert_eq!(command().try_get_matches_from(words).err().map(|e| e.to_string()), None);
        }
    }

    #[test]
    fn the_manual_has_every_command_and_the_help_explains_every_flag() {
        let manual = include_str!("../../../docs/tool.md");
        let mut commands = vec![command()];
        while let Some(command) = commands.pop() {
            let name = command.get_name();
            assert!(manual.contains(name), "docs/tool.md lacks `{name}`");
            for flag in command.get_arguments().filter(|flag| flag.get_long().is_some()) {
                assert!(flag.get_help().is_some(), "`{name}` doesn't explain `{flag}`");
            }
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
