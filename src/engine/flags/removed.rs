//! Flags that a command's release or program lacks, and what took their place.

use super::arguments::{Argument, Form};
use super::reader::Reader;
use super::table::{Flag, Role};
use crate::caveat::Caveat;
use crate::shell::Word;

impl Reader {
    /// Reads each flag that the current release lacks as what took its place. It stays as it was
    /// typed only if the command's own release may have it.
    pub(super) fn replace_removed_flags(&mut self) {
        let mut goes_too = Vec::new();
        for old in self.read.list.clone() {
            // It may have gone with an earlier one.
            let is_left = self.read.list.iter().any(|it| it.is_same_flag(&old));
            let Some(flag) = old.flag.filter(|_| is_left) else { continue };
            let is_at_home = self.is_in_program(flag) && self.is_in_release(flag);
            if is_at_home && flag.replacement.is_empty() {
                continue;
            }
            let mut new = self.replacement(&old, flag, &mut goes_too);
            let stays = is_at_home || self.release.is_none() && self.is_in_program(flag);
            if !stays {
                let caveat = self.absence(&old, flag, &new);
                self.read.warnings.push(caveat);
            } else {
                if !is_at_home {
                    self.note_unchecked(old.form.name().to_owned());
                }
                new.iter_mut()
                    .for_each(|it| (it.form, it.role) = (Form::Words(Vec::new()), Role::Harmless));
                new.push(Argument { flag: None, role: Role::Harmless, ..old.clone() });
            }
            if let Some(at) = self
                .read
                .list
                .iter()
                .position(|it| it.origin == old.origin && it.is_same_flag(&old))
            {
                self.read.list.splice(at..=at, new);
            }
            for name in goes_too.drain(..) {
                self.read.list.retain(|it| stays || !it.is_called(name));
                for other in self.read.list.iter_mut().filter(|it| it.is_called(name)) {
                    (other.flag, other.role) = (None, Role::Harmless);
                }
            }
        }
    }

    fn replacement(
        &self,
        old: &Argument,
        flag: &Flag,
        goes_too: &mut Vec<&'static str>,
    ) -> Vec<Argument> {
        let mut groups: Vec<(&str, Vec<Word>)> = Vec::new();
        let is_there = |name: &str| self.read.list.iter().any(|it| it.is_called(name));
        let applies =
            |words: &&str| words.split(' ').filter_map(|it| it.strip_prefix('!')).all(is_there);
        let words = flag.replacement.split(" or ").find(applies).unwrap_or(flag.replacement);
        for part in words.split_whitespace() {
            let other = part.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            let source = other.map(|name| {
                if name.is_empty() {
                    Some(old)
                } else {
                    self.read.list.iter().rfind(|it| it.is_called(name))
                }
            });
            match (source, groups.last_mut()) {
                (Some(Some(source)), Some((_, values))) if !source.values.is_empty() => {
                    values.extend(source.values.clone())
                }
                (Some(_), _) => return Vec::new(),
                _ if part.starts_with('!') => goes_too.push(&part[1..]),
                (_, Some((_, values))) if !part.starts_with('-') => values.push(Word::new(part)),
                _ => groups.push((part, Vec::new())),
            }
        }
        let new = groups.into_iter().filter_map(|(name, values)| self.new_argument(name, values));
        new.map(|it| Argument { origin: old.origin, ..it }).collect()
    }

    fn absence(&self, old: &Argument, flag: &Flag, new: &[Argument]) -> Caveat {
        let (engine, name) = (self.table.engine, old.form.name().to_owned());
        let release = self.release.unwrap_or(self.table.current_release());
        let why = if !self.is_in_program(flag) {
            format!("it is a flag of {} only", flag.programs.join(" and "))
        } else if flag.releases.start > release {
            format!(
                "it came with {}",
                engine.with_its_version(self.table.releases[flag.releases.start])
            )
        } else {
            let words: Vec<_> = new.iter().map(|it| it.form.text()).collect();
            let instead = if new.is_empty() {
                "leave it out".into()
            } else {
                format!("write {}", words.join(" "))
            };
            let release = engine.with_its_version(self.table.releases[release]);
            return Caveat::RemovedFlag { release, flag: name, instead };
        };
        Caveat::RefusedFlag { engine: engine.to_string(), written: name, why }
    }
}
