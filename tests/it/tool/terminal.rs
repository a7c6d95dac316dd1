use std::io;

use super::printed;
use crate::support::{Tree, manifest};

/// A window title, a cleared screen, an 8-bit CSI, a return, a backspace and reversed text.
const NOISE: &str = "a\x1b]0;title\x07b\x1b[2Jc\u{9b}2Jd\re\x08f\u{202e}g";

#[test]
fn colour_is_for_terminals_and_no_color_has_the_last_word() {
    let tree = Tree::new();
    tree.skill("skills/howdy", "Hi.");
    let is_coloured = |arguments: &[&str], variables: &[&str]| {
        let mut command = tree.command(arguments);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        let output = command.envs(variables.iter().map(|name| (name, "1"))).output().unwrap();
        [output.stdout, output.stderr].concat().contains(&0x1b)
    };
    for arguments in [&["list"][..], &["show", "nothing"], &["--help"]] {
        assert!(!is_coloured(arguments, &[]), "{arguments:?}");
        assert!(is_coloured(arguments, &["CLICOLOR_FORCE"]), "{arguments:?}");
        assert!(!is_coloured(arguments, &["CLICOLOR_FORCE", "NO_COLOR"]), "{arguments:?}");
    }
    assert!(!is_coloured(&["list", "--json"], &["CLICOLOR_FORCE"]));
}

#[test]
fn a_closed_pipe_is_quiet_and_changes_no_verdict() {
    let tree = Tree::new();
    tree.skill("skills/howdy", "Hi.").file("bad/broken/SKILL.md", "---\nname: broken\n---\n");
    let closed = || io::pipe().unwrap().1;
    for (arguments, status) in [
        (&["list"][..], 0),
        (&["show", "howdy", "--json"], 0),
        (&["completions", "bash"], 0),
        (&["--help"], 0),
        (&["validate"], 0),
        (&["validate", "bad"], 1),
    ] {
        let output = tree.command(arguments).stdout(closed()).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), &*stderr), (Some(status), ""), "{arguments:?}");
    }
    let status = tree.command(&["show", "nothing"]).stderr(closed()).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[test]
fn control_characters_in_a_skill_do_not_reach_the_terminal() {
    let tree = Tree::new();
    let quoted = format!("\"noisy {}\"", r"a\e]0;title\ab\e[2Jc\x9b2Jd\re\bf\u202eg");
    let fields = format!("{quoted}\n{quoted}: 1\nmetadata:\n  version: {quoted}");
    let body = format!("noisy {NOISE} [link](gone\x1b[2J.md)");
    tree.file("skills/noisy/SKILL.md", manifest("noisy", &fields, &body))
        .file("skills/noisy/notes.md", NOISE);

    let mut seen = String::new();
    for arguments in [
        &["list"][..],
        &["show", "noisy"],
        &["show", NOISE],
        &["plan", "--eager", "all", "--prompt"],
        &["call", "load_skill_reference", r#"{"name": "noisy"}"#],
        &["call", "read_resource", r#"{"skill": "noisy", "path": "notes.md"}"#],
        &["search", "noisy"],
        &["validate"],
    ] {
        // Without colour, escape sequences would be stripped on the way anyway.
        let mut command = tree.command(arguments);
        let output = command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let styles = ["0", "1", "2", "31", "32", "33"].map(|code| format!("\x1b[{code}m"));
        let text = styles.iter().fold(text, |text, style| text.replace(style, ""));
        let is_noise = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(!text.contains(is_noise), "{arguments:?}: {text:?}");
        seen += &text;
    }
    assert!(seen.matches("]0;title").count() >= 5, "{seen}");

    let json = printed(tree.run(&["show", "noisy", "--json"]));
    assert!(!json.trim_end().contains(char::is_control));
    let read = ["call", "read_resource", r#"{"skill": "noisy", "path": "notes.md"}"#];
    assert!(tree.json(&read)["text"].as_str().unwrap().contains("a]0;titleb[2Jc"));
}
