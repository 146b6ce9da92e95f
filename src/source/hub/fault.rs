//! The ways a request fails, and each in plain words with the next step.

use std::time::Duration;

use reqwest::{Response, StatusCode};

use super::Hub;
use crate::error::Error;

const GET_A_TOKEN: &str = "make a token at https://huggingface.co/settings/tokens and set HF_TOKEN, \
    pass --token, or run `hf auth login`";
const LONGEST_QUOTE: usize = 200;

#[derive(Debug)]
pub(super) enum Fault {
    Unreachable(String),
    TimedOut,
    Dropped(String),
    /// An answer that is not the Hub's, such as a network's sign-in page.
    Foreign,
    RateLimited {
        reset: Option<Duration>,
    },
    Refused {
        status: StatusCode,
        code: String,
        message: String,
    },
}

/// What was being asked for.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Listing { id: &'a str, revision: &'a str },
    File { id: &'a str, path: &'a str },
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        // Signed URLs stay out of messages.
        let error = error.without_url();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        let root = causes.last().map(ToString::to_string).unwrap_or_default();
        if error.is_connect() || error.is_builder() {
            Self::Unreachable(if error.is_timeout() {
                "the connection timed out".into()
            } else {
                root
            })
        } else if error.is_timeout() {
            Self::TimedOut
        } else if error.is_redirect() {
            Self::Foreign
        } else {
            Self::Dropped(root)
        }
    }
}

impl Fault {
    pub(super) fn refusal(response: &Response) -> Self {
        let text = |name| header(response, name).unwrap_or_default();
        if response.status() == StatusCode::TOO_MANY_REQUESTS {
            let announced =
                text("ratelimit").split(';').find_map(|part| part.trim().strip_prefix("t="));
            let seconds = announced.unwrap_or(text("retry-after")).parse::<u32>().ok();
            return Self::RateLimited {
                reset: seconds.map(|seconds| Duration::from_secs(seconds.into())),
            };
        }
        let (code, message) = (text("x-error-code").into(), text("x-error-message").into());
        Self::Refused { status: response.status(), code, message }
    }

    pub(super) fn rejects_token(&self) -> bool {
        matches!(self, Self::Refused { status: StatusCode::UNAUTHORIZED, code, .. } if code.is_empty())
    }

    pub(super) fn may_pass(&self) -> bool {
        match self {
            Self::Foreign => false,
            Self::Refused { status, .. } => {
                status.is_server_error() || *status == StatusCode::REQUEST_TIMEOUT
            }
            _ => true,
        }
    }
}

impl Hub {
    pub(super) fn explain(&self, fault: &Fault, subject: Subject) -> Error {
        let port = self.endpoint.port().map(|port| format!(":{port}")).unwrap_or_default();
        let host = format!("{}{port}", self.endpoint.host_str().unwrap_or_default());
        let (cause, hint) = match fault {
            Fault::Unreachable(why) => (
                format!("cannot reach {host}: {why}"),
                "check the network, the proxy variables and HF_ENDPOINT, or give a local folder"
                    .into(),
            ),
            Fault::TimedOut => (
                format!("{host} timed out after {} s without progress", self.timeout.as_secs_f64()),
                "try again, or allow more with --timeout".into(),
            ),
            Fault::Dropped(why) => {
                (format!("{host} kept dropping the connection: {why}"), "try again".into())
            }
            Fault::Foreign => (
                format!("{host} answered with something else, such as a sign-in page"),
                "sign in to the network, or check the proxy variables and HF_ENDPOINT".into(),
            ),
            Fault::RateLimited { reset } => {
                let when =
                    reset.map_or("later".into(), |reset| format!("in {} s", reset.as_secs()));
                let hint = format!("try again {when}; with a token the limit is higher");
                (format!("the rate limit of {host} was reached (HTTP 429)"), hint)
            }
            Fault::Refused { status, code, message } => {
                let (cause, hint) = self.refusal(*status, code, message, subject);
                (format!("{cause} (HTTP {} from {host})", status.as_u16()), hint)
            }
        };
        let error = Error::hub(cause).with_hint(hint);
        match subject {
            Subject::File { path, .. } => error.within(path),
            Subject::Listing { .. } => error,
        }
    }

    fn refusal(
        &self,
        status: StatusCode,
        code: &str,
        message: &str,
        subject: Subject,
    ) -> (String, String) {
        let (Subject::Listing { id, .. } | Subject::File { id, .. }) = subject;
        let get_access = format!("ask for access at https://huggingface.co/{id}");
        let token = match (&self.token, self.token_rejected.get()) {
            (None, _) => GET_A_TOKEN.to_owned(),
            (Some(_), true) => format!("replace the token, which was rejected: {GET_A_TOKEN}"),
            (Some(_), false) => "check that the token is valid and may read it".to_owned(),
        };
        match (status.as_u16(), code, subject) {
            (403, "GatedRepo", _) => (
                "the model is gated, and this account has no access".into(),
                format!("{get_access}, and {token}"),
            ),
            (_, "GatedRepo", _) => {
                ("the model is gated".into(), format!("{get_access}, then {token}"))
            }
            (404, "RevisionNotFound" | "", Subject::Listing { revision, .. })
                if revision != "main" =>
            {
                (
                    format!("revision {revision} was not found"),
                    "give an existing branch, tag or commit".into(),
                )
            }
            (401 | 404, _, Subject::Listing { .. }) => (
                "there is no such model, or it is private".into(),
                format!(
                    "check the spelling (owner/name, or an existing path); for a private model, {token}"
                ),
            ),
            (401 | 403, ..) => (
                format!("access was refused{}", self.quote(message)),
                format!("check the spelling; for a gated or private model, {token}"),
            ),
            _ => (format!("the request failed{}", self.quote(message)), "try again later".into()),
        }
    }

    /// The Hub's own words, unless they echo the token.
    fn quote(&self, message: &str) -> String {
        let token =
            self.token.as_ref().and_then(|token| token.to_str().ok()?.strip_prefix("Bearer "));
        if message.is_empty() || token.is_some_and(|token| message.contains(token)) {
            return String::new();
        }
        format!(": {}", message.chars().take(LONGEST_QUOTE).collect::<String>())
    }
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
