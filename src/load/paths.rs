//! Helpers for the paths in a listing, which always use `/`.

/// A path's folder, with its final slash, and its file name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}
