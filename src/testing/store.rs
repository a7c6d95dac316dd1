//! What every [`Store`] must do, as checks that panic where one doesn't.
#![allow(clippy::expect_used)]

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;

use crate::library::{BlobId, IndexRead, Library, Retain, Store, Upload};
use crate::skill::{Digest, Limits};

const WRITERS: usize = 16;

/// Checks a [`Store`], and panics at the first thing that it does wrong.
///
/// `open` gives a new handle, as another replica would have, on the library with that name. Each
/// name is a lower-case word that starts out empty.
///
/// ```
/// use skillbelt::library::Directory;
///
/// # #[tokio::main] async fn main() {
/// let folder = tempfile::tempdir().unwrap();
/// skillbelt::testing::check_store(|name| Directory::new(folder.path().join(name))).await;
/// # }
/// ```
pub async fn check_store<S: Store>(open: impl Fn(&str) -> S) {
    starts_empty(&open("empty")).await;
    swaps_only_what_was_expected(&open("index"), &open("index")).await;
    keeps_blobs_exactly(&open("blobs"), &open("blobs")).await;
    keeps_libraries_apart(&open("one"), &open("other")).await;
    lets_one_racer_win(&(0..WRITERS).map(|_| open("race")).collect::<Vec<_>>()).await;
    loses_no_write(|| Library::new(open("writers"))).await;
}

/// Bytes that are no text and that differ all along.
fn noise(seed: usize, size: usize) -> Bytes {
    let mut block: Vec<u8> = Vec::new();
    // A block of a prime length, repeated, is cheap and still shows parts that were reordered.
    (0..128).for_each(|at| block.extend(<[u8; 32]>::from(Digest::of(format!("{seed} {at}")))));
    let mut bytes = block[..4093].repeat(size.div_ceil(4093));
    bytes.truncate(size);
    bytes.into()
}

fn id(bytes: &Bytes, generation: u64) -> BlobId {
    BlobId { digest: Digest::of(bytes), generation }
}

async fn found(store: &impl Store) -> (String, Bytes) {
    match store.read_index(None).await.expect("reading the index") {
        IndexRead::Found { tag, bytes } => (tag, bytes),
        other => panic!("an index that was written reads as {other:?}"),
    }
}

async fn swap(store: &impl Store, expected: Option<&str>, index: &Bytes) -> bool {
    store.swap_index(expected, index.clone()).await.expect("swapping the index")
}

async fn blob(store: &impl Store, id: BlobId) -> Option<Bytes> {
    store.get_blob(id).await.expect("getting a blob")
}

async fn listed(store: &impl Store) -> BTreeSet<BlobId> {
    store.list_blobs().await.expect("listing blobs").into_iter().collect()
}

async fn starts_empty(store: &impl Store) {
    let absent = id(&noise(0, 1), 0);
    for known in [None, Some("\"0123\"")] {
        assert_eq!(store.read_index(known).await, Ok(IndexRead::Missing), "known: {known:?}");
    }
    assert_eq!(blob(store, absent).await, None);
    assert!(!swap(store, Some("\"0123\""), &noise(0, 1)).await, "it replaced a missing index");
    assert_eq!(store.delete_blob(absent).await, Ok(()), "deleting a missing blob");
    assert_eq!(listed(store).await, BTreeSet::new());
}

async fn swaps_only_what_was_expected(writer: &impl Store, reader: &impl Store) {
    let (first, second, third) = (noise(1, 100), noise(2, 4 << 20), noise(3, 100));
    assert!(swap(writer, None, &first).await, "it didn't create the index");
    assert!(!swap(writer, None, &second).await, "it created the index twice");
    let (old, bytes) = found(reader).await;
    assert_eq!(bytes, first);
    assert_eq!(reader.read_index(Some(&old)).await, Ok(IndexRead::Unchanged));

    assert!(swap(writer, Some(&old), &second).await, "it refused the tag that it gave");
    assert!(!swap(writer, Some(&old), &third).await, "it accepted an outdated tag");
    let (tag, bytes) = found(writer).await;
    assert!(tag != old && bytes == second, "a refused swap changed the index, or the tag stayed");
    let now = reader.read_index(Some(&old)).await;
    assert!(now == Ok(IndexRead::Found { tag, bytes }), "another handle doesn't see the swap");
}

async fn keeps_blobs_exactly(writer: &impl Store, reader: &impl Store) {
    let (small, largest) = (noise(4, 1000), noise(5, Limits::default().artifact_bytes as usize));
    // One id is a prefix of the next, as text.
    let blobs = [(&small, 1), (&small, 10), (&Bytes::new(), 0), (&largest, 0)];
    let blobs = blobs.map(|(bytes, generation)| (id(bytes, generation), bytes.clone()));
    for (id, bytes) in &blobs {
        writer.put_blob(*id, "damaged".into()).await.expect("putting a blob");
        writer.put_blob(*id, bytes.clone()).await.expect("replacing a blob");
        let read = blob(reader, *id).await;
        assert!(read.as_ref() == Some(bytes), "a blob of {} bytes came back changed", bytes.len());
    }

    let mut left: BTreeSet<_> = blobs.iter().map(|(id, _)| *id).collect();
    for (id, _) in &blobs {
        assert_eq!(listed(reader).await, left);
        writer.delete_blob(*id).await.expect("deleting a blob");
        assert!(blob(reader, *id).await.is_none(), "a deleted blob is still there");
        left.remove(id);
    }

    // More than one page of a listing.
    let many: Vec<_> = (0..1010).map(|generation| id(&small, generation)).collect();
    for ids in many.chunks(WRITERS) {
        let puts = join_all(ids.iter().map(|id| writer.put_blob(*id, small.clone()))).await;
        puts.into_iter().for_each(|put| put.expect("putting blobs at once"));
    }
    assert!(listed(reader).await.into_iter().eq(many), "a long listing is incomplete");
}

async fn keeps_libraries_apart(one: &impl Store, other: &impl Store) {
    let bytes = noise(6, 10);
    one.put_blob(id(&bytes, 0), bytes.clone()).await.expect("putting a blob");
    assert!(swap(one, None, &bytes).await);
    assert_eq!(blob(other, id(&bytes, 0)).await, None);
    starts_empty(other).await;
    assert_ne!(one.identity(), other.identity(), "two libraries would share a cached catalog");
}

async fn lets_one_racer_win(stores: &[impl Store]) {
    let mut expected = None;
    for round in 0..10 {
        let indexes: Vec<_> = (0..stores.len()).map(|at| noise(round * 100 + at, 5000)).collect();
        let racers = stores.iter().zip(&indexes);
        let won =
            join_all(racers.map(|(store, index)| swap(store, expected.as_deref(), index))).await;
        let winners: Vec<_> = indexes.iter().zip(won).filter(|(_, won)| *won).collect();
        assert_eq!(winners.len(), 1, "the winners of race {round}");
        let (tag, bytes) = found(&stores[0]).await;
        assert!(bytes == *winners[0].0, "the index is not the winner's");
        expected = Some(tag);
    }
}

/// Each writer publishes skills of its own, and removes and publishes one again, while another
/// replica collects all that it can.
async fn loses_no_write(open: impl Fn() -> Library) {
    const EACH: usize = 3;
    let text = |name: &str| format!("---\nname: {name}\ndescription: About {name}.\n---\nDo it.\n");
    let write = async |writer: usize| {
        let library = open();
        for at in (0..EACH).chain([0]) {
            let name = format!("skill-{writer}-{at}");
            let upload = Upload::bytes("SKILL.md", text(&name)).await.expect("an upload");
            library.publish(&upload).await.expect("publishing beside other writers");
            if at == 1 {
                library.remove(&format!("skill-{writer}-0")).await.expect("removing");
            }
        }
    };
    let collect = async {
        let (library, nothing) = (open(), Retain::default().grace(Duration::ZERO).revisions(0));
        for _ in 0..10 {
            tokio::time::sleep(Duration::from_millis(20)).await;
            library.collect(nothing).await.expect("collecting beside writers");
        }
    };
    futures_util::future::join(join_all((0..WRITERS).map(write)), collect).await;

    let library = open();
    let skills = library.skills().await.expect("listing skills");
    assert_eq!(skills.len(), WRITERS * EACH, "an acknowledged write was lost");
    for name in skills.iter().map(|skill| skill.name.as_str()) {
        let draft = library.read(name, None).await.expect("reading what was published");
        assert_eq!(draft.read("SKILL.md"), Ok(text(name).as_str()));
    }
}
