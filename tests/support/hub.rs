//! A Hub and its CDN on two local ports, with the real ones' redirects, ranges, gating and faults.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::repo::{File, Repo};
use super::{fixture, lists};

pub const TOKEN: &str = "hf_madeUpForTests";
/// How the path of a request for a list of models starts.
pub const LISTS: &str = "/api/models?";
const STALL: Duration = Duration::from_secs(5);
const PAGE_SIZE: usize = 3;
const CORS: &str = "access-control-allow-origin: *\r\n\
    access-control-allow-headers: authorization, range\r\n\
    access-control-expose-headers: x-repo-commit, x-error-code, x-error-message, etag, link, \
    content-range, x-linked-size\r\n";

#[derive(Clone)]
pub struct Hub {
    pub url: String,
    cdn: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// With their commits. Any other id that names a fixture is served as that model.
    repos: HashMap<String, (Repo, String)>,
    pub renamed: HashMap<String, String>,
    /// Files need `TOKEN`.
    pub gated: bool,
    /// No redirects, error codes or sizes in the first answer, and a paged tree.
    pub mirror: bool,
    pub rejects_tokens: bool,
    pub latency: Duration,
    /// Each applies to its count of the requests whose path holds its text. A list of models is
    /// spoilt only by a fault whose text is [`LISTS`].
    pub faults: Vec<(Fault, usize, &'static str)>,
    /// Every request but those for lists of models.
    pub log: Vec<Request>,
    /// The queries of the requests for lists of models: searches, and a model's uploads.
    pub searches: Vec<String>,
    /// The paths that were answered with gzip.
    pub compressed: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Status(u16),
    RateLimit {
        seconds: u32,
    },
    /// A 429 whose quota is not used up, and is renewed in five minutes.
    Throttle,
    /// The repository has been disabled.
    Disabled,
    /// The answer comes after this many milliseconds.
    Late(u64),
    DropBody,
    Stall,
    StallBody,
    IgnoreRange,
    SignInPage,
    /// A body comes in parts of this many bytes, ten a second.
    Drip {
        bytes: u64,
    },
    /// A redirect to the same address.
    AnotherHop,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub range: Option<(u64, u64)>,
    pub token: Option<String>,
    takes_gzip: bool,
    /// It asks whether a copy in its cache is still good.
    is_conditional: bool,
    method: String,
}

struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: File,
}

impl Hub {
    pub fn start() -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [url, cdn] = listeners
            .each_ref()
            .map(|listener| format!("http://{}", listener.local_addr().unwrap()));
        let hub = Self { url, cdn, state: Arc::default() };
        for listener in listeners {
            let hub = hub.clone();
            thread::spawn(move || {
                for stream in listener.incoming().flatten() {
                    let hub = hub.clone();
                    thread::spawn(move || hub.converse(&stream));
                }
            });
        }
        hub
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Publishes a repository, or a new commit of one.
    pub fn publish(&self, id: &str, repo: Repo) {
        let repos = &mut self.state().repos;
        let commit = repos.get(id).map_or(1, |(_, commit)| commit.parse::<u64>().unwrap() + 1);
        repos.insert(id.into(), (repo, format!("{commit:040}")));
    }

    /// The requests since this was last called.
    pub fn take_log(&self) -> Vec<Request> {
        std::mem::take(&mut self.state().log)
    }

    fn converse(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        while let Some(request) = read_request(&mut reader) {
            if request.method == "OPTIONS" {
                stream.write_all(format!("HTTP/1.1 204 -\r\n{CORS}\r\n").as_bytes())?;
                continue;
            }
            // As some hosts do, it exposes fewer headers in a 304 than in the reply that was cached.
            if request.is_conditional {
                let cors = "access-control-allow-origin: *\r\naccess-control-expose-headers: etag";
                stream.write_all(format!("HTTP/1.1 304 -\r\n{cors}\r\n\r\n").as_bytes())?;
                continue;
            }
            let (fault, latency) = self.state().admit(&request);
            thread::sleep(match fault {
                Some(Fault::Stall) => STALL,
                Some(Fault::Late(millis)) => Duration::from_millis(millis),
                _ => latency,
            });
            let mut reply = match fault {
                Some(Fault::Status(status)) => Reply::empty(status),
                Some(Fault::RateLimit { seconds }) => {
                    Reply::empty(429).with("ratelimit", format!("\"api\";r=0;t={seconds}"))
                }
                Some(Fault::Throttle) => Reply::empty(429).with("ratelimit", "\"api\";r=499;t=300"),
                Some(Fault::Disabled) => Reply::empty(403)
                    .with("x-error-message", "Access to this resource is disabled."),
                Some(Fault::SignInPage) => {
                    Reply::ok("<html>Please sign in</html>").with("content-type", "text/html")
                }
                Some(Fault::AnotherHop) => Reply::empty(302).with("location", &request.path),
                _ => self.route(&request),
            };
            // As a server may, it also compresses a file of which a range is asked for.
            if request.takes_gzip
                && reply.status == 200
                && fault.is_none()
                && !reply.body.is_sparse()
            {
                reply = reply.compressed();
                self.state().compressed.push(request.path.clone());
            }
            let size = reply.body.size;
            let (mut start, mut end) = (0, size);
            if let Some((first, last)) = request.range.filter(|_| {
                reply.status == 200
                    && !matches!(fault, Some(Fault::IgnoreRange | Fault::SignInPage))
            }) {
                (start, end) = (first, size.min(last + 1));
                reply = Reply { status: 206, ..reply }
                    .with("content-range", format!("bytes {start}-{}/{size}", end - 1));
            }
            let headers: String =
                reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            stream.write_all(
                format!(
                    "HTTP/1.1 {} -\r\ncontent-length: {}\r\n{CORS}{headers}\r\n",
                    reply.status,
                    end - start
                )
                .as_bytes(),
            )?;
            match fault {
                Some(Fault::DropBody) => break,
                Some(Fault::StallBody) => thread::sleep(STALL),
                _ => {}
            }
            let body =
                reply.body.head.get(start as usize..).unwrap_or_default().chain(io::repeat(0));
            let length = if request.method == "HEAD" { 0 } else { end - start };
            let mut body = BufReader::with_capacity(1 << 17, body.take(length));
            if let Some(Fault::Drip { bytes }) = fault {
                while io::copy(&mut (&mut body).take(bytes), &mut stream)? == bytes {
                    thread::sleep(Duration::from_millis(100));
                }
            }
            io::copy(&mut body, &mut stream)?;
        }
        Ok(())
    }

    fn route(&self, request: &Request) -> Reply {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        if request.path.starts_with(LISTS) {
            let state = self.state();
            let published = state.repos.iter().map(|(id, (repo, _))| (id.as_str(), repo));
            return Reply::ok(lists::answer(published, query).to_string());
        }
        let is_api = path.starts_with("/api/models/");
        let is_cdn = path.starts_with("/cdn/");
        let rest = path
            .trim_start_matches("/api/models")
            .trim_start_matches("/cdn")
            .trim_start_matches('/');
        let split =
            ["/revision/", "/tree/", "/resolve/"].iter().find_map(|view| rest.split_once(view));
        let (id, rest) = split.unwrap_or((rest, "main"));
        let (revision, file) = rest.split_once('/').unwrap_or((rest, ""));

        if !self.state().repos.contains_key(id) && fixture::model(id).is_some() {
            let repo = Repo::of(id, 1);
            self.state().repos.entry(id.into()).or_insert((repo, format!("{:040}", 1)));
        }
        let state = self.state();
        if state.rejects_tokens && request.token.is_some() {
            return Reply::empty(401)
                .with("x-error-message", "Invalid credentials in Authorization header");
        }
        if let Some(new) = state.renamed.get(id) {
            return Reply::empty(307).with("location", request.path.replace(id, new));
        }
        let Some((repo, commit)) = state.repos.get(id) else { return Reply::empty(401) };
        if revision != "main" && revision != commit {
            return Reply::empty(404).with("x-error-code", "RevisionNotFound");
        }
        if is_api {
            return if path.contains("/tree/") {
                tree(repo, &self.url, path, query)
            } else {
                info(id, commit, repo, state.mirror)
            };
        }
        if state.gated && !is_cdn && request.token.as_deref() != Some(TOKEN) {
            return Reply::empty(if request.token.is_some() { 403 } else { 401 })
                .with("x-error-code", "GatedRepo");
        }
        match repo.files.get(&*percent_encoding::percent_decode_str(file).decode_utf8_lossy()) {
            None => Reply::empty(404).with("x-error-code", "EntryNotFound"),
            Some(content) if content.is_sparse() && !is_cdn && !state.mirror => Reply::empty(302)
                .with("location", format!("{}/cdn{path}?Signature=secret", self.cdn)),
            Some(content) => {
                Reply::ok(content.clone()).with("etag", format!("\"{:040}\"", content.size))
            }
        }
        .with("x-repo-commit", commit)
    }
}

impl State {
    fn admit(&mut self, request: &Request) -> (Option<Fault>, Duration) {
        let list = request.path.strip_prefix(LISTS);
        match list {
            Some(query) => self.searches.push(query.into()),
            None => self.log.push(request.clone()),
        }
        let applies =
            |text| if list.is_some() { text == LISTS } else { request.path.contains(text) };
        let due = self.faults.iter_mut().find(|(_, left, text)| *left > 0 && applies(*text));
        let fault = due.map(|(fault, left, _)| {
            *left -= 1;
            *fault
        });
        (fault, self.latency)
    }
}

impl Reply {
    fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: "".into() }
    }

    fn ok(body: impl Into<File>) -> Self {
        Self { body: body.into(), ..Self::empty(200) }
    }

    fn compressed(self) -> Self {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&self.body.head).unwrap();
        Self { body: encoder.finish().unwrap().into(), ..self }.with("content-encoding", "gzip")
    }

    fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

fn info(id: &str, commit: &str, repo: &Repo, is_mirror: bool) -> Reply {
    let siblings = repo
        .files
        .iter()
        .map(|(path, file)| json!({"rfilename": path, "size": (!is_mirror).then_some(file.size)}));
    Reply::ok(json!({"id": id, "sha": commit, "siblings": siblings.collect::<Value>()}).to_string())
}

fn tree(repo: &Repo, url: &str, path: &str, query: &str) -> Reply {
    let cursor = query.split_once("cursor=").map_or(0, |(_, cursor)| cursor.parse().unwrap());
    let page = repo.files.iter().skip(cursor).take(PAGE_SIZE);
    let entries: Value = page
        .map(|(path, file)| json!({"type": "file", "oid": "0", "path": path, "size": file.size}))
        .collect();
    let (reply, next) = (Reply::ok(entries.to_string()), cursor + PAGE_SIZE);
    if next < repo.files.len() {
        reply.with("link", format!("<{url}{path}?recursive=true&cursor={next}>; rel=\"next\""))
    } else {
        reply
    }
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let mut text = String::new();
    while !text.ends_with("\r\n\r\n") {
        reader.read_line(&mut text).ok().filter(|&read| read > 0)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(text.as_bytes()).ok()?;
    let header = |name: &str| {
        str::from_utf8(request.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name))?.value)
            .ok()
    };
    let range = header("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
    Some(Request {
        path: request.path?.into(),
        range: range.and_then(|(first, last)| first.parse().ok().zip(last.parse().ok())),
        token: header("authorization").map(|value| value.trim_start_matches("Bearer ").into()),
        takes_gzip: header("accept-encoding").is_some_and(|value| value.contains("gzip")),
        is_conditional: header("if-none-match").is_some(),
        method: request.method?.into(),
    })
}
