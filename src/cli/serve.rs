//! `vram-fit serve`.

use clap::{Arg, ArgAction, ArgMatches, value_parser};

use super::flag::{flag, with_typed_options};
use crate::error::Result;
use crate::hardware::options::CATALOG;
use crate::load::request::HUB_OPTIONS;
use crate::options::{AnyOption, OptionList};
use crate::request::{Command, Request};

pub(super) const NAME: &str = "serve";

/// What the server takes for all of its answers, since no web request may set it.
pub(super) fn machine_options() -> impl Iterator<Item = &'static dyn AnyOption> {
    let options = HUB_OPTIONS.iter().copied().chain([&CATALOG as &dyn AnyOption]);
    options.filter(|option| option.info().is_local)
}

pub(super) fn subcommand() -> clap::Command {
    let port = Arg::new("port").long("port").value_name("N").value_parser(value_parser!(u16));
    let no_open = Arg::new("no-open").long("no-open").action(ArgAction::SetTrue);
    clap::Command::new(NAME)
        .about("Open the calculator in a browser, answered by this machine")
        .arg(port.help("The port on loopback; 0 takes any that is free"))
        .arg(no_open.help("Print the address without opening it"))
        .args(machine_options().map(flag))
}

/// A request with those of them, and of `more`, that were typed.
pub(super) fn machine_request(matches: &ArgMatches, more: OptionList) -> Result<Request> {
    let infos = machine_options().chain(more.iter().copied()).map(|option| *option.info());
    with_typed_options(Request::new(Command::Estimate), infos, matches)
}

pub(super) fn run(matches: &ArgMatches) -> Result<()> {
    let request = machine_request(matches, &[])?;
    let (port, opens) = (matches.get_one("port").copied(), !matches.get_flag("no-open"));
    let catalog = request.catalog()?;
    crate::serve::run(port, opens, move || request.loader(), catalog)
}
