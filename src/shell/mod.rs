//! Commands as sh, PowerShell and cmd write them. Nothing here runs or expands anything.
//!
//! A [`Script`] is what the three have in common. `lexer` and `read` make one of pasted text, and
//! `print` writes one for any of the three. `secrets` takes tokens and keys out of a text.

mod dialect;
mod lexer;
mod print;
mod read;
mod script;
pub(crate) mod secrets;
mod word;

pub(crate) use self::print::quoted_as_it_is;
pub(crate) use self::read::joined_words;
pub(crate) use self::script::{Action, Run, Script, Step, Variable};
pub(crate) use self::word::Word;
use crate::options::{NamedOption, Options};
use crate::text::{Pattern, pattern};

/// How deep the script of `bash -c` is followed into further ones.
pub(crate) const MOST_SHELLS: usize = 3;

pub(crate) const SHELL: NamedOption<Shell> = NamedOption::choice(
    "shell",
    "SHELL",
    "Write commands for posix (sh, bash, zsh), powershell or cmd [default: this system's]",
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[expect(clippy::enum_variant_names, reason = "PowerShell is its name")]
pub(crate) enum Shell {
    Posix,
    /// What is printed suits Windows PowerShell 5.1, which Windows ships with, as well as 7.
    PowerShell,
    Cmd,
}

impl Default for Shell {
    fn default() -> Self {
        // Git Bash and the other MSYS shells set this variable.
        if cfg!(windows) && std::env::var_os("MSYSTEM").is_none() {
            Self::PowerShell
        } else {
            Self::Posix
        }
    }
}

impl Shell {
    /// The one that `--shell` names, or else this system's.
    pub(crate) fn of(options: &Options) -> Self {
        options.get(&SHELL).ok().flatten().unwrap_or_default()
    }
}

/// A program's name without its folder or `.exe`.
pub(crate) fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").or(name.strip_suffix(".EXE")).unwrap_or(name)
}

pub(crate) fn is_shell(program: &str) -> bool {
    ["sh", "bash", "zsh", "ash", "dash"].contains(&program)
}

/// Whether a script follows this flag of a shell's, as it does `-c` and `-euc`.
pub(crate) fn is_script_flag(word: &str) -> bool {
    let letters = word.strip_prefix('-').unwrap_or_default();
    letters.contains('c') && letters.len() < 6 && letters.chars().all(char::is_alphabetic)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_printed_is_read_back(words in prop::collection::vec(r#"[a-b "'\\$%^&|<>(){};,=#*`é-]{1,8}"#, 1..4)) {
            let mut run = Run::new("program");
            words.iter().for_each(|word| _ = run.word(word));
            for shell in [Shell::Posix, Shell::PowerShell, Shell::Cmd] {
                let line = shell.command(&run);
                let script = shell.read(&line).unwrap();
                let [Step { action: Action::Run(read), .. }] = &script.0[..] else { panic!("{line}") };
                let texts: Vec<_> = read.words[1..].iter().map(|word| word.text.clone()).collect();
                prop_assert_eq!(&texts, &words, "{}", line);
                if shell == Shell::Posix {
                    prop_assert_eq!(&shlex::split(&line).unwrap()[1..], &words[..], "{}", line);
                }
            }
        }
    }
}
