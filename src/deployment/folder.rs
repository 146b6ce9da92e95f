//! The files that a deployment may refer to, and how far it may reach for them.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Place;
use crate::error::{Error, Result, usage};
use crate::format::yaml::{self, Flaw, Yaml};
use crate::limits;
use crate::text::with_unix_lines;

/// The text of a file, with `\n` between its lines.
#[derive(Clone, Debug, Default)]
pub(crate) struct SourceFile {
    /// `None` if it was pasted.
    pub name: Option<String>,
    pub text: String,
    /// The lines before it, if it is a part of another file, as a ConfigMap's entry is.
    lines_before: usize,
}

/// Where relative paths start. The default one has no files, as is right for a web request.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folder {
    base: Option<PathBuf>,
    /// Nothing outside of this is read, not through a link either.
    within: Option<PathBuf>,
}

impl SourceFile {
    pub(crate) fn new(name: Option<String>, text: &str) -> Result<Self> {
        let file = Self { name, ..Self::default() };
        let limit = limits::DEPLOYMENT_FILE;
        if text.len() as u64 > limit.get() {
            return Err(usage!("{file} is longer than the limit of {limit}"));
        }
        Ok(Self { text: with_unix_lines(text), ..file })
    }

    /// A file whose text is written out in this one, from `line` on.
    pub(super) fn part(&self, line: usize, text: String) -> Self {
        Self { name: self.name.clone(), text, lines_before: line - 1 }
    }

    pub(crate) fn place(&self, line: usize) -> Place {
        Place { file: self.name.clone(), line: self.lines_before + line }
    }

    pub(super) fn error(&self, flaw: Flaw) -> Error {
        let place = self.place(flaw.line);
        place.mark(Error::broken(&place, flaw.cause))
    }

    pub(super) fn yaml(&self) -> Result<Yaml> {
        // A fence that was copied with the text leaves an empty line, so that the others keep their numbers.
        let lines = self.text.split('\n').map(|it| if it.starts_with("```") { "" } else { it });
        yaml::parse(&(lines.collect::<Vec<_>>().join("\n").trim_end().to_owned() + "\n"))
            .map_err(|flaw| self.error(flaw))
    }
}

impl fmt::Display for SourceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name.as_deref().unwrap_or("the text"))
    }
}

impl Folder {
    /// The working folder, from which any file may be read.
    #[cfg(feature = "native")]
    pub(crate) fn here() -> Self {
        Self { base: Some(PathBuf::new()), within: None }
    }

    /// The same, confined to `root`, at which relative paths start too.
    #[cfg(feature = "native")]
    pub(crate) fn confined_to(root: &Path) -> Self {
        let base = root.strip_prefix(".").unwrap_or(root).to_owned();
        root.canonicalize()
            .map_or_else(|_| Self::default(), |it| Self { base: Some(base), within: Some(it) })
    }

    /// The folder that this file of it is in.
    pub(crate) fn around(&self, file: &str) -> Self {
        let base = self.base.as_ref().and_then(|base| Some(base.join(file).parent()?.to_owned()));
        Self { base, within: self.within.clone() }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.base.is_none()
    }

    /// The path from the working folder, if something is there and may be read.
    pub(crate) fn find(&self, path: &str) -> Option<PathBuf> {
        let relative = Path::new(path).strip_prefix(".").unwrap_or(Path::new(path));
        let path = self.base.as_ref()?.join(relative);
        let path = if path.as_os_str().is_empty() { ".".into() } else { path };
        let is_inside = |root| {
            // A checkout keeps its token in Git's own folder.
            let is_open = |rest: &Path| rest.iter().all(|part| part != ".git");
            path.canonicalize().is_ok_and(|it| it.strip_prefix(root).is_ok_and(is_open))
        };
        (path.exists() && self.within.as_ref().is_none_or(is_inside)).then_some(path)
    }

    /// A file that another refers to. Nothing but a regular one is opened, since a pipe may never end.
    pub(crate) fn read(&self, path: &str) -> Result<Option<SourceFile>> {
        self.find(path).filter(|it| it.is_file()).map(|it| open(&it)).transpose()
    }

    /// A file that the user named, which may be a pipe.
    pub(crate) fn read_named(&self, path: &str) -> Result<Option<SourceFile>> {
        self.find(path).filter(|it| !it.is_dir()).map(|it| open(&it)).transpose()
    }
}

#[cfg(feature = "native")]
fn open(path: &Path) -> Result<SourceFile> {
    let bytes = crate::source::folder::read_up_to(path, limits::DEPLOYMENT_FILE)?;
    let name = path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/");
    SourceFile::new(Some(name), &crate::text::decode(&bytes))
}

#[cfg(not(feature = "native"))]
fn open(path: &Path) -> Result<SourceFile> {
    Err(Error::broken(path.display(), "this build reads no files"))
}
