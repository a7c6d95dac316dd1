//! A writable library of skills.
