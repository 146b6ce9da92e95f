//! What the Hub's refusals mean, and what to do about each.

use super::{Hub, MAIN};
use crate::error::{Error, Lack};
use crate::source::http::{Fault, IN_BROWSER, host_of};

const MAKE_A_TOKEN: &str = "make a token at https://huggingface.co/settings/tokens";

/// What was being asked for.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Listing { id: &'a str, revision: &'a str },
    File { id: &'a str },
    Search,
}

impl Hub<'_> {
    pub(super) fn explain(&self, fault: &Fault, subject: Subject) -> Error {
        let error = fault.explain(&self.endpoint, "HF_ENDPOINT");
        match fault {
            Fault::RateLimited { is_quota: true, .. } if self.token_source.is_none() => {
                let when = error.hint().unwrap_or_default().to_owned();
                error.with_hint(format_args!("{when}; with a token the limit is higher"))
            }
            Fault::Refused { status, code, quote } => {
                self.refusal(*status, code, quote, subject).unwrap_or(error)
            }
            _ => error,
        }
    }

    /// The cause and the next step, if the refusal is one that the Hub is known to make.
    fn refusal(&self, status: u16, code: &str, quote: &str, subject: Subject) -> Option<Error> {
        let (Subject::Listing { id, .. } | Subject::File { id }) = subject else { return None };
        let host = host_of(&self.endpoint);
        let error = |cause: &str| Error::hub(format_args!("{cause} (HTTP {status} from {host})"));
        let for_a_token = |cause: &str, first: &str| {
            let [in_a_terminal, on_a_page] = self.token_steps().map(|it| format!("{first} {it}"));
            error(cause).with_hint(in_a_terminal).with_page_hint(on_a_page).for_lack_of(Lack::Token)
        };
        let get_access = format!("ask for access at https://huggingface.co/{id}");
        Some(match (status, code, subject) {
            // It has no code, and is known only by its message, as in huggingface_hub.
            (400..500, ..) if quote.contains("Access to this resource is disabled") => {
                error("the Hub has disabled this repository").with_hint(format_args!(
                    "https://huggingface.co/{id} may say why; give another copy of the model"
                ))
            }
            (403, "GatedRepo", _) => for_a_token(
                "the model is gated, and this account has no access",
                &format!("{get_access}, and"),
            ),
            (_, "GatedRepo", _) => {
                for_a_token("the model is gated", &format!("{get_access}, then"))
            }
            (404, "RevisionNotFound" | "", Subject::Listing { revision, .. })
                if revision != MAIN =>
            {
                error(&format!("revision {revision} was not found"))
                    .with_hint("give an existing branch, tag or commit")
            }
            (401 | 404, _, Subject::Listing { .. }) => {
                self.model_was_missing.set(true);
                // A private model has an owner, so no token helps a name without one.
                if id.contains('/') {
                    let first = "check the spelling; for a private model,";
                    for_a_token("there is no such model, or it is private", first)
                } else {
                    let or_ollama = if IN_BROWSER {
                        ""
                    } else {
                        "; an Ollama name needs its tag, as in llama3.1:8b"
                    };
                    error("there is no such model")
                        .with_hint(format_args!("give its whole id, as owner/name{or_ollama}"))
                }
            }
            (401 | 403, ..) => for_a_token(
                &format!("access was refused{quote}"),
                "check the spelling; for a gated or private model,",
            ),
            _ => return None,
        })
    }

    /// What to do about the token: in a terminal, and on the calculator page.
    fn token_steps(&self) -> [String; 2] {
        let both = |step: String| [step.clone(), step];
        match (self.token_source, self.rejected_token()) {
            (None, _) if IN_BROWSER => both(format!("{MAKE_A_TOKEN} and add it to this page")),
            (None, _) => [
                format!("{MAKE_A_TOKEN} and set HF_TOKEN, pass --token, or run `hf auth login`"),
                format!("{MAKE_A_TOKEN}, run `hf auth login` on this machine, and try again"),
            ],
            (_, Some(source)) => {
                both(format!("renew the token, which was rejected: {}", source.remedy()))
            }
            _ => both("check that the token is valid and may read it".into()),
        }
    }
}
