//! The config file and the environment.

mod agents;
mod mistakes;
mod settings;

use skillbelt::{Result, Skills, Toolkit};

use crate::support::Tree;

/// The skills `a`, `b` and `c` in ./skills, and `a` and `x` in ./team.
pub fn project() -> Tree {
    let tree = Tree::new();
    for folder in ["skills/a", "skills/b", "skills/c", "team/a", "team/x"] {
        tree.skill(folder, &format!("Body of {folder}."));
    }
    tree
}

/// The toolkit of the agent `bot`, whose section begins on line 4.
async fn bot(tree: &Tree, section: &str) -> Result<Toolkit> {
    let section = section.replace('\n', "\n    ");
    let yaml =
        format!("sources: {{ default: skills, team: team }}\nagents:\n  bot:\n    {section}\n");
    let file = tree.file("skillbelt.yaml", yaml).path("skillbelt.yaml");
    Skills::from_config(file).await?.toolkit("bot").await
}
