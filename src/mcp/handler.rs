//! The protocol's methods. A client hears why a request failed, but nothing of the sources.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetSkillRequestParams,
    GetSkillResult, Implementation, ListResourcesResult, ListSkillsResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceDirectoryRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ResourceContents, ServerCapabilities, ServerConfig,
    Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use super::served::{Served, Versions};
use super::{Server, extension};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::tool::{Media, ToolCall, ToolSpec};
use crate::toolkit::Toolkit;

/// The length in characters from which Claude Code may cut a tool's description.
const SAFE_DESCRIPTION: usize = 2048;

type Context = RequestContext<RoleServer>;
type Reply<T> = Result<T, ErrorData>;

pub(super) struct Handler {
    server: Server,
    instructions: String,
    skills: Skills,
}

enum Skills {
    OneSession(Toolkit),
    PerRequest(Versions),
}

impl Handler {
    pub(super) async fn one_session(server: Server) -> Result<Self> {
        Self::new(server, Skills::OneSession).await
    }

    pub(super) async fn stateless(server: Server) -> Result<Self> {
        Self::new(server, |_| Skills::PerRequest(Versions::default())).await
    }

    /// Makes a first toolkit, so that a mistake in the setup stops the server from starting.
    async fn new(server: Server, skills: impl FnOnce(Toolkit) -> Skills) -> Result<Self> {
        let first = Served { toolkit: server.toolkits.clone().await?, versions: None };
        server.warn_of(&first.toolkit);
        let length = first.tools().await?.first().map_or(0, |t| t.description.chars().count());
        if length > SAFE_DESCRIPTION {
            let message = format!(
                "the load tool's description has {length} characters, and some hosts cut it at \
                 2,048; for those, a budget of 600 moves the rest into search"
            );
            (server.warn)(&Diagnostic::warning("description_long", message));
        }
        Ok(Self { server, instructions: first.instructions(), skills: skills(first.toolkit) })
    }

    async fn served(&self) -> Reply<Served> {
        match &self.skills {
            Skills::OneSession(toolkit) => Ok(Served { toolkit: toolkit.clone(), versions: None }),
            Skills::PerRequest(versions) => {
                let toolkit = self.server.toolkits.clone().await.map_err(|e| self.hide(e))?;
                self.server.warn_of(&toolkit);
                Ok(Served { toolkit, versions: Some(versions.clone()) })
            }
        }
    }

    fn refuse(&self, error: Error) -> ErrorData {
        use ErrorCode::{LoadRefused, ResourceNotFound, SkillNotFound, VersionUnavailable};
        match error.code() {
            LoadRefused | ResourceNotFound | SkillNotFound | VersionUnavailable => {
                ErrorData::invalid_params(error.to_string(), None)
            }
            _ => self.hide(error),
        }
    }

    fn hide(&self, error: Error) -> ErrorData {
        let message = format!("{}: the server's log has the cause", error.code());
        (self.server.warn)(&error.into());
        ErrorData::internal_error(message, None)
    }
}

impl Server {
    /// A catalog's warnings about single skills are left to `skillbelt validate`.
    fn warn_of(&self, toolkit: &Toolkit) {
        let of_sources = toolkit.session().source_warnings();
        of_sources.iter().chain(toolkit.warnings()).for_each(&*self.warn);
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources();
        ServerConfig::new(capabilities.enable_skills_with_directory_read().build())
            .with_server_info(Implementation::new("skillbelt", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Reply<ListToolsResult> {
        let tools = self.served().await?.tools().await.map_err(|error| self.hide(error))?;
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        _: Context,
    ) -> Reply<CallToolResponse> {
        let call = ToolCall::new("", params.name, params.arguments.unwrap_or_default().into());
        let result = self.served().await?.call(&call).await;
        let mut content = vec![ContentBlock::text(result.text)];
        content.extend(result.media.map(attachment));
        let respond = if result.is_error { CallToolResult::error } else { CallToolResult::success };
        Ok(respond(content).into())
    }

    async fn list_skills(
        &self,
        params: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Reply<ListSkillsResult> {
        let cursor = params.and_then(|params| params.cursor);
        Ok(extension::list(&self.served().await?, cursor.as_deref(), &self.server.warn).await)
    }

    async fn get_skill(&self, params: GetSkillRequestParams, _: Context) -> Reply<GetSkillResult> {
        let skill = extension::get(&self.served().await?, &params.uri).await;
        skill.map(GetSkillResult::new).map_err(|error| self.refuse(error))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        _: Context,
    ) -> Reply<ReadResourceResponse> {
        let contents = extension::read(&self.served().await?, &params.uri).await;
        Ok(ReadResourceResult::new(vec![contents.map_err(|error| self.refuse(error))?]).into())
    }

    async fn read_resource_directory(
        &self,
        params: ReadResourceDirectoryRequestParams,
        _: Context,
    ) -> Reply<ListResourcesResult> {
        let children = extension::children(&self.served().await?, &params.uri).await;
        children.map(ListResourcesResult::with_all_items).map_err(|error| self.refuse(error))
    }
}

fn tool(ToolSpec { name, description, parameters }: ToolSpec) -> Tool {
    let schema = if let Value::Object(schema) = parameters { schema } else { Default::default() };
    let annotations = ToolAnnotations::new().read_only(true).open_world(false);
    Tool::new(name, description, Arc::new(schema)).with_annotations(annotations)
}

/// MCP has a block for images, and takes any other file as a resource, which needs some URI.
fn attachment(Media { media_type, bytes }: Media) -> ContentBlock {
    let data = BASE64_STANDARD.encode(&bytes);
    if media_type.starts_with("image/") {
        return ContentBlock::image(data, media_type);
    }
    let contents = ResourceContents::blob(data, "attachment:file.pdf");
    ContentBlock::resource(contents.with_mime_type(media_type))
}
