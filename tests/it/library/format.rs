//! Format 1, held to a library that was written once: `format-1/`. It must never be made again.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use skillbelt::library::{Directory, Library, Retain, Status, Upload};

use super::handles::{instructions, replica};
use crate::support::{Tree, manifest, versioned};

const FIXTURE: &str = "tests/it/library/format-1";

/// A folder's tag and index.
fn index(folder: impl AsRef<Path>) -> (String, Vec<u8>) {
    let mut tag = std::fs::read(folder.as_ref().join("index")).unwrap();
    let index = tag.split_off(65);
    (String::from_utf8(tag).unwrap().trim_end().to_owned(), index)
}

async fn holds_the_fixture(library: Library) {
    let history = library.history("refunds").await.unwrap();
    let found: Vec<_> = history.iter().map(|r| (r.version.as_deref().unwrap(), r.status)).collect();
    assert_eq!(found, [("2.0.0", Status::Current), ("1.0.0", Status::Available)]);
    assert_eq!(library.read("refunds", None).await.unwrap().read("rates.csv"), Ok("1,2"));
    assert_eq!(instructions(&replica(library.clone()), "refunds@^1").await.unwrap(), "One.");
    let removed = library.removed().await.unwrap().remove(0);
    assert!(removed.name == "tone" && removed.hidden);
    library.read("tone", Some(removed.digest)).await.unwrap();
}

#[tokio::test]
async fn a_library_in_format_1_is_read() {
    holds_the_fixture(Library::new(Directory::new(FIXTURE))).await;
}

#[tokio::test]
async fn the_same_writes_still_make_format_1() {
    let tree = Tree::new();
    let library = Library::new(Directory::new(tree.root()));
    let publish = async |files: &[(&str, String)]| {
        library.publish(&Upload::files(files.to_vec()).await.unwrap()).await.unwrap();
    };
    publish(&[("SKILL.md", versioned("refunds", "1.0.0", "One."))]).await;
    library.collect(Retain::default().grace(Duration::ZERO)).await.unwrap();
    publish(&[("SKILL.md", versioned("refunds", "2.0.0", "Two.")), ("rates.csv", "1,2".into())])
        .await;
    publish(&[("SKILL.md", manifest("tone", "Tone.\ndisable-model-invocation: true", "Kind."))])
        .await;
    library.remove("tone").await.unwrap();

    // Times differ, and so may the bytes that a newer compressor makes.
    let steady = |(_, index): (String, Vec<u8>)| {
        let mut json = String::new();
        flate2::read::GzDecoder::new(&*index).read_to_string(&mut json).unwrap();
        let mut json: Value = serde_json::from_str(&json).unwrap();
        // Readers of format 1 pass over the keys that they don't know.
        json["library"].as_object_mut().unwrap().retain(|key, _| !key.ends_with("packs"));
        let skills = json["library"]["skills"].as_object_mut().unwrap().values_mut();
        for row in skills.flat_map(|rows| rows.as_array_mut().unwrap()) {
            row.as_object_mut().unwrap().remove("pack");
            for key in ["published", "withdrawn", "size", "digest"] {
                if let Some(value) = row.get_mut(key) {
                    *value = value.is_u64().into();
                }
            }
        }
        json
    };
    assert_eq!(steady(index(tree.root())), steady(index(FIXTURE)));
}

/// Each puts the fixture where docs/library.md says that a store keeps it, with the server's own client.
#[cfg(all(unix, feature = "full"))]
mod on_servers {
    use mongodb::bson::spec::BinarySubtype;
    use mongodb::bson::{Binary, doc};
    use object_store::ObjectStoreExt;

    use super::super::handles::open;
    use super::super::server::{PASSWORD, Server};
    use super::*;

    fn blobs() -> impl Iterator<Item = (String, Vec<u8>)> {
        let files = std::fs::read_dir(format!("{FIXTURE}/blobs")).unwrap().map(Result::unwrap);
        files.map(|file| {
            (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap())
        })
    }

    #[tokio::test]
    #[ignore = "needs the server"]
    async fn redis() {
        let (server, (tag, data)) = (Server::redis().await, index(FIXTURE));
        let mut client = redis::Client::open(server.url("old")).unwrap();
        redis::cmd("HSET")
            .arg(("{old}:index", "tag", tag, "data", data))
            .exec(&mut client)
            .unwrap();
        for blob in blobs() {
            redis::cmd("HSET").arg("{old}:blobs").arg(blob).exec(&mut client).unwrap();
        }
        holds_the_fixture(open(&server.url("old")).await).await;
    }

    #[tokio::test]
    #[ignore = "needs the server"]
    async fn postgres() {
        let (server, (tag, data)) = (Server::postgres().await, index(FIXTURE));
        let url = server.url("old").replace("?namespace=old", "");
        let (client, driver) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(driver);
        let tables = "CREATE TABLE old_index (one boolean PRIMARY KEY, tag text, data bytea);
                      CREATE TABLE old_blobs (id text PRIMARY KEY, data bytea)";
        client.batch_execute(tables).await.unwrap();
        client
            .execute("INSERT INTO old_index VALUES (true, $1, $2)", &[&tag, &data])
            .await
            .unwrap();
        for (id, data) in blobs() {
            client.execute("INSERT INTO old_blobs VALUES ($1, $2)", &[&id, &data]).await.unwrap();
        }
        holds_the_fixture(open(&server.url("old")).await).await;
    }

    #[tokio::test]
    #[ignore = "needs the server"]
    async fn mongodb() {
        let (server, (tag, data)) = (Server::mongodb().await, index(FIXTURE));
        let url = server.url("old").replace("&namespace=old", "");
        let database = mongodb::Client::with_uri_str(url).await.unwrap().database("skills");
        let binary = |bytes| Binary { subtype: BinarySubtype::Generic, bytes };
        let index = doc! { "_id": "index", "tag": tag, "data": binary(data) };
        database.collection("old_index").insert_one(index).await.unwrap();
        let part = |(id, data)| doc! { "_id": format!("{id}/0"), "parts": 1, "data": binary(data) };
        database.collection("old_blobs").insert_many(blobs().map(part)).await.unwrap();
        holds_the_fixture(open(&server.url("old")).await).await;
    }

    #[tokio::test]
    #[ignore = "needs the server"]
    async fn s3() {
        let server = Server::s3().await;
        let url = server.url("old");
        let endpoint = url.split(['=', '&']).nth(1).unwrap();
        let bucket = object_store::aws::AmazonS3Builder::new()
            .with_bucket_name("skills")
            .with_endpoint(endpoint)
            .with_allow_http(true)
            .with_access_key_id("test")
            .with_secret_access_key(PASSWORD)
            .build()
            .unwrap();
        let blobs = blobs().map(|(id, data)| (format!("blobs/{id}"), data));
        for (name, data) in blobs.chain([("index.json.gz".into(), index(FIXTURE).1)]) {
            bucket.put(&format!("some/prefix/old/{name}").into(), data.into()).await.unwrap();
        }
        holds_the_fixture(open(&url).await).await;
    }
}
