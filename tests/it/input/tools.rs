//! Archives as real tools make them.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::pack::Item::{File, Folder};
use super::pack::{patch_directory, zip};
use super::{SKILL_MD, unpack};
use crate::skills::{link, paths};
use crate::support::Tree;

#[tokio::test]
#[ignore = "needs GNU tar, bsdtar, zip, git and Python"]
async fn each_tool_gives_the_skill_that_the_folder_does() {
    let tree = Tree::new();
    tree.file("pdf/SKILL.md", SKILL_MD).file("pdf/empty", "").file("pdf/run.sh", "echo");
    tree.file("pdf/docs/café 表.md", "Menu.").file("pdf/logo.png", b"\x89PNG\0\xff");
    tree.file(&format!("pdf/{}/{}.md", "long".repeat(20), "name".repeat(20)), "Long.");
    tree.file("pdf/.env", "Secret.");
    link(&tree, "pdf/docs/alias.sh", "../run.sh");
    std::fs::hard_link(tree.path("pdf/logo.png"), tree.path("pdf/copy.png")).unwrap();
    std::fs::set_permissions(tree.path("pdf/run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    let expected = tree.session().await.activate("pdf").await.unwrap();

    for script in [
        "tar -czf - pdf",
        "tar -czf - -C pdf .",
        "tar -cf - --format=posix ./pdf",
        "tar -czf - --format=ustar pdf",
        "tar -czf - --format=oldgnu --dereference --hard-dereference pdf",
        "bsdtar -czf - pdf",
        "bsdtar -czf - --format=pax -C pdf .",
        "bsdtar -cf - --format=zip pdf",
        "zip -qr - pdf | cat",
        "zip -qry \"$OUT/a.zip\" pdf && cat \"$OUT/a.zip\"",
        "cd pdf && zip -qr0 -fz \"$OUT/a.zip\" . && cat \"$OUT/a.zip\"",
        "python3 -m tarfile -c \"$OUT/a.tar.gz\" pdf && cat \"$OUT/a.tar.gz\"",
        "python3 -m zipfile -c \"$OUT/a.zip\" pdf && cat \"$OUT/a.zip\"",
        "export GIT_DIR=$OUT GIT_WORK_TREE=.; git init -q; git add -f pdf; git archive $(git write-tree)",
    ] {
        let (out, mut command) = (Tree::new(), Command::new("sh"));
        command.args(["-ec", script]).env("OUT", out.root()).env("LC_ALL", "C.UTF-8");
        let output = command.current_dir(tree.root()).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        let skill = unpack(output.stdout).await.expect(script);
        assert_eq!(paths(&skill), paths(&expected), "{script}");
        for path in paths(&skill).into_iter().chain(["SKILL.md"]) {
            assert_eq!(skill.read_bytes(path), expected.read_bytes(path), "{script}");
        }
        skill.export(out.path("pdf")).await.unwrap();
        assert_ne!(out.path("pdf/run.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
    }
}

#[tokio::test]
async fn a_zip_with_the_traits_of_windows_tools_loads() {
    let archive = zip(&[
        File("pdf\\SKILL.md", SKILL_MD),
        File("pdf\\docs\\", ""),
        File("pdf\\Thumbs.db", "x"),
        File("pdf\\desktop.ini", "x"),
        File("pdf\\docs\\caf?.md", "Menu."),
    ]);
    // Made by MS-DOS, with its attributes and no mode, and named in code page 437.
    let archive = patch_directory(patch_directory(archive, 5, &[0]), 38, &[0x20, 0, 0, 0]);
    let skill = unpack(patch_directory(archive, 46, b"pdf\\docs\\caf\x82")).await.unwrap();
    assert_eq!(paths(&skill), ["docs/café.md"]);
}

#[tokio::test]
async fn a_zip_with_the_traits_of_macos_tools_loads() {
    let archive = zip(&[
        Folder("/"),
        Folder("pdf/"),
        File("pdf/SKILL.md", SKILL_MD),
        File("pdf/.DS_Store", "x"),
        File("__MACOSX/pdf/._SKILL.md", "x"),
        File("._pdf", "x"),
        File("pdf/cafe\u{301}.md", "Menu."),
    ]);
    // The name is decomposed UTF-8, without the flag that says so.
    let skill = unpack(patch_directory(archive, 9, &[0])).await.unwrap();
    assert_eq!((paths(&skill).len(), skill.read("caf\u{e9}.md").unwrap()), (1, "Menu."));
}
