//! One attempt at one request, taking no more than was asked for.

use std::ops::Range;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_RANGE, CONTENT_TYPE, LINK, RANGE};
use reqwest::{Client, Response, StatusCode, Url};

use super::Hub;
use super::fault::{Fault, header};
use crate::units::Bytes;

const LONGEST_LISTING: Bytes = Bytes::mib(128);
const IMPATIENT_CONNECT: Duration = Duration::from_millis(1800);

pub(super) enum Want {
    /// An answer of the API.
    Whole,
    /// Some bytes of a file of this size.
    Part { range: Range<u64>, size: u64 },
}

pub(super) struct Reply {
    pub body: Vec<u8>,
    pub next_page: Option<Url>,
}

impl Hub {
    pub(super) async fn attempt(
        &self,
        url: &Url,
        want: &Want,
        with_token: bool,
    ) -> Result<Reply, Fault> {
        let mut request = self.client()?.get(url.clone());
        // reqwest drops this header when a redirect leaves the Hub's scheme, host or port.
        if let Some(token) = self.token.as_ref().filter(|_| with_token) {
            request = request.header(AUTHORIZATION, token);
        }
        if let Want::Part { range, .. } = want {
            request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
        }
        let response = request.send().await?;
        if !response.status().is_success() {
            return Err(Fault::refusal(&response));
        }
        let next_page = header(&response, LINK.as_str()).and_then(|links| next_page(url, links));
        let body = match want {
            Want::Whole => whole(response).await?,
            Want::Part { range, size } => part(response, range, *size).await?,
        };
        Ok(Reply { body, next_page })
    }

    fn client(&self) -> Result<&Client, Fault> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let connect =
            if self.impatient { self.timeout.min(IMPATIENT_CONNECT) } else { self.timeout };
        let client = Client::builder()
            .user_agent(concat!("vram-fit/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(connect)
            .read_timeout(self.timeout)
            .referer(false)
            .build()?;
        Ok(self.client.get_or_init(|| client))
    }
}

async fn whole(mut response: Response) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 > LONGEST_LISTING.get() {
            return Err(Fault::Foreign);
        }
    }
    Ok(body)
}

async fn part(mut response: Response, range: &Range<u64>, size: u64) -> Result<Vec<u8>, Fault> {
    let mut at = first_offset(&response, size)
        .filter(|&first| first <= range.start)
        .ok_or(Fault::Foreign)?;
    let mut body = Vec::with_capacity((range.end - range.start) as usize);
    // A proxy that ignores `Range` sends the whole file, so this hangs up once it has enough.
    while at < range.end {
        let chunk =
            response.chunk().await?.ok_or_else(|| Fault::Dropped("it ended early".into()))?;
        let within = |offset: u64| offset.saturating_sub(at).min(chunk.len() as u64) as usize;
        body.extend_from_slice(&chunk[within(range.start)..within(range.end)]);
        at += chunk.len() as u64;
    }
    Ok(body)
}

/// Where in the file the body starts; `None` if the body is something else.
fn first_offset(response: &Response, size: u64) -> Option<u64> {
    if response.status() == StatusCode::PARTIAL_CONTENT {
        let span = header(response, CONTENT_RANGE.as_str())?.strip_prefix("bytes ")?;
        return span.split_once('-')?.0.parse().ok();
    }
    let is_page =
        header(response, CONTENT_TYPE.as_str()).is_some_and(|kind| kind.starts_with("text/html"));
    (!is_page && response.content_length().is_none_or(|length| length == size)).then_some(0)
}

fn next_page(base: &Url, links: &str) -> Option<Url> {
    let link = links.split(',').find(|link| link.contains("rel=\"next\""))?;
    base.join(link.split_once('<')?.1.split_once('>')?.0).ok()
}
