//! Archives that no careful writer would make.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use zip::write::SimpleFileOptions;

use super::SKILL_MD;

/// A path, and its content or where it leads.
#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    File(&'a str, &'a str),
    Link(&'a str, &'a str),
    Folder(&'a str),
}

pub const MANIFEST: Item<'_> = Item::File("SKILL.md", SKILL_MD);

/// One tar header, with its name unchecked.
pub fn header(kind: EntryType, name: &str, target: &str, size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    let fields = header.as_old_mut();
    for (field, text) in [(&mut fields.name, name), (&mut fields.linkname, target)] {
        field.iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte);
    }
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

/// A header and its content.
pub fn record(kind: EntryType, name: &str, content: &str) -> Vec<u8> {
    let mut bytes = header(kind, name, "", content.len() as u64);
    bytes.extend(content.bytes());
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

/// It has no end marker, so that more can follow.
pub fn tar(items: &[Item<'_>]) -> Vec<u8> {
    let one = |item: &Item<'_>| match *item {
        Item::File(name, content) => record(EntryType::Regular, name, content),
        Item::Link(name, target) => header(EntryType::Symlink, name, target, 0),
        Item::Folder(name) => header(EntryType::Directory, name, "", 0),
    };
    items.iter().map(one).collect::<Vec<_>>().concat()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Leaves out an item whose name is taken.
pub fn zip(items: &[Item<'_>]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default();
    for item in items {
        let written = match *item {
            Item::File(name, content) => (writer.start_file(name, options))
                .map(|()| writer.write_all(content.as_bytes()).unwrap()),
            Item::Link(name, target) => writer.add_symlink(name, target, options),
            Item::Folder(name) => writer.add_directory(name, options),
        };
        written.ok();
    }
    writer.finish().unwrap().into_inner()
}

pub fn every_format(items: &[Item<'_>]) -> [Vec<u8>; 3] {
    [tar(items), gzip(&tar(items)), zip(items)]
}

/// Overwrites bytes of the last entry in a zip's central directory.
pub fn patch_directory(mut zip: Vec<u8>, offset: usize, bytes: &[u8]) -> Vec<u8> {
    let at = zip.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap() + offset;
    zip[at..at + bytes.len()].copy_from_slice(bytes);
    zip
}
