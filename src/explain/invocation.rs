//! Finds the programs that a pasted text starts, behind variables, wrappers and containers.

use super::shell::{self, Statement, Word};
use crate::engine::arguments::ShellCommand;
use crate::error::{Result, usage};

const MOST_COMMANDS: usize = 256;
/// How deep `bash -c "…"` may be nested.
const MOST_SHELLS: usize = 3;

/// Programs that run another one: their first words, their flags that take a value, and how many
/// other words come before that program.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo", "-u -g -C -D --user --group", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("nohup", "", 0),
    ("exec", "-a", 0),
    ("command", "", 0),
    ("call", "", 0),
    ("time", "-f -o", 0),
    ("setsid", "", 0),
    ("caffeinate", "-t -w", 0),
    ("nice", "-n", 0),
    ("stdbuf", "-i -o -e", 0),
    ("timeout", "-s -k", 1),
    ("taskset", "", 1),
    ("numactl", "-C -N -m -i -p --physcpubind --cpunodebind --membind --interleave", 0),
    ("srun", "-p -N -n -c -t -G -A -J --partition --gres --gpus --time --mem", 0),
    ("uv run", UV_FLAGS, 0),
    ("uv tool run", UV_FLAGS, 0),
    ("uvx", UV_FLAGS, 0),
    ("pipx run", "--spec --python", 0),
    ("poetry run", "", 0),
    ("pixi run", "-e --environment", 0),
    ("conda run", CONDA_FLAGS, 0),
    ("mamba run", CONDA_FLAGS, 0),
    ("micromamba run", CONDA_FLAGS, 0),
];
const UV_FLAGS: &str = "-p -w --python --with --from --extra --group --project --directory --index \
    --index-url --extra-index-url --with-requirements --env-file --torch-backend --prerelease";
const CONDA_FLAGS: &str = "-n -p --name --prefix --cwd";

const CONTAINER_TOOLS: [&str; 3] = ["docker", "podman", "nerdctl"];
/// The long flags of `docker run` that take no value. All others take one.
const DOCKER_SWITCHES: &str = "--rm --detach --interactive --tty --init --privileged --read-only \
    --publish-all --quiet --no-healthcheck --oom-kill-disable --replace --sig-proxy";
/// Its short flags that take a value.
const DOCKER_VALUE_LETTERS: &str = "acehlmpuvw";

type Variables = Vec<(String, String)>;

/// One reading of one command. A container has two: its image, and the words after the image.
#[derive(Clone, Debug, Default)]
pub(super) struct Invocation {
    pub command: ShellCommand,
    /// Which of the text's commands it is a reading of.
    pub position: usize,
    /// The words before the program's arguments: variables, wrappers and the program.
    pub head: Vec<Word>,
    pub arguments: Vec<Word>,
    /// The commands before it that set variables.
    pub exports: Vec<Statement>,
    /// The words before each `bash -c` string that it is inside, from the outermost.
    pub enclosing: Vec<Vec<Word>>,
    /// The GPUs that `docker run` passes on: `all`, a count, or `device=` and a list.
    pub container_gpus: Option<String>,
    /// It is started by `docker run` with nothing that gives it a GPU.
    pub lacks_container_gpus: bool,
}

/// Every reading of every command, in order. Of one command's readings, the likelier comes last.
pub(super) fn find(statements: Vec<Statement>) -> Result<Vec<Invocation>> {
    let mut finder = Finder::default();
    finder.script(statements, Invocation::default())?;
    Ok(finder.found)
}

#[derive(Default)]
struct Finder {
    found: Vec<Invocation>,
    commands: usize,
}

impl Finder {
    /// `scope` has what the commands inherit: variables, enclosing shells and a container's GPUs.
    fn script(&mut self, statements: Vec<Statement>, mut scope: Invocation) -> Result<()> {
        for words in statements {
            self.commands += 1;
            if self.commands > MOST_COMMANDS {
                return Err(usage!("the text has more than the limit of {MOST_COMMANDS} commands"));
            }
            scope.position = self.commands;
            match exported(&words) {
                Some(variables) => {
                    scope.command.variables.extend(variables);
                    scope.exports.push(words);
                }
                None => self.command(&words, 0, scope.clone())?,
            }
        }
        Ok(())
    }

    /// Reads the command that starts at `words[at]`.
    fn command(&mut self, words: &[Word], mut at: usize, mut scope: Invocation) -> Result<()> {
        let mut is_in_container = at > 0;
        while let Some(word) = words.get(at) {
            let program = program_name(&word.text);
            let after = &words[at + 1..];
            if let Some(variable) = assignment(&word.text) {
                scope.command.variables.push(variable);
                at += 1;
            } else if let Some(length) = wrapper_length(program, after) {
                at += 1 + length;
            } else if CONTAINER_TOOLS.contains(&program)
                && !is_in_container
                && let Some(container) = Container::read(after, &scope.command)
            {
                is_in_container = true;
                at += 1 + container.length;
                scope.command.variables = container.variables;
                scope.container_gpus = container.gpus;
                scope.lacks_container_gpus = container.lacks_gpus;
                if let Some(entrypoint) = &container.entrypoint {
                    return self.program(program_name(entrypoint), words, at, scope);
                }
                self.add(&words[at - 1].text, words, at, scope.clone());
            } else {
                return self.program(program, words, at + 1, scope);
            }
        }
        Ok(())
    }

    /// Reads a program whose arguments start at `words[at]`.
    fn program(
        &mut self,
        name: &str,
        words: &[Word],
        at: usize,
        mut scope: Invocation,
    ) -> Result<()> {
        let flags = words[at..].iter().take_while(|word| word.text.starts_with('-'));
        let value_after = |is_wanted: fn(&str) -> bool| {
            let value = at + flags.clone().position(|word| is_wanted(&word.text))? + 1;
            (value < words.len()).then_some(value)
        };
        let is_python = name == "py" || name.starts_with("python");
        let is_shell = ["sh", "bash", "zsh"].contains(&name) && scope.enclosing.len() < MOST_SHELLS;
        if is_python && let Some(module) = value_after(|flag| flag == "-m") {
            self.add(&words[module].text, words, module + 1, scope);
        } else if is_shell && let Some(script) = value_after(|flag| flag.ends_with('c')) {
            scope.enclosing.push(words[..script].to_vec());
            scope.exports.clear();
            self.script(shell::split(&words[script].text)?.0, scope)?;
        } else {
            self.add(name, words, at, scope);
        }
        Ok(())
    }

    fn add(&mut self, program: &str, words: &[Word], arguments_at: usize, mut found: Invocation) {
        let (head, arguments) = words.split_at(arguments_at);
        found.command.program = program.to_owned();
        found.command.arguments = arguments.iter().map(|word| word.text.clone()).collect();
        self.found.push(Invocation { head: head.into(), arguments: arguments.into(), ..found });
    }
}

/// The flags of `docker run` or `docker exec`.
#[derive(Default)]
struct Container {
    /// The number of words after `docker`, up to and with the image or the container's name.
    length: usize,
    variables: Variables,
    entrypoint: Option<String>,
    gpus: Option<String>,
    lacks_gpus: bool,
}

impl Container {
    fn read(words: &[Word], outside: &ShellCommand) -> Option<Self> {
        let mut rest = words.iter().map(|word| word.text.as_str());
        let verb = rest.find(|word| !["container", "compose"].contains(word))?;
        if verb != "run" && verb != "exec" {
            return None;
        }
        let mut container = Self { lacks_gpus: verb == "run", ..Self::default() };
        // The first word that belongs to no flag is the image.
        while let Some(letters) = rest.next()?.strip_prefix('-') {
            let (flag, value) = match letters.strip_prefix('-') {
                Some(long) if DOCKER_SWITCHES.split(' ').any(|it| it[2..] == *long) => continue,
                Some(long) => long.split_once('=').unwrap_or((long, "")),
                None => match letters.find(|letter| DOCKER_VALUE_LETTERS.contains(letter)) {
                    Some(at) => (&letters[at..=at], letters[at + 1..].trim_start_matches('=')),
                    None => continue,
                },
            };
            let value = if value.is_empty() { rest.next()? } else { value };
            match flag {
                "e" | "env" => {
                    let passed_on =
                        || Some((value.to_owned(), outside.variable(value)?.to_owned()));
                    container.variables.extend(assignment(value).or_else(passed_on));
                }
                "entrypoint" if !value.is_empty() => container.entrypoint = Some(value.to_owned()),
                "gpus" => container.gpus = Some(value.trim_matches(['"', '\'']).to_owned()),
                _ => {}
            }
            if ["gpus", "device", "runtime"].contains(&flag) {
                container.lacks_gpus = false;
            }
        }
        Some(Self { length: words.len() - rest.len(), ..container })
    }
}

/// How many of the words after a wrapper are its own; `None` if the program is no wrapper.
fn wrapper_length(program: &str, after: &[Word]) -> Option<usize> {
    WRAPPERS.iter().find_map(|&(name, value_flags, operands)| {
        let mut rest = after.iter().map(|word| word.text.as_str()).peekable();
        let mut name = name.split(' ');
        if name.next() != Some(program) || !name.all(|word| rest.next() == Some(word)) {
            return None;
        }
        while let Some(flag) = rest.next_if(|word| word.starts_with('-')) {
            if value_flags.split(' ').any(|known| known == flag) {
                rest.next();
            }
        }
        Some(after.len() - rest.skip(operands).count())
    })
}

/// The variables that a command sets for those after it; `None` if it does something else.
fn exported(words: &[Word]) -> Option<Variables> {
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let first = texts.first()?.to_ascii_lowercase();
    if first == "export" || first == "set" {
        return Some(texts[1..].iter().filter_map(|word| assignment(word)).collect());
    }
    if first.starts_with("$env:") {
        // PowerShell allows spaces around the sign.
        return Some(assignment(&texts.concat()["$env:".len()..]).into_iter().collect());
    }
    // Without `export`, a shell keeps its variables to itself.
    if texts.iter().all(|word| assignment(word).is_some()) { Some(Vec::new()) } else { None }
}

pub(super) fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_name { Some((name.to_owned(), value.to_owned())) } else { None }
}

/// A program's name without its folder or `.exe`.
fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").or(name.strip_suffix(".EXE")).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last(text: &str) -> ShellCommand {
        find(shell::split(text).unwrap().0).unwrap().pop().unwrap().command
    }

    #[test]
    fn wrappers_containers_and_shells_lead_to_the_same_program_and_variables() {
        for text in [
            "A=1 ./bin/server -c 8",
            "B=2; export A=1 && sudo -u me nohup /opt/server -c 8 &",
            "env -u B A=1 timeout 60 uv run --with server python3.12 -u -m server -c 8",
            "$env:A = \"1\"\n& \"C:\\Program Files\\server.exe\" -c 8",
            "set \"A=1\"\nserver.exe -c 8",
            "B=2 docker run -it --rm --gpus all -p8:8 --ipc=host -e A=1 some/image:v1 server -c 8",
            "A=1 podman run -de A --entrypoint /app/server some/image -c 8",
            "docker exec -it box bash -lc 'export A=1; server -c 8'",
        ] {
            let ShellCommand { variables, program, arguments, .. } = last(text);
            assert_eq!(variables, [("A".into(), "1".into())], "{text}");
            assert_eq!((&*program, arguments.join(" ")), ("server", "-c 8".into()), "{text}");
        }
    }

    #[test]
    fn an_image_is_a_program_too() {
        let words = shell::split("docker run -v a:b --shm-size 1g ghcr.io/o/i:t -m x").unwrap().0;
        let image = find(words).unwrap().remove(0);
        assert_eq!(image.command.program, "ghcr.io/o/i:t");
        assert_eq!(image.command.arguments, ["-m", "x"]);
        assert!(image.lacks_container_gpus);
    }
}
