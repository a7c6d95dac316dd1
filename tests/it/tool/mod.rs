//! The `skillbelt` command as a program among others: its first steps, and its manners.

mod init;
mod terminal;

use std::process::Output;

use crate::support::Tree;

/// The standard output of a command that must succeed.
fn printed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn help_ends_with_examples_of_the_command_asked_about() {
    let tree = Tree::new();
    assert!(printed(tree.run(&["--help"])).contains("Examples:\n  skillbelt init\n"));
    let help = printed(tree.run(&["run", "--help"]));
    let (options, examples) = help.split_once("Examples:\n").unwrap();
    assert!(options.contains("--stream") && options.contains("ANTHROPIC_API_KEY"));
    assert!(examples.lines().all(|line| line.starts_with("  skillbelt run ")), "{examples}");
}

#[test]
fn a_mistake_on_the_command_line_fails_like_any_other() {
    let error = Tree::new().failure(&["lsit"]);
    assert!(error.starts_with("error[configuration_invalid]") && error.contains("'list'"));
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = printed(Tree::new().run(&["completions", shell]));
        assert!(script.contains("rollback") && script.contains("max-rounds"), "{shell}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_a_flag() {
    let script = printed(Tree::new().run(&["completions", "bash"]));
    let tree = Tree::new();
    let ask = "COMP_WORDS=(skillbelt plan --bu); COMP_CWORD=2; _skillbelt skillbelt --bu plan";
    tree.file("try.sh", format!("{script}\n{ask}\necho \"${{COMPREPLY[@]}}\""));
    let output = std::process::Command::new("bash").arg(tree.path("try.sh")).output().unwrap();
    assert_eq!(printed(output), "--budget\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_need_not_be_unicode() {
    use std::os::unix::ffi::OsStrExt;
    let (tree, name) = (Tree::new(), std::ffi::OsStr::from_bytes(b"caf\xe9"));
    printed(tree.command(&["init"]).arg(name).output().unwrap());
    assert!(tree.root().join(name).join("skillbelt.yaml").exists());
}
