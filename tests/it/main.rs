//! The integration tests: one binary, one module per behaviour.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod authoring;
mod cache;
mod config;
mod conversations;
mod delivery;
mod fuzz;
mod input;
mod layers;
mod library;
#[cfg(feature = "mcp")]
mod mcp;
mod middleware;
mod origin;
mod relay;
#[cfg(feature = "rig")]
mod rig;
mod search;
mod sessions;
mod skills;
mod studio;
mod support;
mod tool;
