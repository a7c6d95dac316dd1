//! Search quality and speed.

fn main() {}
