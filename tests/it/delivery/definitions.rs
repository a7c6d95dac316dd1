//! `tools/` holds the definitions that the code offers.

use std::fs;
use std::path::Path;

use skillbelt::Policy;

use crate::search::shelf::Shelf;

#[tokio::test]
async fn the_committed_definitions_are_the_generated_ones() {
    let toolkit =
        Shelf::default().padded(1).toolkit(Policy::new().search_only_all()).await.unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tools");
    for tool in toolkit.tools() {
        let file = folder.join(format!("{}.json", tool.name));
        let generated = serde_json::to_string_pretty(tool).unwrap() + "\n";
        if std::env::var_os("SKILLBELT_WRITE_TOOLS").is_some() {
            fs::write(&file, &generated).unwrap();
        }
        let committed = fs::read_to_string(&file).unwrap_or_default();
        assert_eq!(committed, generated, "run this test with SKILLBELT_WRITE_TOOLS=1");
    }
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let definitions = files.filter(|file| file.extension().is_some_and(|end| end == "json"));
    assert_eq!(definitions.count(), toolkit.tools().len());
}
