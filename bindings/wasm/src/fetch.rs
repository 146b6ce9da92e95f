//! The library's requests and timers, made with the browser's own.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::try_unfold;
use js_sys::{Array, Date, Uint8Array};
use vram_fit::{Http, HttpFailure, HttpRequest, HttpResponse};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, Headers, ReadableStreamDefaultReader, ReadableStreamReadResult,
    ReferrerPolicy, RequestCache, RequestCredentials, RequestInit, Response, WorkerGlobalScope,
};

pub(crate) struct Fetch;

/// The library gives up on a request by dropping it, which has to stop the download too.
struct AbortOnDrop(AbortController);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Http for Fetch {
    fn get(&self, request: HttpRequest) -> LocalBoxFuture<'_, Result<HttpResponse, HttpFailure>> {
        // The browser's own message is left out. It never names the cause, and may quote the token.
        let failure = |_| HttpFailure::Unreachable("the browser's request failed".to_owned());
        Box::pin(async move { send(&request).await.map_err(failure) })
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'_, ()> {
        Box::pin(gloo_timers::future::sleep(duration))
    }

    fn now(&self) -> Duration {
        Duration::from_millis(Date::now() as u64)
    }
}

/// `fetch` follows redirects, and drops `authorization` when one leads to another origin.
async fn send(request: &HttpRequest) -> Result<HttpResponse, JsValue> {
    let abort = AbortOnDrop(AbortController::new()?);
    let headers = Headers::new()?;
    for (name, value) in &request.headers {
        headers.set(name, value)?;
    }
    let settings = RequestInit::new();
    settings.set_headers(&headers);
    settings.set_signal(Some(&abort.0.signal()));
    settings.set_credentials(RequestCredentials::Omit);
    // After a 304 that does not expose `Content-Range`, a browser hides it from its cached reply too.
    settings.set_cache(RequestCache::NoStore);
    // The Hub refuses requests from some referrers.
    settings.set_referrer_policy(ReferrerPolicy::NoReferrer);

    let worker: WorkerGlobalScope = js_sys::global().unchecked_into();
    let pending = worker.fetch_with_str_and_init(&request.url, &settings);
    let response: Response = JsFuture::from(pending).await?.unchecked_into();

    let reader = response.body().map(|body| body.get_reader().unchecked_into());
    let body = try_unfold((reader, abort), |(reader, abort)| async {
        let chunk = match &reader {
            Some(reader) => next_chunk(reader).await?,
            None => None,
        };
        Ok(chunk.map(|chunk| (chunk, (reader, abort))))
    });
    Ok(HttpResponse::new(response.status(), pairs(&response.headers()), body))
}

async fn next_chunk(reader: &ReadableStreamDefaultReader) -> Result<Option<Vec<u8>>, HttpFailure> {
    let Ok(result) = JsFuture::from(reader.read()).await else {
        return Err(HttpFailure::Dropped("the download was cut short".to_owned()));
    };
    let result: ReadableStreamReadResult = result.unchecked_into();
    if result.get_done() == Some(true) {
        return Ok(None);
    }
    Ok(Some(result.get_value().unchecked_into::<Uint8Array>().to_vec()))
}

fn pairs(headers: &Headers) -> Vec<(String, String)> {
    let pair = |entry: JsValue| {
        let entry: Array = entry.unchecked_into();
        entry.get(0).as_string().zip(entry.get(1).as_string())
    };
    Array::from(headers).iter().filter_map(pair).collect()
}
