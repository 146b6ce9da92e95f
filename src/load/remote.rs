//! A Hub repository from the best place that has it: the Hub, a cache, or a preset.

use super::reader::{Memo, Reader};
use super::repository::{self, Found};
use super::selection::Selection;
use super::{Loader, preset};
use crate::caveat::Caveat;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Origin, Source};
use crate::source::http::Client;
use crate::source::hub::{Hub, MAIN};
use crate::source::{Files, Http, Listing};

impl Loader {
    /// A client with this loader's timeout, and no token.
    pub(super) fn client<'a>(&self, http: &'a dyn Http) -> Client<'a> {
        Client::new(http, self.timeout, self.observer.clone())
    }

    pub(super) fn hub<'a>(&self, http: &'a dyn Http, impatient: bool) -> Result<Hub<'a>> {
        self.hub_through(self.client(http).impatient(impatient))
    }

    pub(super) fn hub_through<'a>(&self, client: Client<'a>) -> Result<Hub<'a>> {
        Hub::new(client, &self.endpoint, self.token.as_ref())
    }

    /// `revision` is `None` if none was asked for, and only then may a preset stand in.
    pub(super) async fn remote(
        &self,
        http: &dyn Http,
        id: &str,
        revision: Option<&str>,
        selection: &Selection<'_>,
    ) -> Result<Found> {
        let may_use_preset = self.presets && revision.is_none() && selection.pick.is_none();
        let preset = if may_use_preset { preset::find(id) } else { None };
        let read = async |reader: &Reader<'_>| {
            let listing = reader.listing();
            let origin = Origin {
                revision: revision.map(str::to_owned),
                ..Origin::new(&listing.id, Source::Hub, listing.commit.clone())
            };
            repository::read(reader, origin, selection).await
        };
        let found = self.on_hub(http, id, revision.unwrap_or(MAIN), preset.is_some(), read).await;
        match (found, preset) {
            (Ok(((mut records, needs), warning)), _) => {
                records.caveats.extend(warning);
                Ok((records, needs))
            }
            (Err(cause), Some(preset)) if cause.kind() == ErrorKind::Hub => {
                let cause = if self.is_for_a_page { cause.on_a_page() } else { cause };
                Ok((preset.records(Origin::new(id, Source::Preset, None), &cause), None))
            }
            (Err(error), _) => Err(error),
        }
    }

    /// Runs `read` on the repository. The warning says what the answer had to do without.
    pub(super) async fn on_hub<T>(
        &self,
        http: &dyn Http,
        id: &str,
        revision: &str,
        has_preset: bool,
        read: impl AsyncFn(&Reader<'_>) -> Result<T>,
    ) -> Result<(T, Option<Caveat>)> {
        let typed_id = id.to_lowercase();
        let listing_key = ["listing", &self.endpoint, &typed_id, revision];
        let remembered: Option<Listing> = self.cache.get(&listing_key);

        let mut may_be_misspelt = self.offline;
        let online = async {
            if self.offline {
                let error = Error::hub("it is in no cache, and offline mode forbids a request");
                let error = error.with_hint("run once without --offline and HF_HUB_OFFLINE");
                return Err(
                    error.with_page_hint("start `vram-fit serve` again without offline mode")
                );
            }
            let hub = self.hub(http, has_preset || remembered.is_some())?;
            let listing = hub.list(id, revision).await;
            may_be_misspelt = hub.model_was_missing();
            let listing = listing?;
            let (key, files) = (self.memo_key(&listing), hub.files(&listing));
            let found = self.read_cached(&key, listing.clone(), &files, &read).await?;
            if remembered.as_ref() != Some(&listing) {
                self.cache.put(&listing_key, &listing);
            }
            Ok((
                found,
                hub.rejected_token()
                    .map(|source| Caveat::TokenRejected { remedy: source.remedy() }),
            ))
        };
        let cause = match online.await {
            Err(cause) if cause.kind() == ErrorKind::Hub => cause,
            settled => return settled,
        };

        #[cfg(feature = "native")]
        if let Some((found, place)) = self.in_caches(id, revision, remembered, &read).await {
            if self.offline {
                return Ok((found, None));
            }
            return Ok((found, Some(Caveat::Cached { cause, place })));
        }
        if may_be_misspelt && !has_preset {
            return Err(self.with_suggestions(http, id, cause).await);
        }
        Err(cause)
    }

    /// Runs `read` with what earlier runs read under this key, and keeps what it adds.
    pub(super) async fn read_cached<T>(
        &self,
        key: &[&str],
        listing: Listing,
        files: &dyn Files,
        read: impl AsyncFn(&Reader<'_>) -> Result<T>,
    ) -> Result<T> {
        let stored = || self.cache.get::<Memo>(key).unwrap_or_default();
        let reader = Reader::new(listing, files, stored(), &self.observer);
        let found = read(&reader).await?;
        if let Some(mut memo) = reader.into_grown_memo() {
            // A draft from the same repository may have been stored meanwhile.
            memo.append(&mut stored());
            self.cache.put(key, &memo);
        }
        Ok(found)
    }

    pub(super) fn memo_key<'a>(&'a self, listing: &'a Listing) -> [&'a str; 4] {
        ["records", &self.endpoint, &listing.id, listing.commit.as_deref().unwrap_or_default()]
    }
}
