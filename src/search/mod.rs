//! Finding skills.
