//! Finds the programs that a pasted text starts, behind variables, wrappers and containers.

use super::container::{self, Container};
use crate::caveat::Caveat;
use crate::engine::ShellCommand;
use crate::error::{Result, usage};
use crate::hardware::CUDA_VISIBLE_DEVICES;
use crate::shell::{
    Action, MOST_SHELLS, Run, Script, Shell, Variable, Word, is_script_flag, is_shell, program_name,
};

const MOST_COMMANDS: usize = 256;

/// Programs that run another one: their first words, their flags that take a value, and how many
/// other words come before that program.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo", "-u -g -C -D --user --group", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("nohup", "", 0),
    ("tini", "", 0),
    ("dumb-init", "", 0),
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
    /// Its first and last line in its script, from 0.
    pub lines: [usize; 2],
    /// The next command does not wait for it to end.
    pub is_detached: bool,
    /// The same holds of a `bash -c` that it is inside, for the commands outside of that.
    pub outlives_script: bool,
    /// The position of the later command that stops it or waits for its end.
    pub ended_at: Option<usize>,
    /// It is in a loop, or in a function that is called more than once.
    pub may_repeat: bool,
    /// How many of the commands before it wait, as for a server to be ready.
    pub waits: usize,
    /// The files that are written before it.
    pub written: Vec<(String, Vec<String>)>,
    /// Where a `cd` or its container has put it.
    folder: String,
}

impl Invocation {
    /// Whether it is still running when a later command starts.
    pub(super) fn runs_beside(&self, later: &Self) -> bool {
        let is_outside = self.path[0].step != later.path[0].step;
        (self.is_detached || self.outlives_script && is_outside)
            && self.ended_at.is_none_or(|it| it > later.position)
    }

    /// A path as this command would find it.
    pub(super) fn resolve(&self, path: &str) -> String {
        match self.folder.trim_end_matches('/') {
            _ if self.folder.is_empty() || path.starts_with('/') => path.to_owned(),
            folder => format!("{folder}/{}", path.trim_start_matches("./")),
        }
    }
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
    waits: usize,
}

/// The loops and functions that a script's next command is in, and whether each may run more than once.
#[derive(Default)]
struct Blocks(Vec<bool>);

impl Blocks {
    fn repeat(&mut self, run: &Run, script: &Script) -> bool {
        let mut texts = run.words.iter().map(|it| it.text.as_str());
        let (first, second) = (texts.next().unwrap_or_default(), texts.next().unwrap_or_default());
        let function = first
            .strip_suffix("()")
            .or((second == "()").then_some(first))
            .or((first == "function").then_some(second));
        let calls = |name: &str| {
            let names_it = |run: &Run| {
                run.words.iter().take(2).any(|it| it.text == name)
                    && run.words[0].text != "function"
            };
            let is_looped = |run: &Run| run.words.first().is_some_and(|it| it.text == "for");
            let runs = || {
                script.0.iter().filter_map(|it| {
                    if let Action::Run(run) = &it.action { Some(run) } else { None }
                })
            };
            runs().filter(|it| names_it(it)).count() > 1 || runs().any(is_looped)
        };
        match (first, function) {
            ("for" | "while" | "until", _) => self.0.push(true),

            (_, Some(name)) => self.0.push(calls(name.trim_end_matches("()"))),
            ("done" | "}", _) => _ = self.0.pop(),
            _ => {}
        }
        self.0.contains(&true)
    }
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
        let (mut open_conditions, mut blocks) = (0, Blocks::default());
        let (mut subshell, mut outside) = (0, scope.clone());
        for (index, step) in script.0.iter().enumerate() {
            if step.subshell != subshell {
                if subshell == 0 {
                    outside = scope.clone();
                }
                (scope.command.variables, scope.folder) =
                    (outside.command.variables.clone(), outside.folder.clone());
                subshell = step.subshell;
            }
            self.commands += 1;
            if self.commands > MOST_COMMANDS {
                return Err(usage!("the text has more than the limit of {MOST_COMMANDS} commands"));
            }
            (scope.position, scope.waits, scope.lines) = (self.commands, self.waits, step.lines);
            match &step.action {
                Action::Export(variables) => {
                    scope.command.variables.extend(variables.iter().cloned());
                    scope.faults.extend(step.typos.iter().cloned());
                    scope
                        .faults
                        .extend((open_conditions > 0 && !variables.is_empty()).then(conditional));
                }
                Action::Write { path, lines } => {
                    scope.command.written_lines.extend(lines.iter().cloned());
                    scope.written.push((path.text.clone(), lines.clone()));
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
                        Some("until" | "while") => self.waits += 1,
                        Some("cd") => {
                            let to = run.words.get(1).filter(|it| !it.has_expansion());
                            scope.folder =
                                to.map_or(scope.folder.clone(), |it| scope.resolve(&it.text));
                        }
                        _ => self.note_ends(&run.words),
                    }
                    let mut own = scope.clone();
                    own.is_detached |= run.is_in_background;
                    own.may_repeat |= blocks.repeat(run, script);
                    own.command.variables.extend(run.variables.iter().cloned());
                    own.faults.extend(step.typos.iter().cloned());
                    self.command(&run.words, Place { step: index, word: 0 }, own)?;
                }
                Action::Sleep { .. } => self.waits += 1,
                Action::Join { .. } => {}
            }
        }
        Ok(())
    }

    /// If this command stops earlier ones or waits for them to end, marks those.
    fn note_ends(&mut self, words: &[Word]) {
        let texts: Vec<_> =
            words.iter().map(|it| it.text.as_str()).skip_while(|&it| it == "sudo").collect();
        let ends =
            |it: &Invocation| match (&texts[..], it.container.as_ref().filter(|it| it.is_detached))
            {
                (["kill" | "pkill", "-0", ..], _) => false,
                (["kill" | "pkill" | "killall" | "wait", ..], container) => {
                    container.is_none() || it.path.len() > 1
                }
                ([tool, "stop" | "rm" | "kill", names @ ..], Some(container))
                    if container::TOOLS.contains(tool) =>
                {
                    names
                        .iter()
                        .any(|&it| it.contains('$') || container.name.as_deref() == Some(it))
                }
                _ => false,
            };
        for found in self.found.iter_mut().filter(|it| it.ended_at.is_none() && ends(it)) {
            found.ended_at = Some(self.commands);
        }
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
                scope.is_detached |= container.is_detached;
                scope.folder = container.working_folder.clone().unwrap_or_default();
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
        let is_flag = |word: &&Word| word.text.starts_with('-') || word.text == "pipefail";
        let flags = words[at.word..].iter().take_while(is_flag);
        let value_after = |is_wanted: fn(&str) -> bool| {
            let value = at.word + flags.clone().position(|word| is_wanted(&word.text))? + 1;
            (value < words.len()).then_some(value)
        };
        let is_python = name == "py" || name.starts_with("python");
        let is_shell = is_shell(name) && scope.path.len() < MOST_SHELLS;
        if is_python && let Some(module) = value_after(|flag| flag == "-m") {
            self.add(&words[module].text, words, Place { word: module + 1, ..at }, scope);
        } else if is_shell && let Some(word) = value_after(is_script_flag) {
            scope.path.push(Place { word, ..at });
            // Inside the script, only its own `&` lets two commands run at once.
            scope.outlives_script |= std::mem::take(&mut scope.is_detached);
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
    Some((CUDA_VISIBLE_DEVICES.into(), Word::new(crate::text::with_commas(0..count))))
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
