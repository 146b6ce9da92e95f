//! A Hub repository from the best place that has it: the Hub, this program's cache, or downloads.

use super::Loader;
use super::reader::{Memo, Reader};
use crate::caveat::Warning;
use crate::error::{Error, ErrorKind, Result};
use crate::source::hub::Hub;
use crate::source::{Listing, Store, folder, hf_home};

impl Loader {
    /// Runs `read` on the repository. The warning says what the answer had to do without.
    pub(super) async fn on_hub<T>(
        &self,
        id: &str,
        revision: &str,
        has_preset: bool,
        read: impl AsyncFn(&Reader<'_>) -> Result<T>,
    ) -> Result<(T, Option<Warning>)> {
        let (endpoint, typed_id) = (hf_home::endpoint(), id.to_lowercase());
        let endpoint = endpoint.trim_end_matches('/');
        let listing_key = ["listing", endpoint, &typed_id, revision];
        let remembered: Option<Listing> = self.cache.get(&listing_key);

        let online = async {
            if self.offline {
                let error = Error::hub("it is in no cache, and offline mode forbids a request");
                return Err(error.with_hint("run once without --offline and HF_HUB_OFFLINE"));
            }
            let hub =
                Hub::new(endpoint, self.token.as_deref(), self.timeout, self.observer.clone())?;
            let hub = hub.impatient(has_preset || remembered.is_some());
            let listing = hub.list(id, revision).await?;
            let reader = Reader::new(
                listing.clone(),
                Store::Hub(&hub),
                self.memo(endpoint, &listing),
                &self.observer,
            );
            let found = read(&reader).await?;
            if let Some(memo) = reader.into_grown_memo() {
                self.cache.put(&memo_key(endpoint, &listing), &memo);
            }
            if remembered.as_ref() != Some(&listing) {
                self.cache.put(&listing_key, &listing);
            }
            let rejected = || {
                Warning::new(
                    "token-rejected",
                    "the Hub rejected the token, so the model was read without it",
                )
            };
            Ok((found, hub.token_was_rejected().then(rejected)))
        };
        let cause = match online.await {
            Err(cause) if cause.kind() == ErrorKind::Hub => cause,
            settled => return settled,
        };

        let stale = |place: &str| {
            let message = format!(
                "{cause}; this answer is from {place}, and the model may have changed since"
            );
            (!self.offline).then(|| Warning::new("cached", message))
        };
        if let Some(listing) = remembered {
            let memo = self.memo(endpoint, &listing);
            if let Ok(found) =
                read(&Reader::new(listing, Store::Unreachable, memo, &self.observer)).await
            {
                return Ok((found, stale("the cache")));
            }
        }
        if let Some((commit, snapshot)) = hf_home::snapshot_of_revision(id, revision).await
            && let Ok(listing) = folder::list(&snapshot, true)
        {
            let listing = Listing { id: id.to_owned(), commit: Some(commit), ..listing };
            if let Ok(found) =
                read(&Reader::new(listing, Store::Folder(snapshot), Memo::new(), &self.observer))
                    .await
            {
                return Ok((found, stale("the Hugging Face cache")));
            }
        }
        Err(cause)
    }

    fn memo(&self, endpoint: &str, listing: &Listing) -> Memo {
        self.cache.get(&memo_key(endpoint, listing)).unwrap_or_default()
    }
}

fn memo_key<'a>(endpoint: &'a str, listing: &'a Listing) -> [&'a str; 4] {
    ["records", endpoint, &listing.id, listing.commit.as_deref().unwrap_or_default()]
}
