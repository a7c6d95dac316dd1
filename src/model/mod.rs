//! Models to run the loop on, for `skillbelt run`, Studio and tests: a thin sender for a real one,
//! and a scripted one.

#[cfg(feature = "http")]
mod choice;
#[cfg(feature = "http")]
mod environment;
// Studio alone uses one script.
#[cfg_attr(not(feature = "testing"), allow(dead_code))]
pub(crate) mod scripted;
#[cfg(feature = "http")]
mod secrets;
#[cfg(feature = "http")]
mod sender;

#[cfg(feature = "http")]
pub use choice::Model;
