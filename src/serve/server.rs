//! The web server of `vram-fit serve`: the page's files, and its calls under `/api/`.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, RawQuery, Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rust_embed::Embed;

use super::{Calculator, ModelReader, guard};
use crate::error::{Result, usage};
use crate::source::http::block_on;
use crate::{Catalog, ErrorKind, Loader, Model, ModelRequest, SearchHit, limits};

/// A fixed port keeps bookmarks working.
const USUAL_PORT: u16 = 8726;

/// The rest of the Content-Security-Policy is in `index.html`, which the static site shares.
/// A `<meta>` element cannot forbid framing.
const HEADERS: [(HeaderName, &str); 3] = [
    (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(Embed)]
#[folder = "web/site"]
struct Site;

struct Server {
    calculator: Calculator,
    /// It is made anew for each call, so that a login since the start takes effect.
    loader: Box<dyn Fn() -> Result<Loader> + Send + Sync>,
}

/// The methods block, so the server calls the calculator on a thread that may.
impl ModelReader for Server {
    async fn load(&self, request: &ModelRequest) -> Result<Model> {
        (self.loader)()?.for_a_page().fetch(request)
    }

    async fn search(&self, words: &str, limit: usize) -> Result<Vec<SearchHit>> {
        let loader = (self.loader)()?;
        block_on(async |http| Ok(loader.completions_with(http, words, limit).await))
    }

    async fn trending(&self, limit: usize) -> Result<Vec<SearchHit>> {
        (self.loader)()?.trending(limit)
    }
}

/// Prints the page's address, and serves it until the program is stopped.
pub(crate) fn run(
    port: Option<u16>,
    open_browser: bool,
    loader: impl Fn() -> Result<Loader> + Send + Sync + 'static,
    catalog: Catalog,
) -> Result<()> {
    let listener = listen(port)?;
    let server = Server { calculator: Calculator::new(catalog), loader: Box::new(loader) };
    serve(listener, open_browser, server).map_err(|cause| usage!("cannot serve the page: {cause}"))
}

fn listen(port: Option<u16>) -> Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match port {
        Some(port) => bind(port),
        None => bind(USUAL_PORT).or_else(|_| bind(0)),
    };
    listener.map_err(|cause| {
        usage!("cannot listen on port {}: {cause}", port.unwrap_or(USUAL_PORT))
            .with_hint("give another with --port, or --port 0 for any free one")
    })
}

fn serve(listener: TcpListener, open_browser: bool, server: Server) -> io::Result<()> {
    let address = format!("http://{}", listener.local_addr()?);
    writeln!(io::stdout(), "The calculator is at {address} (Ctrl+C stops it)")?;
    if open_browser && let Err(cause) = open::that_detached(&address) {
        writeln!(io::stderr(), "warning: no browser could be opened: {cause}")?;
    }

    let router = Router::new()
        .route("/api/{call}", get(call).post(posted_call))
        // In a form's encoding, each byte may take three.
        .layer(DefaultBodyLimit::max(4 * limits::DEPLOYMENT_FILE.get() as usize))
        .fallback(get(file))
        .layer(middleware::from_fn(admit))
        .with_state(Arc::new(server));
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime
        .block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
}

async fn admit(request: Request, next: Next) -> Response {
    if guard::is_from_own_page(&request) {
        return (HEADERS, next.run(request).await).into_response();
    }
    let error = usage!("this server answers only its own page")
        .with_hint("open the address that `vram-fit serve` printed");
    (HEADERS, json(StatusCode::FORBIDDEN, Calculator::error_json(&error))).into_response()
}

/// A deployment file is too long for an address, and may hold secrets that do not belong in one.
async fn posted_call(server: State<Arc<Server>>, name: Path<String>, form: String) -> Response {
    call(server, name, RawQuery(Some(form))).await
}

async fn call(
    State(server): State<Arc<Server>>,
    Path(call): Path<String>,
    RawQuery(query): RawQuery,
) -> Response {
    let runtime = tokio::runtime::Handle::current();
    let reply = tokio::task::spawn_blocking(move || {
        runtime.block_on(server.calculator.reply(&call, &query.unwrap_or_default(), &*server))
    });
    match reply.await {
        Ok((answer, None)) => json(StatusCode::OK, answer),
        Ok((answer, Some(error))) if error.kind() == ErrorKind::Hub => {
            json(StatusCode::BAD_GATEWAY, answer)
        }
        Ok((answer, Some(_))) => json(StatusCode::BAD_REQUEST, answer),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn file(State(server): State<Arc<Server>>, uri: Uri) -> Response {
    let path = match uri.path().trim_start_matches('/') {
        "" => {
            // Reloading the page is how someone asks for a new commit, or a model just ungated.
            server.calculator.forget_models();
            "index.html"
        }
        path => path,
    };
    let content_type = match path.rsplit_once('.') {
        Some((_, "html")) => "text/html; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    match Site::get(path) {
        Some(file) => ([(header::CONTENT_TYPE, content_type)], file.data).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

fn json(status: StatusCode, body: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}
