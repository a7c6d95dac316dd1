//! The search packs of a site: its skills' profiles, so that a search need not download the skills.

use bytes::Bytes;

use super::Site;
use super::pack::Packed;
use crate::catalog::index;
use crate::error::Result;
use crate::search::Pack;
use crate::skill::Digest;

#[derive(Clone, Debug)]
pub(crate) struct SearchPack {
    /// Of the skills that it covers.
    key: Digest,
    pub digest: Digest,
    pub bytes: Bytes,
}

impl SearchPack {
    pub(crate) fn file_name(&self) -> String {
        index::pack_name(self.digest)
    }
}

impl Site {
    /// A skill's name decides its pack, so an edit changes one pack. Clients keep the others, and
    /// those among `earlier` aren't made again.
    pub(crate) fn search_packs(&self, earlier: &[SearchPack]) -> Result<Vec<SearchPack>> {
        let count = self.skills.len().div_ceil(Pack::SKILLS).next_power_of_two();
        let mut packs = vec![Pack::default(); count];
        for (name, listed) in &self.skills {
            let Packed { digest, profile, .. } = &*listed.current;
            let [high, low, ..] = <[u8; 32]>::from(Digest::of(name.as_str()));
            let Pack(profiles) = &mut packs[usize::from(u16::from_be_bytes([high, low])) % count];
            profiles.extend(profile.clone().map(|profile| (*digest, profile)));
        }
        let encode = |pack: &Pack| {
            let key = Digest::of_parts(pack.0.keys().map(|digest| <[u8; 32]>::from(*digest)));
            if let Some(same) = earlier.iter().find(|old| old.key == key) {
                return Ok(same.clone());
            }
            let bytes = pack.encode()?;
            Ok(SearchPack { key, digest: Digest::of(&bytes), bytes })
        };
        packs.iter().filter(|pack| !pack.0.is_empty()).map(encode).collect()
    }
}
