//! The loop, in every API.
