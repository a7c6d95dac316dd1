//! What a library promises on any store: edits, versions, history, collection and round trips.

use std::io::Write;
use std::time::Duration;

use skillbelt::library::{Directory, Library, Outcome, Retain, Status, Store, Upload};
use skillbelt::source::Folder;
use skillbelt::{ErrorCode, Skills, Toolkit};

use super::handles::{instructions, numbered, replica, upload};
use super::watched::{Fault, Watched};
use crate::support::{Tree, manifest, versioned};

fn open(tree: &Tree) -> Library {
    Library::new(Directory::new(tree.root()))
}

fn nothing() -> Retain {
    Retain::default().grace(Duration::ZERO).revisions(0)
}

#[tokio::test]
async fn the_embedded_store_conforms() {
    let tree = Tree::new();
    skillbelt::testing::check_store(|name| Directory::new(tree.path(name))).await;
    let library = Library::new(Directory::new(tree.path("source")));
    library.publish(&numbered(3).await).await.unwrap();
    skillbelt::testing::check_source(library).await;
}

#[tokio::test]
async fn a_write_shows_in_the_next_session_of_another_replica_but_not_in_a_running_one() {
    let tree = Tree::new();
    let (writer, reader) = (open(&tree), replica(open(&tree)));
    assert_eq!(reader.session("team").await.unwrap().catalog().entries().count(), 0);
    writer.publish(&upload("tone", "One.").await).await.unwrap();
    let running = reader.session("team").await.unwrap();

    writer.publish(&upload("tone", "Two.").await).await.unwrap();
    assert_eq!(instructions(&reader, "tone").await.unwrap(), "Two.");
    writer.remove("tone").await.unwrap();
    assert_eq!(instructions(&reader, "tone").await.unwrap_err().code(), ErrorCode::SkillNotFound);

    writer.collect(Retain::default()).await.unwrap();
    assert_eq!(running.activate("tone").await.unwrap().instructions(), "One.");
}

#[tokio::test]
async fn a_locked_session_gets_its_bytes_in_a_new_process_until_they_are_collected() {
    let (tree, library) = (Tree::new(), Tree::new());
    let writer = open(&library);
    writer.publish(&upload("tone", "One.").await).await.unwrap();
    let spec = format!("library:{}", library.root().display());
    tree.json(&["lock", "--source", &spec]);
    writer.remove("tone").await.unwrap();

    let show = ["show", "tone", "--locked", "--source", &spec];
    assert_eq!(tree.json(&show)["instructions"], "One.");
    writer.collect(nothing()).await.unwrap();
    assert!(tree.failure(&show).starts_with("error[version_unavailable]"));
}

#[tokio::test]
async fn an_edit_of_an_outdated_revision_is_a_conflict() {
    let tree = Tree::new();
    let library = open(&tree);
    library.publish(&upload("tone", "One.").await).await.unwrap();
    let mut first = library.read("tone", None).await.unwrap();
    let mut second = first.clone();
    first.write("references/a.md", "A.").unwrap();
    second.write("skill.md", manifest("tone", "About it.", "Mine.")).unwrap();

    assert_eq!(library.edit(&first).await.unwrap().outcome, Outcome::Updated);
    assert_eq!(library.edit(&second).await.unwrap_err().code(), ErrorCode::Conflict);
    assert_eq!(library.edit(&first).await.unwrap().outcome, Outcome::Unchanged);
    let mut now = library.read("tone", None).await.unwrap();
    assert_eq!(now.read("references/a.md"), Ok("A."));
    let before = library.read("tone", Some(first.base())).await.unwrap();
    assert_eq!(before.files().count(), 1);

    now.write("SKILL.md", manifest("other", "About it.", "Renamed.")).unwrap();
    assert!(library.edit(&now).await.unwrap_err().to_string().contains("can't rename"));
    now.delete("SKILL.md").unwrap();
    assert_eq!(library.edit(&now).await.unwrap_err().code(), ErrorCode::SkillInvalid);
    library.remove("tone").await.unwrap();
    assert_eq!(library.edit(&first).await.unwrap_err().code(), ErrorCode::Conflict);
    assert_eq!(library.removed().await.unwrap()[0].name, "tone");
}

#[tokio::test]
async fn a_version_replaces_only_itself() {
    let tree = Tree::new();
    let library = open(&tree);
    library.publish(&upload("tone", "None.").await).await.unwrap();
    for (version, body) in [("1.0.0", "One."), ("2.0.0", "Two."), ("2.0", "Two again.")] {
        let upload = Upload::bytes("SKILL.md", versioned("tone", version, body)).await.unwrap();
        library.publish(&upload).await.unwrap();
    }
    let history = library.history("tone").await.unwrap();
    let statuses: Vec<_> = history.iter().map(|revision| revision.status).collect();
    assert_eq!(
        statuses,
        [Status::Current, Status::Withdrawn, Status::Available, Status::Withdrawn]
    );

    let reader = replica(library.clone());
    assert_eq!(instructions(&reader, "tone@^1").await.unwrap(), "One.");
    assert_eq!(instructions(&reader, "tone@^2").await.unwrap(), "Two again.");
    let error = library.remove("tone@3").await.unwrap_err();
    assert_eq!(error.to_string(), "`tone` has no version `3`; it has 2.0, 1.0.0");
}

#[tokio::test]
async fn an_unchanged_library_costs_one_small_request_and_a_hot_skill_none() {
    for size in [10, 10_000] {
        let tree = Tree::new();
        open(&tree).publish(&numbered(size).await).await.unwrap();
        let store = Watched::new(tree.root());
        let reader = replica(Library::new(store.clone()));
        instructions(&reader, "s7").await.unwrap();
        assert_eq!(store.requests(), ["read", "(whole index)", "get"]);
        instructions(&reader, "s7").await.unwrap();
        assert_eq!(store.requests(), ["read"]);
    }
}

#[tokio::test]
async fn a_collection_spares_the_grace_period_and_the_latest_revisions() {
    let tree = Tree::new();
    let library = open(&tree);
    for body in ["One.", "Two.", "Three.", "Four."] {
        library.publish(&upload("tone", body).await).await.unwrap();
    }
    assert_eq!(library.collect(Retain::default().revisions(0)).await.unwrap().blobs, 0);
    assert_eq!(library.collect(nothing().revisions(1)).await.unwrap().blobs, 2);
    let spared = library.history("tone").await.unwrap()[1].digest;
    let spared = library.read("tone", Some(spared)).await.unwrap();
    assert!(spared.read("SKILL.md").unwrap().contains("Three."));
}

#[tokio::test]
async fn a_collection_and_a_publish_of_the_same_bytes_are_safe_wherever_either_stalls() {
    for stall in ["put", "swap", "list", "delete"] {
        let (tree, skill) = (Tree::new(), upload("tone", "One.").await);
        let store = Watched::new(tree.root());
        let (slow, quick) = (Library::new(store.clone()), open(&tree));
        quick.publish(&upload("other", "Kept.").await).await.unwrap();
        let publish = async |library: &Library| drop(library.publish(&skill).await.unwrap());
        let collect = async |library: &Library| assert!(library.collect(nothing()).await.is_ok());

        let collector_stalls = matches!(stall, "list" | "delete");
        if collector_stalls {
            publish(&quick).await;
            quick.remove("tone").await.unwrap();
        }
        store.set(Some(Fault::PauseAt(stall)));
        let stalled =
            async { if collector_stalls { collect(&slow).await } else { publish(&slow).await } };
        let meanwhile = async {
            store.paused.notified().await;
            if collector_stalls {
                publish(&quick).await
            } else {
                collect(&quick).await
            }
            store.resume.notify_one();
        };
        tokio::join!(stalled, meanwhile);
        assert_eq!(instructions(&replica(open(&tree)), "tone").await.unwrap(), "One.", "{stall}");
    }
}

#[tokio::test]
async fn a_write_whose_answer_was_lost_is_made_once() {
    let tree = Tree::new();
    let store = Watched::new(tree.root());
    let library = Library::new(store.clone());
    store.set(Some(Fault::LostAnswer));
    assert_eq!(
        library.publish(&upload("tone", "One.").await).await.unwrap()[0].outcome,
        Outcome::Added
    );
    store.set(Some(Fault::LostAnswer));
    assert_eq!(library.remove("tone").await.unwrap().len(), 1);
    assert_eq!(library.history("tone").await.unwrap().len(), 1);
}

#[tokio::test]
async fn an_index_that_is_damaged_or_from_a_later_release_is_never_written_over() {
    let mut later = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    later.write_all(br#"{"format": 2, "library": []}"#).unwrap();
    let later = later.finish().unwrap();
    let cut = later[..20].to_vec();
    for (index, code) in [(later, ErrorCode::UnsupportedSchema), (cut, ErrorCode::CatalogInvalid)] {
        let tree = Tree::new();
        Directory::new(tree.root()).swap_index(None, index.into()).await.unwrap();
        let library = open(&tree);
        assert_eq!(library.publish(&upload("tone", "One.").await).await.unwrap_err().code(), code);
        assert_eq!(library.collect(nothing()).await.unwrap_err().code(), code);
    }
}

#[tokio::test]
async fn a_damaged_blob_is_never_served_and_publishing_again_repairs_it() {
    let tree = Tree::new();
    let published = open(&tree).publish(&upload("tone", "One.").await).await.unwrap();
    let blob = format!("blobs/{}.0", published[0].revision.digest.to_hex());
    tree.file(&blob, manifest("tone", "About it.", "Forged."));
    let error = instructions(&replica(open(&tree)), "tone").await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::DigestMismatch);
    assert_eq!(open(&tree).read("tone", None).await.unwrap_err().code(), ErrorCode::DigestMismatch);

    let store = Watched::new(tree.root());
    for writes in [1, 0] {
        Library::new(store.clone()).publish(&upload("tone", "One.").await).await.unwrap();
        let requests = store.requests();
        assert_eq!(requests.iter().filter(|r| ["put", "swap"].contains(r)).count(), writes);
        assert_eq!(instructions(&replica(open(&tree)), "tone").await.unwrap(), "One.");
    }
}

#[tokio::test]
async fn a_library_registered_from_code_can_be_written_to_by_its_name() {
    let tree = Tree::new();
    let builder = Skills::builder().cache_dir(tree.path("cache")).source("mine", open(&tree));
    let skills =
        builder.source("files", Folder::new(tree.path("none")).optional()).build().await.unwrap();
    let kinds: Vec<_> = skills.sources().map(|s| (s.kind, s.library.is_ok())).collect();
    assert_eq!(kinds, [("default", true), ("embedded", true), ("folder", false)]);

    let library = skills.library("mine").unwrap();
    // Every future is `Send`, as a web server needs.
    tokio::spawn(async move {
        library.publish(&Upload::path("examples/skills").await?).await?;
        library.edit(&library.read("tone-rules", None).await?).await?;
        library.collect(Retain::default()).await
    })
    .await
    .unwrap()
    .unwrap();
    let toolkit = Toolkit::builder(skills.client().session("mine")).await.unwrap();
    assert!(toolkit.system_prompt().contains("refund-policy"));
}

#[tokio::test]
async fn a_removed_skill_comes_back_with_the_versions_that_went_with_it() {
    let tree = Tree::new();
    let library = open(&tree);
    for version in ["1.0.0", "2.0.0", "3.0.0", "4.0.0"] {
        let upload = Upload::bytes("SKILL.md", versioned("tone", version, version)).await.unwrap();
        library.publish(&upload).await.unwrap();
    }
    library.remove("tone@2.0.0").await.unwrap();
    library.remove("tone@4.0.0").await.unwrap();
    library.remove("tone").await.unwrap();
    let last = library.removed().await.unwrap()[0].digest;
    assert_eq!(library.rollback("tone", last).await.unwrap().outcome, Outcome::Added);

    let reader = replica(library);
    assert_eq!(instructions(&reader, "tone").await.unwrap(), "3.0.0");
    assert_eq!(instructions(&reader, "tone@^1").await.unwrap(), "1.0.0");
    assert!(instructions(&reader, "tone@^2").await.is_err());
}

#[tokio::test]
async fn a_toolkit_tells_what_has_changed_within_its_own_names_and_ranges() {
    let tree = Tree::new();
    let library = open(&tree);
    let push = async |name, version| {
        let upload = Upload::bytes("SKILL.md", versioned(name, version, version)).await.unwrap();
        library.publish(&upload).await.unwrap();
    };
    push("tone", "1.0.0").await;
    push("tone", "2.0.0").await;
    let session = replica(library.clone()).session("team").await.unwrap();
    let toolkit =
        Toolkit::new(session, &skillbelt::Policy::new().names(["tone@^1"])).await.unwrap();

    push("tone", "2.1.0").await;
    push("other", "1.0.0").await;
    assert!(toolkit.changes().await.unwrap().is_empty());
    library.remove("tone@1.0.0").await.unwrap();
    assert_eq!(toolkit.changes().await.unwrap().withdrawn, ["tone"]);
    push("tone", "1.1.0").await;
    assert_eq!(toolkit.changes().await.unwrap().changed, ["tone"]);
}
