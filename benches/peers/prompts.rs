//! What each library adds to a request beyond the skills' own names and descriptions.

use serde_json::Value;
use skillbelt::source::Folder;
use skillbelt::{Api, Client, O200k, Policy, TokenCounter, Toolkit};
use tempfile::tempdir;

use crate::common::inputs::{self, Real};
use crate::common::table;
use crate::peer;

pub async fn report(real: &Real) {
    table(&["o200k tokens", "Fixed text and tools", "Each further skill"]);
    for library in ["skillbelt", "pydantic-ai-skills", "deepagents"] {
        let (one, more) = (overhead(library, real, 1).await, overhead(library, real, 101).await);
        println!("| {library} | {one} | {:.1} |", (more - one) / 100.0);
    }
}

async fn overhead(library: &str, real: &Real, size: usize) -> f64 {
    // The first has files, so that the tool which reads them is offered.
    let skills: Vec<_> = std::iter::once(real.at(50)).chain(real.catalog(size - 1)).collect();
    let folder = tempdir().unwrap();
    inputs::write(skills.clone(), folder.path());
    let (prompt, tools): (String, Value) = match library {
        "skillbelt" => {
            let client = Client::builder().source("team", Folder::new(folder.path())).build();
            let session = client.unwrap().session("team").await.unwrap();
            let toolkit = Toolkit::new(session, &Policy::new().budget(usize::MAX)).await.unwrap();
            let tools = Api::OpenAiChat.tool_definitions(toolkit.tools());
            (toolkit.system_prompt().to_owned(), tools.into())
        }
        _ => peer(&["prompt", library, folder.path().to_str().unwrap()]),
    };
    assert!(skills.iter().all(|skill| prompt.contains(&skill.name)), "{library} lost a skill");
    let own: usize =
        skills.iter().map(|s| O200k.count(&s.name) + O200k.count(&s.description)).sum();
    (O200k.count(&prompt) + O200k.count(&tools.to_string())) as f64 - own as f64
}
