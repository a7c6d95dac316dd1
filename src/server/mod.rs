//! HTTP servers over the library.

mod origin;

pub use origin::serve_origin;
