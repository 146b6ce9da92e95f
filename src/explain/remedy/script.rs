//! The corrected commands of several servers as one script.

use crate::explain::pasted::Pasted;
use crate::explain::server::Server;
use crate::shell::{Action, Run, Script, Shell, Step, Word};

/// The commands as one script, in which each but the last lets the next begin.
pub(super) fn joined(servers: &[Server], all: &[Pasted]) -> Option<String> {
    let pairs: Vec<_> = servers.iter().zip(all).collect();
    let (mut whole, mut scene) = (Script::default(), Vec::<Step>::new());
    let groups: Vec<_> = pairs.chunk_by(|a, b| a.0.shares_a_shell_with(b.0)).collect();
    for (index, group) in groups.iter().enumerate() {
        let (first, mut script) = (group[0].1, group[0].1.script.clone());
        if group.len() > 1 {
            let inner = in_one_shell(group.iter().map(|(_, it)| *it))?;
            let word = script_word(&mut script, first)?;
            *word = word.rewritten(&Shell::Posix.script(&inner), &[]);
        }
        let detaches =
            first.invocation.container.as_ref().is_some_and(|it| it.is_detached && it.depth == 0);
        let own = in_background(script.0.pop()?, !detaches && index + 1 < groups.len());
        // Each command repeats the steps that set the scene for the one before it.
        let known = script.0.iter().zip(&scene).take_while(|(a, b)| a.action == b.action).count();
        whole.0.extend(script.0[known..].iter().cloned().chain([own]));
        scene = script.0;
    }
    Some(all[0].shell.script(&whole))
}

/// The script of a `sh -c` with all of its servers corrected. Each one's own has those before it as they were.
fn in_one_shell<'p>(servers: impl Iterator<Item = &'p Pasted>) -> Option<Script> {
    let mut whole = Script::default();
    for pasted in servers {
        let mut own =
            Shell::Posix.read(&script_word(&mut pasted.script.clone(), pasted)?.text).ok()?;
        let server = in_background(own.0.pop()?, true);
        whole.0.extend(own.0.into_iter().skip(whole.0.len()).chain([server]));
    }
    whole.0.push(Step::new(Run::new("wait")));
    Some(whole)
}

fn in_background(mut step: Step, is_wanted: bool) -> Step {
    if let Action::Run(run) = &mut step.action {
        run.is_in_background |= is_wanted;
    }
    step
}

/// The word of `script` that holds the `sh -c` script which the command is in.
fn script_word<'s>(script: &'s mut Script, pasted: &Pasted) -> Option<&'s mut Word> {
    let place = pasted.invocation.path[0];
    let Action::Run(run) = &mut script.0.get_mut(place.step)?.action else { return None };
    run.words.get_mut(place.word)
}
