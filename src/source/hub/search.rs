//! Lists of models from the Hub: by words, by what is trending, and by the model that they quantize.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::{Hub, Sibling, Subject, is_repo_id, stays_inside};
use crate::error::Result;

/// The Hub's largest page.
const MOST_RESULTS: usize = 1000;
/// A row of uploads carries a chat template, so a longer list would be slow.
const MOST_UPLOADS: usize = 60;
/// Most trending repositories are quantized copies, which are left out.
const TRENDING_ROWS_PER_MODEL: usize = 4;

/// A model that the Hub's search found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct SearchHit {
    /// The Hub id.
    pub id: String,
    /// In the last 30 days.
    pub downloads: u64,
}

/// A row of the Hub's list of models. Only the fields that were asked for are filled.
#[derive(Deserialize)]
pub(crate) struct ListedRepository {
    pub id: String,
    #[serde(default)]
    pub downloads: u64,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default)]
    siblings: Vec<Sibling>,
    /// `false`, or how access is granted.
    #[serde(default)]
    gated: Value,
    pub gguf: Option<GgufSummary>,
}

/// What the Hub read from one of a repository's GGUF files, which may be a draft or a projector.
#[derive(Deserialize)]
pub(crate) struct GgufSummary {
    #[serde(rename = "total")]
    pub parameters: Option<u64>,
    pub architecture: Option<String>,
}

impl ListedRepository {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.siblings.iter().map(|file| file.rfilename.as_str()).filter(|path| stays_inside(path))
    }

    pub(crate) fn is_gated(&self) -> bool {
        !matches!(self.gated, Value::Null | Value::Bool(false))
    }

    /// Whether it holds a quantized copy or an adapter of another repository's model.
    fn is_derived(&self) -> bool {
        self.tags.iter().any(|tag| {
            ["gguf", "mlx"].contains(&tag.as_str())
                || tag.starts_with("base_model:quantized:")
                || tag.starts_with("base_model:adapter:")
        })
    }
}

impl From<ListedRepository> for SearchHit {
    fn from(row: ListedRepository) -> Self {
        Self { id: row.id, downloads: row.downloads }
    }
}

impl Hub<'_> {
    /// The models whose ids have these words, the most downloaded first.
    pub(crate) async fn search(&self, words: &str, limit: usize) -> Result<Vec<SearchHit>> {
        let url = self.list_url(&[("search", words), ("sort", "downloads")], limit, &[]);
        let (rows, _) = self.json(&url, Subject::Search).await?;
        Ok(repositories(rows).map(SearchHit::from).take(limit).collect())
    }

    /// The text generators that are trending, without copies of other models.
    pub(crate) async fn trending(&self, limit: usize) -> Result<Vec<SearchHit>> {
        let query = [("pipeline_tag", "text-generation"), ("sort", "trendingScore")];
        let url = self.list_url(&query, limit.saturating_mul(TRENDING_ROWS_PER_MODEL), &["tags"]);
        let (rows, _) = self.json(&url, Subject::Search).await?;
        let originals = repositories(rows).filter(|row| !row.is_derived());
        Ok(originals.map(SearchHit::from).take(limit).collect())
    }

    /// The repositories whose cards say that they quantize this model.
    pub(crate) async fn quantized_from(&self, id: &str) -> Result<Vec<ListedRepository>> {
        let tag = format!("base_model:quantized:{id}");
        let query = [("filter", tag.as_str()), ("sort", "downloads")];
        let url = self.list_url(&query, MOST_UPLOADS, &["tags", "siblings", "gated", "gguf"]);
        let rows = repositories(self.json(&url, Subject::Search).await?.0);
        // A mirror may ignore the filter.
        Ok(rows.filter(|row| row.tags.iter().any(|own| own.eq_ignore_ascii_case(&tag))).collect())
    }

    fn list_url(&self, query: &[(&str, &str)], limit: usize, fields: &[&str]) -> Url {
        let limit = limit.clamp(1, MOST_RESULTS).to_string();
        let mut query = query.to_vec();
        query.extend([("limit", limit.as_str()), ("expand[]", "downloads")]);
        query.extend(fields.iter().map(|field| ("expand[]", *field)));
        self.url(["api", "models"], &query)
    }
}

/// The rows that are well formed. One that is not must not cost the others.
fn repositories(rows: Vec<Value>) -> impl Iterator<Item = ListedRepository> {
    let parsed = rows.into_iter().filter_map(|row| serde_json::from_value(row).ok());
    parsed.filter(|row: &ListedRepository| is_repo_id(&row.id))
}
