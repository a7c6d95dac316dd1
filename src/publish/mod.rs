//! Publishing skills as a static origin that any web server can serve, and checking a deployed one.
//!
//! ```
//! use skillbelt::{Client, publish::Site, source::Folder};
//!
//! # #[tokio::main] async fn main() -> skillbelt::Result<()> {
//! # let out = tempfile::tempdir().unwrap();
//! # let out = out.path();
//! let client = Client::builder().source("mine", Folder::new("examples/skills")).build()?;
//! let site = Site::build(&client.session("mine").await?, |_done, _total| {}).await?;
//! site.write(out).await?;
//! # Ok(()) }
//! ```

mod history;
mod pack;
mod prior;
mod search;
mod site;
mod verify;
mod write;

#[cfg(feature = "server")]
pub(crate) use pack::{Packed, Packer};
#[cfg(feature = "server")]
pub(crate) use search::SearchPack;
pub use site::Site;
pub use verify::{Verified, verify};
