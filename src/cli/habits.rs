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
    arguments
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
