//! Libraries: their rules, their stores and their commands.

mod commands;
#[cfg(unix)]
mod crashes;
#[cfg(all(unix, feature = "full"))]
mod durability;
mod format;
mod handles;
mod outages;
#[cfg(all(unix, feature = "full"))]
mod redis_cache;
#[cfg(all(unix, feature = "full"))]
mod relay;
mod rules;
#[cfg(feature = "full")]
mod secrets;
#[cfg(all(unix, feature = "full"))]
pub mod server;
#[cfg(all(unix, feature = "full"))]
mod stores;
mod uploads;
mod versions;
pub mod watched;
