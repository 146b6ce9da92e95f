//! Arguments to a typed request, one file for each subcommand, and exit codes.

mod card;
mod check;
mod engine_flags;
mod estimate;
mod gpus;
mod housekeeping;
mod inspect;
mod model_flags;
mod output;
mod progress;
mod recorded;
mod rules;
mod sizing_flags;
mod train;
mod values;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::{Error, ErrorKind, Result};

const HELP: &str = "\
{about}

Examples:
  vram-fit meta-llama/Llama-3.1-70B --gpu rtx4090
  vram-fit Qwen/Qwen3-32B --gpu 2xrtx3090 --quant Q6_K --context 32k
  vram-fit Qwen/Qwen3-32B --gpu h100 --engine vllm --batch 16
  vram-fit train meta-llama/Llama-3.1-8B --gpu 24GB
  vram-fit check .

{usage-heading} {usage}

{all-args}{after-help}";

const EXIT_CODES: &str = "Exit codes: 0 answered (also when nothing fits), 1 a check failed, \
    2 bad arguments or a broken model, 3 the Hub failed or refused.";

/// Will this model fit my GPU? Reads its headers, never its weights
#[derive(Parser)]
#[command(name = "vram-fit", version, help_template = HELP, after_help = EXIT_CODES, max_term_width = 100)]
#[command(
    args_conflicts_with_subcommands = true,
    arg_required_else_help = true,
    allow_negative_numbers = true
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    estimate: estimate::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Show a model's dimensions, layers and stored types, and where each came from
    Inspect(inspect::Args),
    /// Size fine-tuning: the peak, the cards needed and the largest batch
    Train(train::Args),
    /// Show the well-known rules of thumb beside this program's figure
    Rules(rules::Args),
    /// Verify the hardware claims of model cards, for CI
    Check(check::Args),
    /// Make a hardware table for a model card, or keep one up to date
    Card(card::Args),
    /// List or search the known cards
    Gpus(gpus::Args),
    /// Find or clear the cache of headers
    #[command(subcommand)]
    Cache(housekeeping::CacheCommand),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command into FOLDER
    Man { folder: Option<std::path::PathBuf> },
}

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
        if error.kind() == ErrorKind::Hub { Self::HubFailed } else { Self::BadInput }
    }
}

/// Runs the command with this process's arguments. This is the binary's entry, and no part of the API.
pub fn run() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let own_matches = matches.subcommand().map_or(&matches, |(_, own)| own);
    ExitCode::from(dispatch(cli, own_matches).unwrap_or_else(|error| Exit::reporting(&error)) as u8)
}

fn dispatch(cli: Cli, matches: &ArgMatches) -> Result<Exit> {
    match cli.command {
        None => estimate::run(&cli.estimate),
        Some(Command::Check(args)) => return check::run(&args, matches),
        Some(Command::Inspect(args)) => inspect::run(&args),
        Some(Command::Train(args)) => train::run(&args),
        Some(Command::Rules(args)) => rules::run(&args),
        Some(Command::Card(args)) => card::run(&args, matches),
        Some(Command::Gpus(args)) => gpus::run(&args),
        Some(Command::Cache(command)) => housekeeping::cache(&command),
        Some(Command::Completions { shell }) => housekeeping::completions(shell, Cli::command()),
        Some(Command::Man { folder }) => housekeeping::manual(folder.as_deref(), Cli::command()),
    }
    .map(|()| Exit::Answered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_definitions_are_consistent() {
        Cli::command().debug_assert();
    }
}
