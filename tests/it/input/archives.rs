//! An archive that reaches outside, is ambiguous or is damaged is refused with its code.

use skillbelt::ErrorCode::{self, ArchiveUnsafe, ArtifactUnsupported};
use tar::EntryType;

use super::pack::Item::{File, Folder, Link};
use super::pack::*;
use super::{SKILL_MD, Site, unpack};
use crate::skills::paths;
use crate::support::Tree;

async fn assert_refused(archive: Vec<u8>, code: ErrorCode, cause: &str) {
    let error = unpack(archive).await.expect_err(cause);
    assert!(error.code() == code && error.to_string().contains(cause), "{cause}: {error:?}");
}

#[tokio::test]
async fn paths_and_links_that_leave_or_collide_are_refused_in_every_format() {
    let wrapped = File("pdf/SKILL.md", SKILL_MD);
    for (items, cause) in [
        (&[MANIFEST, File("../x", "")][..], "leaves"),
        (&[MANIFEST, File("a/../../x", "")], "leaves"),
        (&[MANIFEST, File("a\\..\\..\\x", "")], "leaves"),
        (&[MANIFEST, Folder("../x/")], "leaves"),
        (&[MANIFEST, File("/tmp/x", "")], "absolute"),
        (&[MANIFEST, File("C:\\x", "")], "absolute"),
        (&[MANIFEST, File("a\nb", "")], "control character"),
        (&[MANIFEST, Link("a", "../x")], "leaves"),
        (&[MANIFEST, Link("a", "/tmp/x")], "leaves"),
        (&[wrapped, Link("pdf/a", "../x")], "leaves"),
        (&[MANIFEST, File("./SKILL.md", "Other.")], "twice"),
        (&[MANIFEST, File("a/b", ""), Link("a\\b", "c")], "twice"),
        (&[MANIFEST, File("a", ""), File("a-b", ""), File("a/b", "")], "both a file and a folder"),
        (&[MANIFEST, Link("a", "b"), File("a/c", "")], "both a link and a folder"),
    ] {
        for archive in every_format(items) {
            assert_refused(archive, ArchiveUnsafe, cause).await;
        }
    }
}

#[tokio::test]
async fn special_files_and_repeated_entries_are_refused() {
    let after_manifest = |more: &[Vec<u8>]| [tar(&[MANIFEST]), more.concat()].concat();
    for kind in [EntryType::Fifo, EntryType::Char, EntryType::Block] {
        assert_refused(after_manifest(&[header(kind, "a", "", 0)]), ArchiveUnsafe, "special").await;
    }
    let hard_link = header(EntryType::Link, "a", "../x", 0);
    assert_refused(after_manifest(&[hard_link]), ArchiveUnsafe, "leaves").await;
    let pax = |line| [record(EntryType::XHeader, "pax", line), tar(&[File("a", "")])];
    assert_refused(after_manifest(&pax("13 path=../x\n")), ArchiveUnsafe, "leaves").await;
    assert_refused(after_manifest(&pax("22 GNU.sparse.major=1\n")), ArchiveUnsafe, "sparse").await;
    assert_refused(tar(&[MANIFEST, MANIFEST]), ArchiveUnsafe, "twice").await;

    let two = || zip(&[MANIFEST, File("SKILL.xx", "")]);
    assert_refused(patch_directory(two(), 46, b"SKILL.md"), ArchiveUnsafe, "twice").await;
    let fifo = 0o010_644_u16.to_le_bytes();
    assert_refused(patch_directory(two(), 40, &fifo), ArchiveUnsafe, "special").await;
    // The second entry claims the first one's bytes too.
    let whole = (two().len() as u32).to_le_bytes();
    assert_refused(patch_directory(two(), 20, &whole), ArchiveUnsafe, "overlap").await;
}

#[tokio::test]
async fn damage_and_other_formats_are_named() {
    let notes = "notes ".repeat(1000);
    let [plain, gzipped, zipped] = every_format(&[MANIFEST, File("a", &notes)]);
    for (archive, cause) in [
        (plain[..2000].to_vec(), "not the size"),
        (gzipped[..gzipped.len() / 2].to_vec(), "can't be read"),
        (zipped[..zipped.len() / 2].to_vec(), "can't be read"),
        (patch_directory(zipped.clone(), 16, &[0; 4]), "checksum"),
        (patch_directory(zipped.clone(), 24, &[9, 0, 0, 0]), "can't be read"),
        (patch_directory(zipped.clone(), 8, &[1]), "assword"),
        (tar(&[File("README.md", "")]), "no SKILL.md"),
        (zip(&[]), "no SKILL.md"),
        (b"\n<!DOCTYPE html><p>Not found".to_vec(), "web page"),
        (b"\xfd7zXZ\0\0".to_vec(), "xz"),
    ] {
        assert_refused(archive, ArtifactUnsupported, cause).await;
    }
}

#[tokio::test]
async fn inner_links_become_copies_and_private_files_are_dropped() {
    for archive in every_format(&[
        File("pdf/skill.md", SKILL_MD),
        File("pdf/docs/a.md", "A."),
        File("pdf/.env", "Secret."),
        Link("pdf/b.md", "docs/a.md"),
        Link("pdf/c.md", "b.md"),
        Link("pdf/more", "docs"),
        Link("pdf/x-loop", "x-loop"),
        Link("pdf/x-private", ".env"),
    ]) {
        let skill = unpack(archive).await.unwrap();
        assert_eq!(paths(&skill), ["b.md", "c.md", "docs/a.md", "more/a.md"]);
        assert_eq!(skill.read("c.md").unwrap(), "A.");
        let omitted: Vec<_> = skill.warnings().map(|warning| warning.file.unwrap()).collect();
        assert_eq!(omitted, ["one/pdf/x-loop", "one/pdf/x-private"]);
    }
}

#[tokio::test]
async fn the_skill_md_in_its_own_case_is_the_one_that_counts() {
    let skill = unpack(tar(&[File("SKILL.MD", "Other."), MANIFEST])).await.unwrap();
    assert_eq!((skill.instructions(), paths(&skill)), ("Body.", vec!["SKILL.MD"]));
}

#[test]
fn a_refused_archive_leaves_nothing_behind() {
    let (tree, site) = (Tree::new(), Site::start());
    let archive = gzip(&tar(&[MANIFEST, File("../escaped", "x")]));
    site.offer(archive.clone());
    let error = tree.failure(&["export", "pdf", "out/pdf", "--source", &site.url]);
    assert!(error.starts_with("error[archive_unsafe]"), "{error}");
    assert!(!tree.path("out").exists() && !tree.path("escaped").exists());

    let mut unseen = vec![tree.root().to_owned()];
    while let Some(path) = unseen.pop() {
        match path.read_dir() {
            Ok(entries) => unseen.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                let bytes = std::fs::read(&path).unwrap();
                assert!(!bytes.windows(archive.len()).any(|part| part == archive), "{path:?}");
            }
        }
    }
}
