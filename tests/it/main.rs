//! The integration tests: one binary, one module per behaviour.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod conversations;
mod delivery;
mod library;
mod middleware;
mod search;
mod support;
