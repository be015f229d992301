//! The Model Context Protocol, through which a language model reads the schema and runs queries.

mod answer;

use std::io;
use std::time::Duration;

use datafusion_cypher::{Cancellation, CypherError, ErrorKind, Graph, Parameters, Result, Value};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value as Json, json};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::STACK_BYTES;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Some 12,000 tokens, which clients take in one answer.
const DEFAULT_MAX_BYTES: usize = 40_000;
/// Less leaves no room for rows beside the note that says they were cut.
const LEAST_MAX_BYTES: usize = 1000;

/// An MCP server with the tools `schema` and `query`.
#[derive(Debug, Clone)]
#[must_use]
pub struct McpServer {
    graph: Graph,
    timeout: Duration,
    max_bytes: usize,
}

impl McpServer {
    /// One for `graph`, with the default limits.
    pub fn new(graph: Graph) -> Self {
        Self { graph, timeout: DEFAULT_TIMEOUT, max_bytes: DEFAULT_MAX_BYTES }
    }

    /// Stops each query after this time. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Cuts each result to this many bytes of JSON, and says so in it. The default is 40,000, and the least 1,000.
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { max_bytes: bytes.max(LEAST_MAX_BYTES), ..self }
    }

    /// Answers the requests in `input`, one a line, until it ends. This needs a Tokio runtime.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        match Tools(self).serve((input, output)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    fn query(&self, arguments: &JsonObject, cancellation: Cancellation) -> Result<String> {
        let wrong = |message: &str| CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message);
        let text = arguments.get("query").and_then(Json::as_str).ok_or_else(|| wrong("`query` must be Cypher text"))?;
        let parameters = match arguments.get("params").map(Value::from_json).transpose()? {
            None | Some(Value::Null) => Parameters::new(),
            Some(Value::Map(parameters)) => parameters,
            Some(_) => return Err(wrong("`params` must be an object")),
        };
        let query = self.graph.query(text).parameters(&parameters).timeout(self.timeout).cancellation(cancellation);
        answer::write(query.stream()?, self.max_bytes)
    }
}

/// Keeps the SDK's traits out of the public interface.
struct Tools(McpServer);

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("datafusion-cypher", env!("CARGO_PKG_VERSION")))
            .with_instructions("A read-only graph. Call `schema` first, then `query` with Cypher.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = "Lists the graph's labels, relationship types, properties and search indexes, as Cypher patterns.";
        let query = format!(
            "Runs a read-only Cypher query, and returns JSON with `columns` and `rows`. A query stops after {} seconds. \
             A result is cut to {} bytes, and then has `truncated`; aggregate, or page with SKIP and LIMIT. \
             Embeddings are only described. `warnings` point out names that the graph does not have.",
            self.0.timeout.as_secs_f64(),
            self.0.max_bytes,
        );
        let arguments = json!({
            "query": {"type": "string", "description": "The Cypher text"},
            "params": {"type": "object", "description": "The values of its $parameters", "additionalProperties": true},
        });
        let tools = vec![tool("schema", schema.into(), json!({}), &[]), tool("query", query, arguments, &["query"])];
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let outcome = match request.name.as_ref() {
            "schema" => Ok(self.0.graph.schema().to_string()),
            "query" => {
                let (server, arguments) = (self.0.clone(), request.arguments.unwrap_or_default());
                let guard = CancelOnDrop(Cancellation::new());
                let cancellation = guard.0.clone();
                let query = move || stacker::grow(STACK_BYTES, || server.query(&arguments, cancellation));
                let ended = context.ct.run_until_cancelled(tokio::task::spawn_blocking(query)).await;
                let ended = ended.ok_or_else(|| ErrorData::internal_error("The query was cancelled", None))?;
                ended.map_err(|panic| ErrorData::internal_error(panic.to_string(), None))?
            }
            other => return Err(ErrorData::invalid_params(format!("There is no tool `{other}`"), None)),
        };
        // A failed query is a result and not an error of the protocol, so that the model reads it and can correct itself.
        Ok(CallToolResponse::from(match outcome {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(answer::of_error(&error, self.0.max_bytes))]),
        }))
    }
}

fn tool(name: &'static str, description: String, properties: Json, required: &[&str]) -> Tool {
    let schema = [("type", json!("object")), ("properties", properties), ("required", json!(required))];
    let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    Tool::new(name, description, schema).with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
