//! Real skills, and larger ones and larger catalogs made out of them.
//!
//! Frontmatter is cut down to the name and description, so that every peer accepts every skill.

use std::path::Path;

use bytes::Bytes;
use skillbelt::source::Folder;
use skillbelt::{Client, Digest};

#[derive(Clone)]
pub struct Input {
    pub name: String,
    pub description: String,
    pub body: Bytes,
    pub resources: Vec<(String, Bytes)>,
}

impl Input {
    pub fn files(&self) -> Vec<(String, Bytes)> {
        let description = serde_json::to_string(&self.description).unwrap();
        let head = format!("---\nname: {}\ndescription: {description}\n---\n\n", self.name);
        let manifest = ("SKILL.md".into(), [head.as_bytes(), &self.body].concat().into());
        std::iter::once(manifest).chain(self.resources.iter().cloned()).collect()
    }

    pub fn size(&self) -> usize {
        self.body.len() + self.resources.iter().map(|(_, bytes)| bytes.len()).sum::<usize>()
    }

    /// A plain ustar archive, gzipped.
    pub fn archive(&self) -> Bytes {
        let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        let mut tar = tar::Builder::new(gzip);
        for (path, bytes) in self.files() {
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            tar.append_data(&mut header, path, &*bytes).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap().into()
    }
}

/// The skills under `SKILLBELT_TEST_SKILLS`, in name order.
pub struct Real(Vec<Input>);

impl Real {
    pub async fn load() -> Self {
        let folder = std::env::var("SKILLBELT_TEST_SKILLS");
        let folder = Folder::new(folder.expect("set SKILLBELT_TEST_SKILLS to a folder of skills"));
        let client = Client::builder().source("real", folder).build().unwrap();
        let (session, mut skills) = (client.session("real").await.unwrap(), Vec::new());
        for entry in session.catalog().entries().filter(|e| e.description.chars().count() <= 1024) {
            let skill = session.activate(entry.id()).await.unwrap();
            let read = |path: &str| (path.to_owned(), skill.read_bytes(path).unwrap());
            let own = skill.resources().map(|file| file.path).filter(|p| !p.ends_with("/SKILL.md"));
            skills.push(Input {
                name: entry.name.to_string(),
                description: entry.description.clone(),
                body: skill.instructions().to_owned().into(),
                resources: own.map(read).collect(),
            });
        }
        Self(skills)
    }

    /// The skill at this percentile by size, among those with files.
    pub fn at(&self, percentile: usize) -> Input {
        let mut skills: Vec<_> = self.0.iter().filter(|s| !s.resources.is_empty()).collect();
        skills.sort_by_key(|skill| skill.size());
        skills[skills.len() * percentile / 100].clone()
    }

    /// Several megabytes in 83 files: real text, and 15 images of 100 KiB that don't compress.
    pub fn large(&self) -> Input {
        let noise = |image, block| <[u8; 32]>::from(Digest::of(format!("{image} {block}")));
        let image = |n| (format!("assets/{n}.png"), (0..3200).flat_map(|b| noise(n, b)).collect());
        Input { resources: self.texts(67, 6).chain((0..15).map(image)).collect(), ..self.at(50) }
    }

    pub fn thousand_files(&self) -> Input {
        Input { resources: self.texts(999, 1).collect(), ..self.at(50) }
    }

    fn texts(&self, files: usize, bodies_each: usize) -> impl Iterator<Item = (String, Bytes)> {
        self.0.chunks(bodies_each).cycle().take(files).enumerate().map(|(n, skills)| {
            let mut text: Vec<_> = skills.iter().flat_map(|skill| skill.body.to_vec()).collect();
            // The SDK's cache refuses an archive with over 26 KB of padding.
            text.resize(text.len().next_multiple_of(512), b'\n');
            (format!("references/{n}.md"), text.into())
        })
    }

    /// `size` skills, each a real one under a name and with a last line of its own.
    pub fn catalog(&self, size: usize) -> impl Iterator<Item = Input> {
        self.0.iter().cycle().take(size).enumerate().map(|(n, skill)| {
            let name = format!("{}-{n}", format!("{:.50}", skill.name).trim_end_matches('-'));
            let body = [&skill.body, format!("\n\nNumber {n}.").as_bytes()].concat().into();
            Input { name, body, ..skill.clone() }
        })
    }
}

pub fn write(skills: impl IntoIterator<Item = Input>, root: &Path) {
    for skill in skills {
        for (path, bytes) in skill.files() {
            let path = root.join(&skill.name).join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
    }
}
