//! Ranking, notes and confidence on four teams' catalogs.

use tempfile::TempDir;

use crate::catalogs::{Catalog, Figures, NAMES, calibration};
use crate::routing::Labelled;

pub async fn report(root: &str, unrelated: &[Labelled], embeddings: Option<&str>) {
    let catalogs = NAMES.map(|name| Catalog::load(root, name));
    let mut rankings = ["Folder", "Library", "Origin", "Descriptions alone", "With embeddings"]
        .map(|ranking| (ranking, Vec::new()));
    let mut with_cases = Vec::new();
    for catalog in &catalogs {
        let folder = TempDir::new().unwrap();
        let mut clients = vec![
            catalog.set.client(None),
            catalog.library(&folder).await,
            catalog.origin().await,
            catalog.set.shelf().builder().build().unwrap(),
        ];
        clients.extend(embeddings.map(|url| catalog.set.client(Some(url))));
        for (client, (_, figures)) in clients.iter().zip(&mut rankings) {
            figures.push(catalog.figures(client, unrelated).await);
        }
        with_cases.push(catalog.first_with_cases().await);
    }

    header("Hit@1");
    let rankings = rankings.iter().filter(|(_, all)| !all.is_empty());
    for (ranking, all) in rankings.clone() {
        row(ranking, all.iter().map(|figures| figures.first).collect());
    }
    row("Folder, with other cases indexed", with_cases);
    for (ranking, all) in rankings.filter(|(name, _)| !["Library", "Origin"].contains(name)) {
        notes(ranking, all);
    }
}

fn row(title: &str, values: Vec<f64>) {
    let cells: String = values.iter().map(|value| format!(" {value:.1} |")).collect();
    println!("| {title} |{cells} {:.1} |", values.iter().sum::<f64>() / values.len() as f64);
}

fn notes(ranking: &str, all: &[Figures]) {
    header(ranking);
    let each = |figure: fn(&Figures) -> f64| all.iter().map(figure).collect();
    row("Entry in view on a later turn", each(|f| f.in_view));
    row("`auto`: the right body", each(|f| f.right));
    row("`auto`: a wrong body", each(|f| f.wrong));
    row("`auto`: a body for an unrelated message", each(|f| f.unrelated));
    let cell = |near: Option<f64>| near.map_or(" |".into(), |near| format!(" {near:.1} |"));
    let cells: String = all.iter().map(|figures| cell(figures.near_misses)).collect();
    println!("| `auto`: its body for a near miss |{cells} |");
    row("Tokens with the first note", each(|f| f.tokens));

    println!("\n| First hits | Mean confidence | Right |\n|--:|--:|--:|");
    for (count, confidence, right) in calibration(all) {
        println!("| {count} | {confidence:.0} | {right:.0} |");
    }
}

fn header(title: &str) {
    println!("\n| {title} | {} | Mean |\n|---|--:|--:|--:|--:|--:|", NAMES.join(" | "));
}
