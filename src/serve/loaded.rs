//! The models that have been read, kept so that a change of settings makes no request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::recommend::Trending;
use crate::{Model, ModelRequest};

/// A model with many experts lists 100,000 tensors, so a long session must not keep them all.
const MOST_MODELS: usize = 32;

#[derive(Default)]
pub(super) struct LoadedModels(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// The most recently used comes first.
    models: VecDeque<(ModelRequest, Arc<Model>)>,
    trending: Option<Arc<Trending>>,
}

impl LoadedModels {
    pub(super) fn get(&self, request: &ModelRequest) -> Option<Arc<Model>> {
        let models = &mut self.lock().models;
        let position = models.iter().position(|(known, _)| known == request)?;
        let (request, model) = models.remove(position)?;
        models.push_front((request, Arc::clone(&model)));
        Some(model)
    }

    pub(super) fn insert(&self, request: ModelRequest, model: Arc<Model>) {
        let models = &mut self.lock().models;
        models.push_front((request, model));
        models.truncate(MOST_MODELS);
    }

    pub(super) fn trending(&self) -> Option<Arc<Trending>> {
        self.lock().trending.clone()
    }

    pub(super) fn keep_trending(&self, trending: Trending) -> Arc<Trending> {
        Arc::clone(self.lock().trending.insert(Arc::new(trending)))
    }

    pub(super) fn clear(&self) {
        *self.lock() = Kept::default();
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
