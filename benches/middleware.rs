//! The time that a middleware round takes.

fn main() {}
