//! `vram-fit cache`, `completions` and `man`.

use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use super::output::print;
use crate::error::{Result, usage};
use crate::source::cache::Cache;

pub(super) fn subcommands() -> [Command; 3] {
    [
        Command::new("cache")
            .about("Find or clear the cache of headers")
            .subcommand_required(true)
            .arg_required_else_help(true)
            .subcommand(Command::new("dir").about("Print the cache's folder"))
            .subcommand(Command::new("clear").about("Remove everything that was cached")),
        Command::new("completions")
            .about("Print a completion script for a shell")
            .arg(Arg::new("SHELL").required(true).value_parser(value_parser!(Shell))),
        Command::new("man")
            .about("Print the manual page, or write one for each command into FOLDER")
            .arg(Arg::new("FOLDER").value_parser(value_parser!(PathBuf))),
    ]
}

/// Runs one of the `subcommands`. Completions and the manual describe `program`.
pub(super) fn run(name: &str, matches: &ArgMatches, program: Command) -> Result<()> {
    match name {
        "cache" => cache(matches.subcommand_name() == Some("clear")),
        "completions" => completions(*matches.get_one("SHELL").expect("clap requires it"), program),
        _ => manual(matches.get_one("FOLDER"), program),
    }
}

fn cache(clears: bool) -> Result<()> {
    let cache = Cache::of_this_user();
    let folder = cache.folder().ok_or_else(|| {
        usage!("this account has no cache folder").with_hint("set VRAM_FIT_CACHE")
    })?;
    if !clears {
        return print(&format!("{}\n", folder.display()));
    }
    let freed =
        cache.clear().map_err(|cause| usage!("cannot clear {}: {cause}", folder.display()))?;
    print(&format!("Removed {freed} from {}\n", folder.display()))
}

fn completions(shell: Shell, mut command: Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "vram-fit", &mut script);
    print(&String::from_utf8_lossy(&script))
}

fn manual(folder: Option<&PathBuf>, command: Command) -> Result<()> {
    let mut page = Vec::new();
    let written = match folder {
        Some(folder) => {
            std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder))
        }
        None => clap_mangen::Man::new(command).render(&mut page),
    };
    written.map_err(|cause| usage!("cannot write the manual: {cause}"))?;
    print(&String::from_utf8_lossy(&page))
}
