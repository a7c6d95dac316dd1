//! The one error type, and the diagnostics that explain whatever was skipped or changed.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A result whose error is, by default, this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What failed, where, and what to do about it. Match on [`Error::code`]; the message is for people.
///
/// The message is complete without the [cause](Error::with_source), which equality ignores.
#[derive(Clone, Debug)]
pub struct Error {
    code: ErrorCode,
    message: String,
    deliberate: bool,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// Makes an error, for use in your own backends. Keep secrets out of `message`.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), deliberate: false, source: None }
    }

    /// Keeps what caused it, for [`source`](std::error::Error::source). Hosts print causes, so
    /// leave out one that may hold a secret, as an HTTP client's error holds its URL.
    pub fn with_source(self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { source: Some(cause.into().into()), ..self }
    }

    /// The kind of failure, stable across releases.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    pub(crate) fn io(path: &Path, error: std::io::Error) -> Self {
        ErrorCode::Io.error(&error).with_source(error).at(path.display())
    }

    /// Says where the failure happened: `place: message`.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Says more after the message, which must bring its own punctuation.
    pub(crate) fn and(self, more: impl fmt::Display) -> Self {
        Self { message: format!("{}{more}", self.message), ..self }
    }

    /// Marks an answer from a server that is up, such as a 404, whose code is an outage's.
    pub(crate) fn deliberate(self) -> Self {
        Self { deliberate: true, ..self }
    }

    /// Whether the fault may pass, so that a retry or a stale catalog is in order.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self.code, ErrorCode::OriginUnavailable | ErrorCode::RequestTimeout)
            && !self.deliberate
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.code, &self.message, self.deliberate)
            == (other.code, &other.message, other.deliberate)
    }
}

impl Eq for Error {}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|cause| cause as _)
    }
}

macro_rules! error_codes {
    ($($(#[$doc:meta])+ $variant:ident = $code:literal,)+) => {
        /// The kind of an [`Error`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $($(#[$doc])+ $variant,)+
        }

        impl ErrorCode {
            /// The code as the command line prints it, such as `skill_not_found`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $code,)+
                }
            }

            /// The reverse of [`as_str`](Self::as_str), as for the code of a [`Diagnostic`].
            pub fn parse(code: &str) -> Option<Self> {
                [$(Self::$variant),+].into_iter().find(|known| known.as_str() == code)
            }
        }
    };
}

error_codes! {
    /// An archive has a path or link that leaves the skill, a duplicate path or a special file.
    ArchiveUnsafe = "archive_unsafe",
    /// An artifact is neither a SKILL.md nor a readable archive that holds one.
    ArtifactUnsupported = "artifact_unsupported",
    /// The server wants credentials, or doesn't accept the ones it got.
    AuthenticationFailed = "authentication_failed",
    /// The credentials don't allow this.
    AuthorizationDenied = "authorization_denied",
    /// Something that had to fit the token budget doesn't.
    BudgetExceeded = "budget_exceeded",
    /// A source's catalog can't be understood.
    CatalogInvalid = "catalog_invalid",
    /// A write was made against a revision that is no longer the latest.
    Conflict = "conflict",
    /// A setting is wrong, in the config file or in code.
    ConfigurationInvalid = "configuration_invalid",
    /// The bytes received aren't the ones that the catalog names.
    DigestMismatch = "digest_mismatch",
    /// A local file or folder can't be read or written.
    Io = "io_failed",
    /// Input is past one of the stated limits.
    LimitExceeded = "limit_exceeded",
    /// A skill may not go to the model: the host's hook refused it, or only the user may invoke it.
    LoadRefused = "load_refused",
    /// A source can't be reached, or answers that it is out of order.
    OriginUnavailable = "origin_unavailable",
    /// A resource path is absolute or leaves its skill.
    PathInvalid = "path_invalid",
    /// The operator's settings forbid this.
    PolicyDenied = "policy_denied",
    /// A model request has the wrong shape, or can't carry the skill tools.
    RequestInvalid = "request_invalid",
    /// A server took too long.
    RequestTimeout = "request_timeout",
    /// The skill has no such file.
    ResourceNotFound = "resource_not_found",
    /// The file is binary; read its bytes instead.
    ResourceNotText = "resource_not_text",
    /// A model's response has the wrong shape, reports an error or breaks off.
    ResponseInvalid = "response_invalid",
    /// The model kept calling skill tools past the cap on rounds.
    RoundsExceeded = "rounds_exceeded",
    /// A SKILL.md can't be loaded.
    SkillInvalid = "skill_invalid",
    /// No skill has that name.
    SkillNotFound = "skill_not_found",
    /// A catalog or stored file is in a later format than this release reads.
    UnsupportedSchema = "unsupported_schema",
    /// No release matches the version range.
    VersionUnavailable = "version_unavailable",
}

impl ErrorCode {
    pub(crate) fn error(self, message: impl fmt::Display) -> Error {
        Error::new(self, message.to_string())
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Something that didn't stop the work but that an operator or author should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether the thing concerned is still usable.
    pub severity: Severity,
    /// A stable name for the kind of finding, such as `name_normalised`.
    pub code: String,
    /// What was found, and what was done about it.
    pub message: String,
    /// The file or URL concerned.
    pub file: Option<String>,
    /// The line in `file`, from 1.
    pub line: Option<usize>,
}

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It works, though not quite as written.
    Warning,
    /// It was skipped.
    Error,
}

impl Diagnostic {
    /// Whether it reports skills that aren't on offer under their name, and not merely odd ones.
    pub fn is_loss(&self) -> bool {
        self.severity == Severity::Error
            || matches!(&*self.code, "skill_shadowed" | "library_missing")
            || (self.code == "git_ignored"
                && self.file.as_ref().is_some_and(|it| it.ends_with("SKILL.md")))
    }

    /// A finding about something that still works.
    pub fn warning(code: &str, message: impl Into<String>) -> Self {
        let (code, message) = (code.to_owned(), message.into());
        Self { severity: Severity::Warning, code, message, file: None, line: None }
    }

    /// Names the file or URL concerned.
    pub fn in_file(self, file: impl fmt::Display) -> Self {
        Self { file: Some(file.to_string()), ..self }
    }

    pub(crate) fn at_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

/// Records a failure that took down one skill or source, and nothing else.
impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self { severity: Severity::Error, ..Self::warning(error.code.as_str(), error.message) }
    }
}

/// Reads `file:line: message`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

/// A missing file is no error where other processes delete files too, and users whole folders.
pub(crate) fn if_present<T>(outcome: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
