//! Every sentence that a model reads: the files in `prompts/`, embedded at build time.

macro_rules! prompts {
    ($($variant:ident = $name:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Prompt {
            $($variant,)+
        }

        impl Prompt {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)+];

            /// Its file's name, without `.md`.
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            pub(crate) fn built_in(self) -> &'static str {
                match self {
                    $(Self::$variant => include_str!(concat!("../../prompts/", $name, ".md")),)+
                }
            }
        }
    };
}

prompts! {
    Eager = "eager",
    Listing = "listing",
    Entry = "entry",
    Names = "names",
    MoreNames = "more_names",
    Unlisted = "unlisted",
    Suggested = "suggested",
    Auto = "auto",
    Likely = "likely",
    Changed = "changed",
    Added = "added",
    Withdrawn = "withdrawn",
    Skill = "skill",
    Files = "files",
    MoreFiles = "more_files",
    Exported = "exported",
    Arguments = "arguments",
    LoadTool = "load_tool",
    ReadTool = "read_tool",
    SearchTool = "search_tool",
    Matches = "matches",
    NoMatches = "no_matches",
    AlreadyLoaded = "already_loaded",
    Restored = "restored",
    NotRestored = "not_restored",
    NextPage = "next_page",
    EmptyFile = "empty_file",
    BinaryFile = "binary_file",
    UnknownTool = "unknown_tool",
    BadArguments = "bad_arguments",
    UnknownSkill = "unknown_skill",
    UnknownFile = "unknown_file",
    NoFiles = "no_files",
    AmbiguousPath = "ambiguous_path",
    OutsideSkill = "outside_skill",
    OtherSkill = "other_skill",
    BadOffset = "bad_offset",
    Refused = "refused",
    Unavailable = "unavailable",
    McpInstructions = "mcp_instructions",
    McpOverview = "mcp_overview",
    McpNextPage = "mcp_next_page",
    McpBadPage = "mcp_bad_page",
    Version = "version",
    UnknownVersion = "unknown_version",
}

impl Prompt {
    /// The placeholders that carry content. A replacement that left one out would lose it silently.
    pub(super) fn required(self) -> &'static [&'static str] {
        match self {
            Self::Eager | Self::Auto | Self::Changed | Self::Restored => &["{skills}"],
            Self::Listing | Self::Suggested | Self::Added | Self::Matches => &["{entries}"],
            Self::Names | Self::MoreNames | Self::Withdrawn => &["{names}"],
            Self::Entry | Self::Likely => &["{name}"],
            Self::Skill => &["{body}"],
            Self::Files | Self::AmbiguousPath => &["{paths}"],
            Self::Arguments => &["{arguments}"],
            Self::NextPage => &["{next_offset}"],
            Self::McpNextPage => &["{arguments}"],
            _ => &[],
        }
    }
}
