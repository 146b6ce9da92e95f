//! The library as WebAssembly, for the worker of the static calculator page.

mod fetch;
mod files;

use std::cell::RefCell;

use futures_util::future::{AbortHandle, abortable};
use vram_fit::{Calculator, Catalog, Error, Loader, Model, ModelReader, ModelRequest, SearchHit};
use wasm_bindgen::prelude::wasm_bindgen;

use self::fetch::Fetch;
use self::files::OpenedFiles;

/// A calculator for one Hub, token and set of local files.
///
/// When one of them changes, the worker makes a new session, so that a model that was read
/// without the token, or from an earlier file of the same name, is not used again.
#[wasm_bindgen]
pub struct Session {
    calculator: Calculator,
    loader: Loader,
    files: OpenedFiles,
    files_name: String,
    /// Ends the latest search. A browser has few connections to a host, and searches must not use them up.
    search: RefCell<Option<AbortHandle>>,
}

#[wasm_bindgen]
impl Session {
    /// The token may be empty. A call whose model is `files_name` reads `files`.
    #[wasm_bindgen(constructor)]
    pub fn new(hub: &str, token: &str, files: Vec<web_sys::File>, files_name: String) -> Self {
        Self {
            calculator: Calculator::new(Catalog::built_in()),
            loader: Loader::new().endpoint(hub).token(token).for_a_page(),
            search: RefCell::default(),
            files: OpenedFiles(files),
            files_name,
        }
    }

    /// The JSON that `vram-fit serve` gives for `/api/CALL?QUERY`, errors included.
    pub async fn reply(&self, call: String, query: String) -> String {
        self.calculator.reply(&call, &query, self).await.0
    }
}

impl ModelReader for Session {
    async fn load(&self, request: &ModelRequest) -> Result<Model, Error> {
        if request.name() == Some(&self.files_name) && !self.files.0.is_empty() {
            self.loader.load_files(&Fetch, &self.files, request).await
        } else {
            self.loader.load_with(&Fetch, request).await
        }
    }

    async fn search(&self, words: &str, limit: usize) -> Result<Vec<SearchHit>, Error> {
        let (search, handle) = abortable(self.loader.completions_with(&Fetch, words, limit));
        if let Some(earlier) = self.search.replace(Some(handle)) {
            earlier.abort();
        }
        Ok(search.await.unwrap_or_default())
    }

    async fn trending(&self, limit: usize) -> Result<Vec<SearchHit>, Error> {
        self.loader.trending_with(&Fetch, limit).await
    }
}
