//! What a skill's author and its reviewer use: `eval`, `new`, costs, `show` and `lock`'s report.

mod asking;
mod cases;
mod lock;
mod real;
mod review;

use serde_json::Value;

use crate::support::{Tree, manifest};

fn shop() -> Tree {
    let tree = Tree::new();
    for (name, description) in [
        ("refunds", "Refund an order, or return a purchase for money back."),
        ("shipping", "Track a parcel and estimate its delivery date."),
        ("recipes", "Suggest dinner recipes from ingredients."),
    ] {
        tree.file(&format!("skills/{name}/SKILL.md"), manifest(name, description, "Do so."));
    }
    tree
}

/// A command's JSON, which it prints on failing too, and whether it succeeded.
fn report(tree: &Tree, arguments: &[&str]) -> (Value, bool) {
    let output = tree.run(&[arguments, &["--json"]].concat());
    let report = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (report, output.status.success())
}

fn printed(tree: &Tree, arguments: &[&str]) -> String {
    String::from_utf8(tree.run(arguments).stdout).unwrap()
}

/// One field of each item of a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
