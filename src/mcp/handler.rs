//! The protocol's methods. A client hears why a request failed, but nothing of the sources.

use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult,
    GetSkillRequestParams, GetSkillResult, Implementation, InitializeRequestParams,
    InitializeResult, ListResourcesResult, ListSkillsResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceDirectoryRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ResourceContents, ServerCapabilities, ServerConfig,
    Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::http::Carrier;
use super::opening::Host;
use super::served::Served;
use super::versions::Versions;
use super::{Server, extension};
use crate::error::{Error, ErrorCode, Result};
use crate::recent::Recent;
use crate::skill::Digest;
use crate::sync::lock;
use crate::tool::{Media, ToolCall};
use crate::toolkit::Toolkit;

/// How much of the tools that HTTP clients were first given stays theirs.
const ISSUED_BYTES: usize = 16 << 20;

type Context = RequestContext<RoleServer>;
type Reply<T> = Result<T, ErrorData>;

pub(super) struct Handler {
    server: Server,
    /// `None` where each request has its own.
    toolkit: Option<Toolkit>,
    versions: Versions,
    /// By session id, which is their hash, so clients that were given the same tools share them.
    issued: Mutex<Recent<String, Vec<Tool>>>,
}

impl Handler {
    pub(super) async fn one_session(server: Server) -> Result<Self> {
        let toolkit = Some(server.open().await?);
        let (versions, issued) = (Versions::default(), Mutex::new(Recent::new(ISSUED_BYTES)));
        Ok(Self { server, toolkit, versions, issued })
    }

    /// Makes a first toolkit too, so that a mistake in the setup stops the server from starting.
    pub(super) async fn stateless(server: Server) -> Result<Self> {
        Ok(Self { toolkit: None, ..Self::one_session(server).await? })
    }

    async fn served(&self) -> Reply<Served> {
        let toolkit = match &self.toolkit {
            Some(toolkit) => toolkit.clone(),
            None => self.server.open().await.map_err(|error| self.hide(error))?,
        };
        let (versions, is_per_request) = (self.versions.clone(), self.toolkit.is_none());
        Ok(Served { toolkit, versions, is_per_request })
    }

    /// Gives an HTTP client a session id, with which its tools stay as they are now.
    async fn issue(&self, served: &Served, host: Host, carrier: Carrier<'_>) {
        served.hand_out_block().await;
        let tools = host.tools(&served.toolkit);
        let json = json!(tools).to_string();
        let id = Digest::of(&json).to_hex();
        carrier.issue_session_id(&id);
        lock(&self.issued).put(id, tools, json.len());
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
    async fn open(&self) -> Result<Toolkit> {
        let toolkit = self.toolkits.clone().await?;
        let session = toolkit.session();
        let missing = session.catalog().warnings().iter().filter(|it| it.code == "library_missing");
        let of_sources = session.source_warnings().iter().chain(missing);
        of_sources.chain(toolkit.warnings()).for_each(&*self.warn);
        Ok(toolkit)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_resources();
        ServerConfig::new(capabilities.enable_skills_with_directory_read().build())
            .with_server_info(Implementation::new("skillbelt", env!("CARGO_PKG_VERSION")))
    }

    /// A client connects while the sources are down too, and is then given no instructions.
    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Reply<InitializeResult> {
        context.peer.set_peer_info(request.clone());
        let mut result = self.negotiate_initialize(&request)?;
        if let Ok(served) = self.served().await {
            let host = Host::of(Some(&request.client_info), Some(&request.capabilities));
            result.instructions = host.instructions(&served.toolkit);
            if served.is_per_request {
                self.issue(&served, host, Carrier::of(&context)).await;
            }
        }
        Ok(result)
    }

    async fn discover(&self, context: Context) -> Reply<DiscoverResult> {
        let mut info = self.get_info();
        if let Ok(served) = self.served().await {
            info.instructions = host(&context).instructions(&served.toolkit);
        }
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Reply<ListToolsResult> {
        let id = Carrier::of(&context).session_id();
        if let Some(tools) = id.and_then(|id| lock(&self.issued).get(id).cloned()) {
            return Ok(ListToolsResult::with_all_items(tools));
        }
        let served = self.served().await?;
        served.hand_out_block().await;
        Ok(ListToolsResult::with_all_items(host(&context).tools(&served.toolkit)))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: Context,
    ) -> Reply<CallToolResponse> {
        let call = ToolCall::new("", params.name, params.arguments.unwrap_or_default().into());
        let result = self.served().await?.call(call).await;
        let mut content = vec![ContentBlock::text(result.text)];
        if let Some(media) = result.media {
            Carrier::of(&context).make_room(media.bytes.len()).await;
            content.push(attachment(media));
        }
        let respond = if result.is_error { CallToolResult::error } else { CallToolResult::success };
        Ok(respond(content).into())
    }

    async fn list_skills(
        &self,
        params: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Reply<ListSkillsResult> {
        let cursor = params.and_then(|params| params.cursor);
        let page =
            extension::list(&self.served().await?, cursor.as_deref(), &self.server.warn).await;
        page.map_err(|error| self.hide(error))
    }

    async fn get_skill(&self, params: GetSkillRequestParams, _: Context) -> Reply<GetSkillResult> {
        let skill = extension::get(&self.served().await?, &params.uri).await;
        skill.map(GetSkillResult::new).map_err(|error| self.refuse(error))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: Context,
    ) -> Reply<ReadResourceResponse> {
        let contents =
            extension::read(&self.served().await?, &params.uri, Carrier::of(&context)).await;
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

fn host(context: &Context) -> Host {
    Host::of(context.client_info().as_ref(), context.client_capabilities().as_ref())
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
