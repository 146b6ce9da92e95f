//! The flags of `docker run` and `docker exec`.

use crate::engine::ShellCommand;
use crate::shell::{Variable, Word};
use crate::text::contains_any;

pub(super) const TOOLS: [&str; 3] = ["docker", "podman", "nerdctl"];
/// The long flags of `docker run` that take no value. All others take one.
const SWITCHES: &str = "rm detach interactive tty init privileged read-only publish-all quiet \
    no-healthcheck oom-kill-disable replace sig-proxy service-ports no-deps use-api-socket";
/// Its short flags that take a value.
const VALUE_LETTERS: &str = "acehlmpuvw";
/// What the name of a `--device` or a `--runtime` has, if it brings a GPU.
const GPU_MAKERS: [&str; 7] =
    ["nvidia", "amd", "rocm", "intel", "/dev/kfd", "/dev/dri", "/dev/dxg"];

#[derive(Clone, Debug, Default)]
pub(super) struct Container {
    pub tool: String,
    /// How many `bash -c` it is inside.
    pub depth: usize,
    /// The index of the word after `run` or `exec`.
    pub flags_at: usize,
    /// The index of the image, or of the running container's name.
    pub image_at: usize,
    /// `None` for a container that is running already, or is a Compose file's service.
    pub image: Option<String>,
    pub variables: Vec<Variable>,
    /// It is empty if the image's own is switched off.
    pub entrypoint: Option<String>,
    /// The value of `--gpus`, which is `all`, a count, or `device=` and a list, and its word's index.
    pub gpus: Option<(String, usize)>,
    /// Nothing gives it a GPU.
    pub lacks_gpus: bool,
}

impl Container {
    /// `words[at]` is the tool.
    pub(super) fn read(words: &[Word], at: usize, outside: &ShellCommand) -> Option<Self> {
        let mut rest = words.iter().enumerate().skip(at + 1);
        let (verb_at, verb) =
            rest.find(|(_, it)| !["container", "compose"].contains(&&*it.text))?;
        if verb.text != "run" && verb.text != "exec" {
            return None;
        }
        let is_new = verb.text == "run" && words[verb_at - 1].text != "compose";
        let mut container = Self {
            tool: words[at].text.clone(),
            flags_at: verb_at + 1,
            lacks_gpus: is_new,
            ..Self::default()
        };
        loop {
            let (index, word) = rest.next()?;
            let Some(letters) = word.text.strip_prefix('-') else {
                // A variable before the image most likely holds flags, as `$GPU_FLAGS` does.
                if word.has_expansion()
                    && words.get(index + 1).is_some_and(|it| {
                        it.text.contains('/') && !it.text.starts_with(['-', '/', '.'])
                    })
                {
                    container.lacks_gpus = false;
                    continue;
                }
                return Some(Self {
                    image_at: index,
                    image: is_new.then(|| word.text.clone()),
                    ..container
                });
            };
            let (flag, attached) = match letters.strip_prefix('-') {
                Some(long) if SWITCHES.split(' ').any(|it| it == long) => continue,
                Some(long) => long.split_once('=').map_or((long, None), |it| (it.0, Some(it.1))),
                None => match letters.find(|letter| VALUE_LETTERS.contains(letter)) {
                    Some(at) => (
                        &letters[at..=at],
                        Some(letters[at + 1..].trim_start_matches('=')).filter(|it| !it.is_empty()),
                    ),
                    None => continue,
                },
            };
            let (index, value) = match attached {
                Some(text) => (index, word.from(word.text.len() - text.len())),
                None => rest.next().map(|(index, value)| (index, value.clone()))?,
            };
            match flag {
                "e" | "env" => {
                    let passed_on =
                        || Some((value.text.clone(), outside.variable(&value.text)?.clone()));
                    container.variables.extend(value.assignment().or_else(passed_on));
                }
                "entrypoint" => container.entrypoint = Some(value.text),
                "gpus" => {
                    container.gpus = Some((value.text.trim_matches(['"', '\'']).to_owned(), index));
                    container.lacks_gpus = false;
                }
                "device" | "runtime" => {
                    container.lacks_gpus &= !contains_any(&value.text, &GPU_MAKERS)
                }
                _ => {}
            }
        }
    }
}
