//! The table of modules in docs/architecture.md is true.

use std::collections::HashMap;
use std::path::Path;

#[test]
fn each_module_imports_only_from_the_rows_above_its_own() {
    let page = include_str!("../../docs/architecture.md");
    let table = page.lines().skip_while(|line| !line.starts_with("| Modules")).skip(2);
    let mut rows = HashMap::new();
    for (row, line) in table.take_while(|line| line.starts_with('|')).enumerate() {
        let names = line.split('|').nth(1).unwrap().split(',');
        rows.extend(names.map(|name| (name.trim_matches([' ', '`', '/']), row)));
    }

    let (root, mut faults) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    for file in ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path()) {
        let place = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let module = place.split(['/', '\\', '.']).next().unwrap();
        if !place.ends_with(".rs") || matches!(module, "lib" | "bin") {
            continue;
        }
        let own = *rows.get(module).unwrap_or_else(|| panic!("`{module}` is not in the table"));
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split("crate::").skip(1)) {
            let other = path.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            if other != module && rows.get(other).is_some_and(|row| *row >= own) {
                faults.push(format!("{place} imports {other}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
