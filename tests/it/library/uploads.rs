//! The forms that an upload takes, and what is held back from it.

use std::io::{Cursor, Write};

use skillbelt::library::{Directory, Library, Outcome, Upload};
use skillbelt::{ErrorCode, Severity};

use super::handles::replica;
use crate::support::{Tree, manifest, required};

fn zip(files: &[(String, String)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        archive.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn names(upload: &Upload) -> Vec<String> {
    upload.skills().map(|skill| skill.name.to_string()).collect()
}

#[tokio::test]
async fn a_folder_an_archive_and_loose_files_publish_the_same_skills() {
    let files = [
        ("set/pdf/SKILL.md", manifest("pdf", "Reads PDFs.", "See [forms](references/forms.md).")),
        ("set/pdf/references/forms.md", "Forms.".into()),
        ("set/pdf/.env", "KEY=secret".into()),
        ("set/pdf/notes.draft", "Not ready.".into()),
        ("set/site/.well-known/agent-skills/artifacts/SKILL.md", "Built.".into()),
        ("set/.skillignore", "*.draft\nunfinished/\n".into()),
        ("set/unfinished/next/SKILL.md", manifest("next", "Not ready.", "Soon.")),
        ("set/pdf-tools/skill.md", "\u{feff}---\r\ndescription: Unnamed.\r\n---\r\nDo.\r\n".into()),
        ("set/README.md", "Not a skill.".into()),
    ];
    let files = files.map(|(path, text)| (path.to_owned(), text));
    let tree = Tree::new();
    files.iter().fold(&tree, |tree, (path, text)| tree.file(path, text));

    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), <_>::default()));
    files.iter().for_each(|(path, _)| tar.append_path_with_name(tree.path(path), path).unwrap());
    tree.file("set.tar.gz", tar.into_inner().unwrap().finish().unwrap());

    let library = Library::new(Directory::new(tree.path("library")));
    library.publish(&Upload::path(tree.path("set")).await.unwrap()).await.unwrap();
    let skill = replica(library.clone()).session("team").await.unwrap().activate("pdf").await;
    assert!(skill.unwrap().resources().map(|file| file.path).eq(["references/forms.md"]));
    for upload in [
        Upload::path(tree.path("set.tar.gz")).await,
        Upload::bytes("set.zip", zip(&files)).await,
        Upload::files(files).await,
    ] {
        let upload = upload.unwrap();
        assert_eq!(names(&upload), ["pdf", "pdf-tools"]);
        let published = library.publish(&upload).await.unwrap();
        assert!(published.iter().all(|skill| skill.outcome == Outcome::Unchanged));
    }
}

#[tokio::test]
async fn findings_name_their_file_and_line_before_anything_is_published() {
    let files = [
        ("a/SKILL.md", manifest("a", "It.", "See [this](gone.md).")),
        ("b/SKILL.md", "---\nname: b\ndescription:\n---\n".into()),
        ("copies/a/SKILL.md", manifest("a", "A copy.", "Do.")),
    ];
    let archive = zip(&files.map(|(path, text)| (path.to_owned(), text)));
    let upload = Upload::bytes("all.zip", archive).await.unwrap();
    let found = upload.diagnostics().iter();
    let found: Vec<_> = found.map(|d| (&*d.code, d.file.as_deref().unwrap(), d.line)).collect();
    let expected = [
        ("link_broken", "all.zip/a/SKILL.md", Some(6)),
        ("skill_invalid", "all.zip/b/SKILL.md", Some(3)),
        ("skill_shadowed", "all.zip/copies/a/SKILL.md", None),
    ];
    assert_eq!(found, expected);
    assert_eq!(upload.skills().next().unwrap().description, "It.");
    assert_eq!(upload.check().unwrap_err().code(), ErrorCode::SkillInvalid);
}

#[tokio::test]
async fn input_that_holds_no_skill_is_refused_with_the_cause() {
    let one = |path: &str| zip(&[(path.to_owned(), manifest("a", "It.", "Do."))]);
    let cases = [
        (one("README.md"), ErrorCode::SkillInvalid),
        (one("../a/SKILL.md"), ErrorCode::ArchiveUnsafe),
        (one("a/SKILL.md")[..40].to_vec(), ErrorCode::ArtifactUnsupported),
        (b"Notes without a name.".to_vec(), ErrorCode::SkillInvalid),
        (vec![0; (64 << 20) + 1], ErrorCode::LimitExceeded),
    ];
    for (bytes, code) in cases {
        let error = Upload::bytes("input", bytes).await.and_then(|u| u.check()).unwrap_err();
        assert!(error.code() == code && error.to_string().starts_with("input"), "{error:?}");
    }
    let escape = Upload::files([("../SKILL.md", "Do.")]).await.unwrap_err();
    assert_eq!(escape.code(), ErrorCode::PathInvalid);
    assert_eq!(Upload::path(Tree::new().root()).await.unwrap_err().code(), ErrorCode::SkillInvalid);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the public skills"]
async fn real_skills_come_out_of_a_library_as_they_went_in() {
    let (tree, root) = (Tree::new(), required("SKILLBELT_TEST_SKILLS"));
    let mut upload = Upload::path(&root).await.unwrap();
    upload.skip_invalid();
    assert!(upload.diagnostics().iter().all(|finding| finding.severity == Severity::Warning));
    let library = Library::new(Directory::new(tree.root()));
    library.publish(&upload).await.unwrap();

    let folder =
        skillbelt::Client::builder().source("folder", skillbelt::source::Folder::new(root));
    let folder = folder.memory_only().build().unwrap().session("folder").await.unwrap();
    let hosted = replica(library).session("team").await.unwrap();
    assert!(folder.catalog().entries().count() > 1000);
    for entry in folder.catalog().entries() {
        let before = folder.activate(entry.id()).await.unwrap();
        let after = hosted.activate(entry.id()).await.unwrap();
        assert_eq!(hosted.catalog().get(entry.id()).unwrap().description, entry.description);
        assert!(before.resources().eq(after.resources()), "{}", entry.id());
        for path in before.resources().map(|file| file.path).chain(["SKILL.md"]) {
            assert_eq!(before.read_bytes(path), after.read_bytes(path));
        }
    }
}
