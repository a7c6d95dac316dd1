//! Libraries, on every store.
