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

#[tokio::test]
async fn files_that_no_reader_could_open_are_refused() {
    let (tree, text) = (Tree::new(), manifest("a", "It.", "Do."));
    let library = Library::new(Directory::new(tree.root()));
    let clash = [("SKILL.md", text.clone()), ("docs", "".into()), ("docs/a.md", "".into())];
    let error = library.publish(&Upload::files(clash).await.unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("`docs` is both a file and a folder"), "{error}");

    let files = [("SKILL.md", text.clone()), ("docs/a.md", "".into()), ("t/SKILL.md", text)];
    library.publish(&Upload::one(files).await.unwrap()).await.unwrap();
    let mut draft = library.read("a", None).await.unwrap();
    assert_eq!(draft.files().count(), 3);
    for path in ["more/", "more/.", "config/prod.env", "a\u{200b}.md"] {
        assert_eq!(draft.write(path, "").unwrap_err().code(), ErrorCode::PathInvalid, "{path}");
    }
    draft.write("docs", "").unwrap();
    assert_eq!(library.edit(&draft).await.unwrap_err().code(), ErrorCode::SkillInvalid);

    // These clash only once a reader has made their paths visible.
    let paths = ["SKILL.md", "x", "x\u{200b}/a.md", "y\u{200b}", "y/a.md"];
    let hidden = Upload::files(paths.map(|path| (path, manifest("b", "It.", "Do.")))).await;
    library.publish(&hidden.unwrap()).await.unwrap();
    let read = library.read("b", None).await.unwrap();
    assert!(read.files().map(|file| file.path).eq(["SKILL.md", "x", "y/a.md"]));
}

#[tokio::test]
async fn each_picked_item_stands_alone() {
    let skill = |name: &str| manifest(name, "It.", "Do.");
    let files = [
        ("SKILL.md", skill("loose").into_bytes()),
        ("SKILL (1).md", skill("second").into_bytes()),
        ("references/a.md", b"A.".into()),
        ("form.docx", zip(&[("word.xml".into(), "".into())])),
        ("assets.zip", zip(&[("logo.svg".into(), "".into())])),
        ("pack.zip", zip(&[("zipped/SKILL.md".into(), skill("zipped"))])),
        ("cut.zip", zip(&[("cut/SKILL.md".into(), skill("cut"))])[..40].into()),
        ("folder/SKILL.md", skill("folder").into()),
        ("folder/Icon\r", Vec::new()),
    ];
    let files = files.map(|(path, bytes)| (path.to_owned(), bytes.into()));
    let upload = Upload::picked(files.into()).await.unwrap();
    assert_eq!(names(&upload), ["folder", "loose", "second", "zipped"]);
    let paths: Vec<_> = upload.paths(&upload.skills().nth(1).unwrap().name).collect();
    assert_eq!(paths, ["SKILL.md", "assets.zip", "form.docx", "references/a.md"]);
    let found: Vec<_> = upload.diagnostics().iter().map(|d| (&*d.code, d.severity)).collect();
    assert_eq!(
        found,
        [("file_omitted", Severity::Warning), ("artifact_unsupported", Severity::Error)]
    );
}

#[tokio::test]
async fn a_write_is_previewed_and_made_only_if_what_was_seen_still_holds() {
    let tree = Tree::new();
    let library = Library::new(Directory::new(tree.root()));
    let upload =
        async |body| Upload::one([("SKILL.md", manifest("a", "It.", body))]).await.unwrap();
    let (one, two) = (upload("One.").await, upload("Two.").await);
    assert_eq!(library.preview(&one).await.unwrap()[0].outcome, Outcome::Added);
    let first = library.publish(&one).await.unwrap().remove(0);
    assert_eq!(first.outcome, Outcome::Added);
    assert_eq!(library.preview(&one).await.unwrap()[0].outcome, Outcome::Unchanged);

    let seen = |digest| library.expecting([(first.revision.name.clone(), digest)]);
    assert_eq!(seen(None).publish(&two).await.unwrap_err().code(), ErrorCode::Conflict);
    let digest = first.revision.digest;
    seen(Some(digest)).publish(&two).await.unwrap();
    let late = seen(Some(digest));
    assert_eq!(late.rollback("a", digest).await.unwrap_err().code(), ErrorCode::Conflict);
    assert_eq!(late.remove("a").await.unwrap_err().code(), ErrorCode::Conflict);
}
