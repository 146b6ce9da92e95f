//! Rewrites what people type into what clap can read.

use std::ffi::OsString;
use std::path::Path;

use crate::deployment;
use crate::hardware::Catalog;
use crate::options::OptionInfo;
use crate::request::Command;

const GPU_FLAGS: [&str; 2] = ["--gpu", "-g"];
/// As in `2 x NVIDIA RTX PRO 6000 Blackwell Server Edition`.
const MOST_WORDS_IN_A_RIG: usize = 10;

pub(super) fn tidied(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let mut at = 1;
    while at < arguments.len() && arguments[at] != "--" {
        if GPU_FLAGS.iter().any(|&flag| arguments[at] == flag) {
            join_rig(&mut arguments, at + 1);
        }
        at += 1;
    }
    move_quoted_command_last(&mut arguments);
    // What follows `explain` may be an engine's command, whose spelling is being judged.
    if arguments.get(1).is_some_and(|it| it != "explain") {
        respell_python_flags(&mut arguments);
    }
    arguments
}

fn flags(arguments: &[OsString]) -> impl Iterator<Item = &str> {
    arguments.iter().skip(1).filter_map(|it| it.to_str()).take_while(|it| *it != "--")
}

pub(super) fn asks_for_short_help(arguments: &[OsString]) -> bool {
    arguments.len() == 1 || flags(arguments).any(|it| it == "-h")
}

/// For arguments that clap has refused, and so has not read.
pub(super) fn asks_for_json(arguments: &[OsString]) -> bool {
    flags(arguments).any(|it| it == "--json")
}

/// Takes a trainer's `--lora_r 8`, `--bf16 True` and `--model_name_or_path ID` as ours.
fn respell_python_flags(arguments: &mut Vec<OsString>) {
    let command = arguments[1].to_str().and_then(|it| it.parse().ok()).unwrap_or(Command::Estimate);
    let options: Vec<_> = command.options().into_iter().flat_map(|group| group.options).collect();
    let find = |name: &str| options.iter().find(|it| it.is_named(name));
    let mut typed = std::mem::take(arguments).into_iter().peekable();
    while let Some(word) = typed.next_if(|it| it != "--") {
        let flag = word.to_str().and_then(|it| it.strip_prefix("--")).unwrap_or_default();
        let (name, value) = flag.split_once('=').map_or((flag, None), |it| (it.0, Some(it.1)));
        let name = name.replace('_', "-");
        match find(&name) {
            None if name == "model-name-or-path" => arguments.extend(value.map(Into::into)),
            None => arguments.push(word),
            // TRL takes the modules as several words.
            Some(_) if name == "lora-target-modules" && value.is_none() => {
                let is_module = |it: &OsString| {
                    it.to_str().is_some_and(|it| !it.starts_with('-') && !it.contains('/'))
                };
                let modules: Vec<_> = std::iter::from_fn(|| typed.next_if(is_module)).collect();
                arguments.extend([format!("--{name}").into(), modules.join(",".as_ref())]);
            }
            Some(option) if !option.is_switch() => {
                let value = value.map(|it| format!("={it}")).unwrap_or_default();
                arguments.push(format!("--{name}{value}").into());
            }
            Some(option) => {
                let truth = |it: &str| it.to_lowercase().parse::<bool>().ok();
                let next = || typed.next_if(|it| it.to_str().and_then(truth).is_some());
                let stated = value.map(OsString::from).or_else(next);
                let opposite = option.opposite();
                match stated.map_or(Some(true), |it| it.to_str().and_then(truth)) {
                    Some(true) => arguments.push(format!("--{name}").into()),
                    // As in the library, a switch that is off is the same as none.
                    Some(false) => {
                        arguments.extend(find(&opposite).map(|_| format!("--{opposite}").into()))
                    }
                    None => arguments.push(word),
                }
            }
        }
    }
    arguments.extend(typed);
}

/// All that follows the start of `explain`'s command is part of it. One that is quoted, or a
/// file, is whole already, so in `explain 'vllm serve …' --gpu h100` the options that follow are ours.
fn move_quoted_command_last(arguments: &mut Vec<OsString>) {
    if arguments.get(1).is_none_or(|it| it != "explain") {
        return;
    }
    let options: Vec<_> =
        Command::Explain.options().into_iter().flat_map(|group| group.options).collect();
    let takes_a_value = |flag: &str| {
        let is_it = |it: &&OptionInfo| match flag.strip_prefix("--") {
            Some(long) => it.is_named(long),
            None => it.short.is_some_and(|letter| flag[1..] == letter.to_string()),
        };
        options.iter().find(is_it).is_some_and(|it| !it.is_switch())
    };
    let mut at = 2;
    while let Some(flag) =
        arguments.get(at).and_then(|it| it.to_str()).filter(|it| it.starts_with('-') && *it != "-")
    {
        if flag == "--" {
            return;
        }
        at += 1 + usize::from(takes_a_value(flag));
    }
    // A program's path with a space in it is quoted too.
    let is_whole = |text: &str| {
        let is_a_file = deployment::is_file_name(text)
            || text.ends_with(".json")
            || text.starts_with("/dev/")
            || text == "-";
        is_a_file
            || text.contains(char::is_whitespace)
                && !Path::new(text).exists()
                && !text.to_lowercase().ends_with(".exe")
    };
    if arguments.get(at).and_then(|it| it.to_str()).is_some_and(is_whole) {
        let command = arguments.remove(at);
        arguments.extend(["--".into(), command]);
    }
}

/// Joins the words of an unquoted `--gpu RTX 4090`: as many as still name a rig.
fn join_rig(arguments: &mut Vec<OsString>, start: usize) {
    let following =
        arguments[start..].iter().take(MOST_WORDS_IN_A_RIG).map_while(|word| word.to_str());
    let could_be_part =
        |word: &&str| !word.starts_with('-') && !word.contains('/') && !Path::new(word).exists();
    let words: Vec<_> = following.take_while(could_be_part).collect();
    if words.len() < 2 {
        return;
    }
    let catalog = Catalog::built_in();
    if let Some(count) =
        (2..=words.len()).rfind(|&count| catalog.rig(&words[..count].join(" ")).is_ok())
    {
        let rig = words[..count].join(" ");
        arguments.splice(start..start + count, [rig.into()]);
    }
}
