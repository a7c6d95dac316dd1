//! The model APIs.
