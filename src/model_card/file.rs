//! Reads and replaces a card on disk, and refuses any other kind of file.

use std::fs::{File, Metadata};
use std::io::{self, Seek, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::block;
use crate::error::{Error, Result, usage};
use crate::source::folder::read_whole;

const MARKDOWN: [&str; 5] = ["md", "markdown", "mdx", "qmd", "rmd"];
const MODEL_FILES: [&str; 3] = ["json", "safetensors", "gguf"];

/// Whether a path names a card, as opposed to a model's folder or file.
pub(super) fn is_card(path: &Path) -> bool {
    !path.is_dir() && !has_extension(path, &MODEL_FILES)
}

/// The content of a card that is to get a table. It is empty if there is no such file yet.
pub(super) fn read_for_writing(path: &Path) -> Result<Vec<u8>> {
    let refusal = |why: &str| {
        usage!("--write {}: {why}", path.display()).with_hint(
            "name a Markdown file such as README.md, or leave --write out to print the table",
        )
    };
    let content = match path.metadata() {
        Ok(metadata) if metadata.is_file() => read_whole(path)?,
        Ok(_) => return Err(refusal("this is not a regular file")),
        Err(_) => Vec::new(),
    };
    let has_nothing_to_harm = content.is_empty() || matches!(block::find(&content), Ok(Some(_)));
    let may_take_a_table = |name: &Path| {
        let is_readme = name.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
        is_card(name) && (has_extension(name, &MARKDOWN) || is_readme || has_nothing_to_harm)
    };
    if !may_take_a_table(path) {
        return Err(refusal("this is not a model card, and a table would damage it"));
    }
    match path.canonicalize() {
        Ok(target) if !may_take_a_table(&target) => {
            Err(refusal(&format!("it links to {}, which is not a model card", target.display())))
        }
        _ => Ok(content),
    }
}

/// Puts `new` in the place of `old`, and keeps the file's owner, permissions and links.
pub(super) fn replace(path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    // The Hub may have taken a while, and an edit made meanwhile must not be lost.
    if read_for_writing(path)? != old {
        let changed = format_args!("{} changed while its table was being made", path.display());
        return Err(Error::usage(changed).with_hint("run the command again"));
    }
    write(path, old, new).map_err(|cause| usage!("cannot write {}: {cause}", path.display()))
}

fn write(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    // Opening it proves that it may be written, and makes it if it is new.
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    let path = path.canonicalize()?;
    match successor(&path, &file.metadata()?) {
        Ok(mut successor) => {
            drop(file);
            successor.write_all(new)?;
            successor.as_file().sync_all()?;
            successor.persist(&path)?;
            Ok(())
        }
        // Renaming cannot keep what the file has, so it is overwritten, and put back on failure.
        Err(_) => overwrite(&mut file, new).inspect_err(|_| drop(overwrite(&mut file, old))),
    }
}

/// An empty file that can be renamed over `path` with no change but to the content.
fn successor(path: &Path, metadata: &Metadata) -> io::Result<NamedTempFile> {
    let successor = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        if metadata.nlink() > 1 {
            return Err(io::Error::other("the file has other hard links"));
        }
        fchown(successor.as_file(), Some(metadata.uid()), Some(metadata.gid()))?;
    }
    successor.as_file().set_permissions(metadata.permissions())?;
    Ok(successor)
}

fn overwrite(file: &mut File, content: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(content)?;
    file.set_len(content.len() as u64)?;
    file.sync_all()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}
