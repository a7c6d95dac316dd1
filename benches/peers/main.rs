//! Every path, beside the peers.

fn main() {}
