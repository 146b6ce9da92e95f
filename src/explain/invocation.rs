//! Finds the programs that a pasted text starts, behind variables, wrappers and containers.

use super::container::{self, Container};
use crate::caveat::Caveat;
use crate::engine::ShellCommand;
use crate::error::{Result, usage};
use crate::shell::{Action, MOST_SHELLS, Script, Shell, Variable, Word};

const MOST_COMMANDS: usize = 256;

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

/// Where a word stands in a script.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub step: usize,
    pub word: usize,
}

/// One reading of one command. A container has two: its image, and the words after the image.
#[derive(Clone, Debug, Default)]
pub(super) struct Invocation {
    pub command: ShellCommand,
    /// Which of the text's commands it is a reading of.
    pub position: usize,
    /// The script of each `bash -c` that it is inside, from the outermost, and last its arguments.
    pub path: Vec<Place>,
    pub container: Option<Container>,
    /// What is wrong with the text of its steps, and of those that set its variables.
    pub faults: Vec<Caveat>,
}

/// Every reading of every command, in order. Of one command's readings, the likelier comes last.
pub(super) fn find(script: &Script) -> Result<Vec<Invocation>> {
    let mut finder = Finder::default();
    finder.script(script, Invocation::default())?;
    Ok(finder.found)
}

#[derive(Default)]
struct Finder {
    found: Vec<Invocation>,
    commands: usize,
}

impl Finder {
    /// `scope` has what the commands inherit: variables, enclosing shells and a container.
    fn script(&mut self, script: &Script, mut scope: Invocation) -> Result<()> {
        let conditional = || {
            Caveat::unmodelled(
                "a variable that is set under a condition",
                "the condition is not evaluated",
            )
        };
        let mut open_conditions = 0;
        for (index, step) in script.0.iter().enumerate() {
            self.commands += 1;
            if self.commands > MOST_COMMANDS {
                return Err(usage!("the text has more than the limit of {MOST_COMMANDS} commands"));
            }
            scope.position = self.commands;
            match &step.action {
                Action::Export(variables) => {
                    scope.command.variables.extend(variables.iter().cloned());
                    scope.faults.extend(step.typos.iter().cloned());
                    scope
                        .faults
                        .extend((open_conditions > 0 && !variables.is_empty()).then(conditional));
                }
                Action::Write { lines, .. } => {
                    scope.command.written_lines.extend(lines.iter().cloned())
                }
                Action::Run(run) if run.words.first().is_some_and(|it| it.text == "unset") => {
                    scope
                        .command
                        .variables
                        .retain(|(name, _)| run.words.iter().all(|it| it.text != *name));
                }
                // Without `export`, a shell keeps a variable to itself or to one command.
                Action::Run(run) => {
                    match run.words.first().map(|it| it.text.as_str()) {
                        Some("if" | "case") => open_conditions += 1,
                        Some("fi" | "esac") => open_conditions -= 1,
                        Some("then" | "else") if run.words.iter().any(|it| it.text == "export") => {
                            scope.faults.push(conditional())
                        }
                        _ => {}
                    }
                    let mut own = scope.clone();
                    own.command.variables.extend(run.variables.iter().cloned());
                    own.faults.extend(step.typos.iter().cloned());
                    self.command(&run.words, Place { step: index, word: 0 }, own)?;
                }
                Action::Sleep { .. } | Action::Join { .. } => {}
            }
        }
        Ok(())
    }

    /// Reads the command that starts at this word.
    fn command(&mut self, words: &[Word], mut at: Place, mut scope: Invocation) -> Result<()> {
        while let Some(word) = words.get(at.word) {
            let program = program_name(&word.text);
            if let Some(variable) = word.assignment() {
                scope.command.variables.push(variable);
                at.word += 1;
            } else if let Some(length) = wrapper_length(program, &words[at.word + 1..]) {
                if program == "srun" {
                    scope.command.variables.extend(slurm_gpus(&words[at.word..][..=length]));
                }
                at.word += 1 + length;
            } else if container::TOOLS.contains(&program)
                && scope.container.is_none()
                && let Some(container) = Container::read(words, at.word, &scope.command)
            {
                at.word = container.image_at + 1;
                scope.command.variables.clone_from(&container.variables);
                scope.command.image.clone_from(&container.image);
                scope.container = Some(Container { depth: scope.path.len(), ..container.clone() });
                match container.entrypoint.as_deref() {
                    Some("") => {}
                    Some(entrypoint) => {
                        return self.program(program_name(entrypoint), words, at, scope);
                    }
                    // An engine's own image hands every word to its entry point.
                    None => {
                        self.command(words, at, scope.clone())?;
                        self.add(&words[container.image_at].text, words, at, scope);
                        break;
                    }
                }
            } else {
                return self.program(program, words, Place { word: at.word + 1, ..at }, scope);
            }
        }
        Ok(())
    }

    /// Reads a program whose arguments start at this word.
    fn program(
        &mut self,
        name: &str,
        words: &[Word],
        at: Place,
        mut scope: Invocation,
    ) -> Result<()> {
        let flags = words[at.word..].iter().take_while(|word| word.text.starts_with('-'));
        let value_after = |is_wanted: fn(&str) -> bool| {
            let value = at.word + flags.clone().position(|word| is_wanted(&word.text))? + 1;
            (value < words.len()).then_some(value)
        };
        let is_python = name == "py" || name.starts_with("python");
        let is_shell = ["sh", "bash", "zsh"].contains(&name) && scope.path.len() < MOST_SHELLS;
        if is_python && let Some(module) = value_after(|flag| flag == "-m") {
            self.add(&words[module].text, words, Place { word: module + 1, ..at }, scope);
        } else if is_shell && let Some(word) = value_after(|flag| flag.ends_with('c')) {
            scope.path.push(Place { word, ..at });
            self.script(&Shell::Posix.read(&words[word].text)?, scope)?;
        } else {
            self.add(name, words, at, scope);
        }
        Ok(())
    }

    fn add(&mut self, program: &str, words: &[Word], arguments: Place, mut found: Invocation) {
        found.command.program = program.to_owned();
        found.command.arguments = words[arguments.word..].to_vec();
        found.path.push(arguments);
        self.found.push(found);
    }
}

/// Slurm shows a step only the GPUs that it asks for, by this variable.
fn slurm_gpus(words: &[Word]) -> Option<Variable> {
    let line = words.iter().map(|it| it.text.replace('=', " ")).collect::<Vec<_>>().join(" ");
    let (_, value) =
        ["--gres gpu:", "--gpus ", "-G "].iter().find_map(|flag| line.split_once(flag))?;
    let count = value.split(' ').next()?.rsplit(':').next()?.parse::<u8>().ok()?;
    Some(("CUDA_VISIBLE_DEVICES".into(), Word::new(crate::text::with_commas(0..count))))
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

/// A program's name without its folder or `.exe`.
pub(super) fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").or(name.strip_suffix(".EXE")).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(text: &str) -> Vec<Invocation> {
        find(&Shell::Posix.of_text(text).read(text).unwrap()).unwrap()
    }

    fn texts(words: &[Word]) -> String {
        words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ")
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
            let command = readings(text)
                .into_iter()
                .rfind(|it| it.command.program == "server")
                .unwrap()
                .command;
            let variables: Vec<_> =
                command.variables.iter().map(|(name, value)| (&**name, &*value.text)).collect();
            assert_eq!(variables, [("A", "1")], "{text}");
            assert_eq!(texts(&command.arguments), "-c 8", "{text}");
        }
    }

    #[test]
    fn an_image_is_a_program_too() {
        let image = readings("docker run -v a:b --shm-size 1g ghcr.io/o/i:t -m x").pop().unwrap();
        assert_eq!(image.command.program, "ghcr.io/o/i:t");
        assert_eq!(texts(&image.command.arguments), "-m x");
        assert!(image.container.unwrap().lacks_gpus);
    }
}
