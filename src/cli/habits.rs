//! Rewrites what people type into what clap can read.

use std::ffi::OsString;
use std::path::Path;

use crate::hardware::Catalog;

const GPU_FLAGS: [&str; 2] = ["--gpu", "-g"];
/// As in `2 x NVIDIA RTX PRO 6000 Blackwell Server Edition`.
const MOST_WORDS_IN_A_RIG: usize = 10;

pub(super) fn tidied(mut arguments: Vec<OsString>) -> Vec<OsString> {
    move_quoted_command_last(&mut arguments);
    let mut at = 1;
    while at < arguments.len() && arguments[at] != "--" {
        if GPU_FLAGS.iter().any(|&flag| arguments[at] == flag) {
            join_rig(&mut arguments, at + 1);
        }
        at += 1;
    }
    arguments
}

/// All that follows the start of `explain`'s command is part of it. One that is quoted is whole
/// already, so in `explain 'vllm serve …' --gpu h100` the options that follow are ours.
fn move_quoted_command_last(arguments: &mut Vec<OsString>) {
    if let [_, subcommand, command, _, ..] = &arguments[..]
        && subcommand == "explain"
        && command.to_str().is_some_and(|text| !text.starts_with('-') && text.contains(' '))
    {
        let command = arguments.remove(2);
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
