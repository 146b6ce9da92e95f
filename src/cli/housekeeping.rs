//! `vram-fit cache`, `completions` and `man`.

use std::path::Path;

use super::output::print;
use crate::error::{Error, Result};
use crate::source::cache::Cache;

#[derive(clap::Subcommand)]
pub(super) enum CacheCommand {
    /// Print the cache's folder
    Dir,
    /// Remove everything that was cached
    Clear,
}

pub(super) fn cache(command: &CacheCommand) -> Result<()> {
    let cache = Cache::of_this_user();
    let folder = cache.folder().ok_or_else(|| {
        Error::usage("this account has no cache folder").with_hint("set VRAM_FIT_CACHE")
    })?;
    match command {
        CacheCommand::Dir => print(&format!("{}\n", folder.display())),
        CacheCommand::Clear => {
            let freed = cache.clear().map_err(|cause| {
                Error::usage(format_args!("cannot clear {}: {cause}", folder.display()))
            })?;
            print(&format!("Removed {freed} from {}\n", folder.display()))
        }
    }
}

pub(super) fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "vram-fit", &mut script);
    print(&String::from_utf8_lossy(&script))
}

pub(super) fn manual(folder: Option<&Path>, command: clap::Command) -> Result<()> {
    let mut page = Vec::new();
    let written = match folder {
        Some(folder) => {
            std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder))
        }
        None => clap_mangen::Man::new(command).render(&mut page),
    };
    written.map_err(|cause| Error::usage(format_args!("cannot write the manual: {cause}")))?;
    print(&String::from_utf8_lossy(&page))
}
