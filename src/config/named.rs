//! What a named source is, and the library behind it if it can be written to.

use std::any::Any;
use std::sync::Arc;

use super::backend::Unusable;
use super::default::DefaultSource;
use crate::error::{ErrorCode, Result};
use crate::library::Library;
use crate::source::Source;

/// One of the sources of [`Skills`](super::Skills).
#[doc(hidden)] // For the command and Studio.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NamedSource {
    /// What agents and sessions call it.
    pub name: String,
    /// See [`Source::kind`].
    pub kind: &'static str,
    /// Where it is, without any secret.
    pub location: String,
    /// The library that writes to it go to. For a source that is read-only this is
    /// [`PolicyDenied`](ErrorCode::PolicyDenied), and for one that is misconfigured, the reason.
    pub library: Result<Library>,
}

impl NamedSource {
    pub(super) fn new(name: &str, source: &dyn Source) -> Self {
        let (kind, location) = (source.kind(), source.location());
        let library = library_of(source).unwrap_or_else(|| {
            Err(ErrorCode::PolicyDenied.error(format_args!(
                "source `{name}` ({kind}) is read-only; only a library can be written to, \
                 such as `library:DIR` or `redis://HOST`"
            )))
        });
        Self { name: name.to_owned(), kind, location, library }
    }
}

fn library_of(source: &dyn Source) -> Option<Result<Library>> {
    let source: &dyn Any = source;
    if let Some(inner) = source.downcast_ref::<Arc<dyn Source>>() {
        return library_of(&**inner);
    }
    if let Some(Unusable(error)) = source.downcast_ref() {
        return Some(Err(error.clone()));
    }
    let hosted = source.downcast_ref::<DefaultSource>().map(|default| &default.library);
    let shared = source.downcast_ref::<Arc<Library>>().map(Arc::as_ref);
    hosted.or(shared).or(source.downcast_ref()).cloned().map(Ok)
}
