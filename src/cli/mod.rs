//! The command line: arguments to a [`Request`], its answer to stdout, and an exit code.

mod definition;
mod doctor;
mod flag;
mod habits;
mod housekeeping;
mod model_card;
mod output;
mod progress;
mod serve;

use std::ffi::OsString;
use std::io::{IsTerminal, Read};
use std::process::ExitCode;

use clap::ArgMatches;

use self::flag::with_typed_options;
use self::progress::Meter;
use crate::error::{Error, ErrorKind, Result, usage};
use crate::report::JSON;
use crate::request::{Body, Command, Request};
use crate::{limits, text};

/// From the best outcome to the worst; the number is the exit code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Answered = 0,
    CheckFailed = 1,
    BadInput = 2,
    HubFailed = 3,
}

impl Exit {
    /// Prints the error, and gives its code.
    fn reporting(error: &Error) -> Self {
        output::error(error);
        Self::of(error)
    }

    fn of(error: &Error) -> Self {
        if error.kind() == ErrorKind::Hub { Self::HubFailed } else { Self::BadInput }
    }
}

/// Runs the command with this process's arguments. This is the binary's entry, and no part of the API.
pub fn run() -> ExitCode {
    ExitCode::from(run_with(std::env::args_os().collect()))
}

/// Runs the command with these arguments, the program's name first, and gives its exit code. This
/// is the Python wheel's entry, and no part of the API.
pub fn run_with(arguments: Vec<OsString>) -> u8 {
    let arguments = habits::tidied(arguments);
    let program = match habits::asks_for_short_help(&arguments) {
        true => definition::with_short_help(),
        false => definition::program(),
    };
    let matches = match program.try_get_matches_from(&arguments) {
        Ok(matches) => matches,
        Err(help_or_error) => {
            // With the stream closed there is nobody left to tell.
            let _ = help_or_error.print();
            if help_or_error.use_stderr() && habits::asks_for_json(&arguments) {
                output::error_as_json(&as_error(&help_or_error));
            }
            return help_or_error.exit_code() as u8;
        }
    };
    let outcome = match matches.subcommand() {
        None => answer(Command::Estimate, &matches),
        Some((serve::NAME, matches)) => serve::run(matches).map(|()| Exit::Answered),
        Some((doctor::NAME, matches)) => doctor::run(matches).map(|()| Exit::Answered),
        Some((name, matches)) => match name.parse() {
            Ok(command) => answer(command, matches),
            Err(_) => {
                housekeeping::run(name, matches, definition::program()).map(|()| Exit::Answered)
            }
        },
    };
    outcome.unwrap_or_else(|error| {
        if wants_errors_as_json(matches.subcommand().map_or(&matches, |(_, own)| own)) {
            output::error_as_json(&error);
        }
        Exit::reporting(&error)
    }) as u8
}

/// Only `--json` asks for that. Under `--format json`, stdout holds an answer or nothing.
fn wants_errors_as_json(matches: &ArgMatches) -> bool {
    matches!(matches.try_get_one(JSON.name()), Ok(Some(true)))
}

/// clap's message is its first paragraph, and any tip its second.
fn as_error(refusal: &clap::Error) -> Error {
    let text = refusal.to_string();
    let mut paragraphs = text.split("\n\n").map(str::trim);
    let error = Error::usage(paragraphs.next().unwrap_or_default().trim_start_matches("error: "));
    match paragraphs.next().and_then(|it| it.strip_prefix("tip: ")) {
        Some(tip) => error.with_hint(tip),
        None => error,
    }
}

fn answer(command: Command, matches: &ArgMatches) -> Result<Exit> {
    let request = request(command, matches)?;
    let layout = output::Appearance::of(&request.options)?;
    let answer = {
        let (mut loader, progress) = (request.loader()?, Meter::new());
        loader.observer = progress.observer();
        request.run_with(&loader)?
    };
    match &answer.body {
        Body::Check(results) => model_card::show(&answer, results, layout),
        // Each model that was named is still owed an answer, though the others have theirs.
        Body::Comparison(models) if request.operands.len() > 1 && models.together.is_none() => {
            layout.show(&answer)?;
            Ok(models.left_out.iter().map(Exit::of).max().unwrap_or(Exit::Answered))
        }
        _ => layout
            .show(&answer)
            .map(|()| if answer.passed() { Exit::Answered } else { Exit::CheckFailed }),
    }
}

/// The operands and the options that were typed.
fn request(command: Command, matches: &ArgMatches) -> Result<Request> {
    let typed = matches.try_get_many::<String>(definition::OPERANDS).ok().flatten();
    let mut operands: Vec<_> = typed.into_iter().flatten().cloned().collect();
    if command == Command::Explain && (operands.is_empty() || operands == ["-"]) {
        operands = vec![pasted_command()?];
    }
    let request =
        operands.iter().fold(Request::new(command), |request, text| request.operand(text));
    with_typed_options(
        request,
        command.options().into_iter().flat_map(|group| group.options),
        matches,
    )
}

/// Reads stdin to its end, or to a length that `explain` will refuse.
fn pasted_command() -> Result<String> {
    if std::io::stdin().is_terminal() {
        output::prompt("Paste the command or the file, then press Ctrl-D on a line of its own.");
    }
    let mut bytes = Vec::new();
    // UTF-16 takes two bytes for each of the limit's.
    let read = std::io::stdin().take(2 * limits::DEPLOYMENT_FILE.get() + 4).read_to_end(&mut bytes);
    read.map_err(|cause| usage!("cannot read the command: {cause}"))?;
    Ok(text::decode(&bytes))
}
