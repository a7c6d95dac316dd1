//! Where a source keeps what search needs beside names and descriptions.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Release;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Profiles {
    #[default]
    Nowhere,
    /// The entries have their bodies, and the case files are in this folder.
    InFolder(Arc<Path>),
    /// Listing the source has put its artifacts at hand.
    InArtifacts,
    /// In search packs, which are fetched as releases are.
    InPacks(Vec<Release>),
}

impl Profiles {
    pub(crate) fn in_packs(packs: Vec<Release>) -> Self {
        if packs.is_empty() { Self::Nowhere } else { Self::InPacks(packs) }
    }
}
