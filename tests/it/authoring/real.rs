//! Other people's case files and skills.

use std::path::Path;

use super::*;
use crate::support::{files_under, required};

#[test]
#[ignore = "needs SKILLBELT_TEST_CATALOGS"]
fn every_case_file_that_four_teams_ship_is_read() {
    let root = Path::new(&required("SKILLBELT_TEST_CATALOGS")).join("catalogs");
    for (team, paths) in [
        ("NVIDIA+skills", &[][..]),
        ("coreyhaines31+marketingskills", &[]),
        ("dotnet+skills", &["."]),
        ("aws-samples+sample-apex-skills", &["misc/evals"]),
    ] {
        let (shipped, tree) = (root.join(team).join("shipped"), Tree::new());
        let mut command = tree.command(&[&["eval", "--source", ".", "--json"], paths].concat());
        let output = command.current_dir(&shipped).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();

        let mut files = files_under(&shipped);
        files.retain(|file| file.extension().is_some_and(|it| it == "json" || it == "yaml"));
        files.retain(|file| !file.parent().unwrap().ends_with("_template"));
        println!(
            "{team}: {} of {} pass, in {} files",
            report["passed"],
            report["cases"],
            files.len()
        );
        assert_eq!(report["files"], files.len(), "{team}: {}", report["diagnostics"]);
    }
}

#[test]
#[ignore = "needs SKILLBELT_TEST_SKILLS"]
fn validates_rules_of_thumb_seldom_fire_on_public_skills() {
    let (found, _) = report(&Tree::new(), &["validate", &required("SKILLBELT_TEST_SKILLS")]);
    let (codes, skills) = (each(&found["diagnostics"], "code"), found["skills"].as_u64().unwrap());
    for code in ["description_alike", "body_empty", "body_too_large", "path_missing"] {
        let count = codes.as_array().unwrap().iter().filter(|it| *it == code).count() as u64;
        println!("{code}: {count} in {skills} skills");
        assert!(skills > 1000 && count * 25 < skills, "{code}: {count}");
    }
}
