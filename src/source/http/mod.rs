//! HTTP in two layers: [`Http`] sends one request, and [`Client`] adds the rules around it.
//!
//! The command line and a browser differ only in their [`Http`]. Redirects, the token, deadlines,
//! retries and ranges are the client's, and so the same for both.

mod client;
mod deadline;
mod fault;
#[cfg(feature = "native")]
mod native;
mod retry;

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, LocalBoxFuture, select};
use futures_util::stream::{LocalBoxStream, Stream};

pub(crate) use self::client::Client;
pub(crate) use self::fault::{Fault, IN_BROWSER, host_of};
#[cfg(feature = "native")]
pub(crate) use self::native::{SharedHttp, block_on};

/// A way to send requests and to wait, such as a browser's `fetch` and timers.
///
/// The library sets deadlines and retries by itself. It gives up on a request or a sleep by
/// dropping it, which should cancel it.
pub trait Http {
    /// Sends one GET request, and returns once the response's headers have arrived.
    ///
    /// A redirect is best returned as it is. An implementation that follows redirects itself must
    /// not send the `authorization` header to another origin.
    fn get(&self, request: HttpRequest) -> LocalBoxFuture<'_, Result<HttpResponse, HttpFailure>>;

    /// Completes after this long.
    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'_, ()>;

    /// The time since any fixed moment.
    fn now(&self) -> Duration;

    /// How many files may be read at once.
    fn concurrency(&self) -> usize {
        256
    }
}

/// A GET request.
#[non_exhaustive]
pub struct HttpRequest {
    /// The whole address.
    pub url: String,
    /// Names in lower case, and values. The Hub is sent only `range` and `authorization`.
    pub headers: Vec<(&'static str, String)>,
    /// How long connecting is worth waiting for, where that can be set.
    pub connect_timeout: Duration,
}

/// A response whose body has yet to be read.
pub struct HttpResponse {
    status: u16,
    headers: Vec<(String, String)>,
    body: LocalBoxStream<'static, Result<Vec<u8>, HttpFailure>>,
}

impl HttpResponse {
    /// The body is a stream of chunks, since a server that ignores `range` sends a whole model.
    pub fn new(
        status: u16,
        headers: Vec<(String, String)>,
        body: impl Stream<Item = Result<Vec<u8>, HttpFailure>> + 'static,
    ) -> Self {
        Self { status, headers, body: Box::pin(body) }
    }

    fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

/// Why a request got no response, or only part of one. The text is shown, so it holds no address.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum HttpFailure {
    /// No connection could be made.
    Unreachable(String),
    /// The connection broke.
    Dropped(String),
}

/// The result of `work`, or `None` if it takes longer than `limit`.
pub(crate) async fn within<T>(
    http: &dyn Http,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    // The timer is only made if the work is not ready at once.
    match select(pin!(work), pin!(async { http.sleep(limit).await })).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}
