//! The ways a request fails, and each in plain words with the next step.

use std::time::Duration;

use url::Url;

use super::deadline::BYTES_PER_TIMEOUT;
use super::{HttpFailure, HttpResponse};
use crate::error::Error;

/// A page has no variables, flags or paths, so a hint must not name them.
pub(crate) const IN_BROWSER: bool = cfg!(not(feature = "native"));
const LONGEST_QUOTE: usize = 200;

#[derive(Debug)]
pub(crate) enum Fault {
    Unreachable(String),
    TimedOut {
        timeout: Duration,
    },
    Dropped(String),
    /// An answer from someone else, such as a network's sign-in page.
    Foreign,
    RateLimited {
        reset: Option<Duration>,
        /// False if the server says that the caller's own quota is not used up.
        is_quota: bool,
    },
    Refused {
        status: u16,
        /// The Hub's `X-Error-Code`, or nothing.
        code: String,
        /// The Hub's `X-Error-Message` after a colon, or nothing.
        quote: String,
    },
    /// The server refused the token itself. The client then asks again without it.
    TokenRejected,
}

impl From<HttpFailure> for Fault {
    fn from(failure: HttpFailure) -> Self {
        match failure {
            HttpFailure::Unreachable(why) => Self::Unreachable(why),
            HttpFailure::Dropped(why) => Self::Dropped(why),
        }
    }
}

impl Fault {
    /// What a response with an error status means. `token` is the one that its request carried.
    pub(super) fn of_refusal(response: &HttpResponse, token: Option<&str>) -> Self {
        let text = |name| response.header(name).unwrap_or_default();
        let (code, message) = (text("x-error-code"), text("x-error-message"));
        match response.status {
            429 => Self::of_rate_limit(text("ratelimit"), text("retry-after")),
            401 if token.is_some() && code.is_empty() => Self::TokenRejected,
            status => {
                let echoes_token = token.is_some_and(|token| message.contains(token));
                let quote = if message.is_empty() || echoes_token {
                    String::new()
                } else {
                    format!(": {}", message.chars().take(LONGEST_QUOTE).collect::<String>())
                };
                Self::Refused { status, code: code.into(), quote }
            }
        }
    }

    /// `RateLimit` lists quotas as `"api";r=0;t=172`: the requests that remain, and the seconds
    /// until it is renewed. While some remain, that time is not the wait that is asked for.
    fn of_rate_limit(quotas: &str, retry_after: &str) -> Self {
        let field = |quota: &str, name: &str| {
            quota.split(';').find_map(|part| part.trim().strip_prefix(name)?.parse::<u32>().ok())
        };
        let used_up =
            || quotas.split(',').filter(|quota| field(quota, "r=").is_none_or(|left| left == 0));
        let renewed = used_up().filter_map(|quota| field(quota, "t=")).max();
        let seconds = renewed.or(retry_after.trim().parse().ok());
        let reset = seconds.map(|it| Duration::from_secs(it.into()));
        Self::RateLimited { reset, is_quota: used_up().next().is_some() }
    }

    /// The HTTP status, if the server refused.
    #[cfg(feature = "native")]
    pub(crate) fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }

    /// Whether another attempt could succeed.
    pub(super) fn may_pass(&self) -> bool {
        match self {
            Self::Foreign => false,
            Self::Refused { status, .. } => matches!(status, 408 | 500..),
            _ => true,
        }
    }

    /// `variable` is the environment variable that sets the endpoint.
    pub(crate) fn explain(&self, endpoint: &Url, variable: &str) -> Error {
        let host = host_of(endpoint);
        let (cause, hint) = match self {
            Self::Unreachable(why) => (
                format!("cannot reach {host}: {why}"),
                format!(
                    "check the network, the proxy variables and {variable}, or give a local folder"
                ),
            ),
            Self::TimedOut { timeout } => (
                format!(
                    "{host} timed out: less than {} KiB arrived in {} s",
                    BYTES_PER_TIMEOUT >> 10,
                    timeout.as_secs_f64()
                ),
                "try again, or allow more with --timeout".into(),
            ),
            Self::Dropped(why) => {
                (format!("{host} kept dropping the connection: {why}"), "try again".into())
            }
            Self::Foreign => (
                format!("{host} answered with something else, such as a sign-in page"),
                format!("sign in to the network, or check the proxy variables and {variable}"),
            ),
            Self::RateLimited { reset, is_quota } => {
                let when =
                    reset.map_or("later".into(), |reset| format!("in {} s", reset.as_secs()));
                let cause = if *is_quota {
                    format!("the rate limit of {host} was reached (HTTP 429)")
                } else {
                    format!(
                        "{host} is turning requests away, though your quota is not used up (HTTP 429)"
                    )
                };
                (cause, format!("try again {when}"))
            }
            Self::Refused { status, quote, .. } => (
                format!("the request failed{quote} (HTTP {status} from {host})"),
                "try again later".into(),
            ),
            Self::TokenRejected => (format!("{host} rejected the token"), "replace it".into()),
        };
        let is_about_the_line =
            matches!(self, Self::Unreachable(_) | Self::TimedOut { .. } | Self::Foreign);
        let error = Error::hub(cause).with_hint(hint);
        if is_about_the_line {
            error.with_page_hint("check your connection, and try again")
        } else {
            error
        }
    }
}

/// The host and any port, without a password or path that the address may hold.
pub(crate) fn host_of(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host_str().unwrap_or_default())
}
