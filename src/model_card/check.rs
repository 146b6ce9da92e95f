//! Checks the claims and tables of model cards.

use std::cell::RefCell;

use super::block::{self, CardBlock};
use super::commands::without_secrets;
use super::file::is_card;
use super::judge::{self, Expectation, Judgement, Wanted};
use super::marker::{Marker, TableFormat, Unreadable};
use super::models::{ModelToRead, Models, Repository};
use super::recorded::{self, COMMAND, EXPECT, MAX_VRAM, MODEL, STRICT, THIS_REPOSITORY};
use super::results::Position;
use super::staleness::{BlockText, CellPlace, Comparison};
use super::{FILE_NAME, Flaw, Results, as_flow, claims, format_1, table};
use crate::caveat::Caveat;
use crate::error::{Error, Result, usage};
use crate::hardware::Catalog;
use crate::hardware::options::GPU;
use crate::load::{Loader, Target};
use crate::options::Options;
use crate::options::workload::{CONTEXT, QUANT, REVISION};
use crate::placement::Verdict;
use crate::report::{UNITS, Unit};
use crate::shell::{Run, Shell};
use crate::source::folder::folder_of;
use crate::units::Tokens;
use crate::{advice, deployment, explain};

/// A stale table lists this many of its differences.
const DIFFERENCES_SHOWN: usize = 3;
const TABLE: &str = "the hardware table";

pub(super) struct Checker<'a> {
    pub models: Models<'a>,
    strict: bool,
    unit: Unit,
    pub results: Results,
}

/// Checks the claim that the options make of each target, or with none, each target's card. If a
/// target is a deployment file, the options are for that. One bad card or claim does not hide the others.
pub(crate) fn check(
    targets: &[String],
    options: &Options,
    loader: &Loader,
    catalog: &Catalog,
) -> Results {
    let mut checker = Checker {
        models: Models::new(loader, catalog),
        strict: options.is_on(&STRICT),
        unit: options.get(&UNITS).ok().flatten().unwrap_or_default(),
        results: Results::new(),
    };
    let typed = options.only(&[&recorded::claim_options(), explain::FILE_OPTIONS].concat());
    let has_deployment = targets.iter().any(|it| deployment::is_file_name(it));
    let here = [".".to_owned()];
    for name in if targets.is_empty() { &here } else { targets } {
        if deployment::is_file_name(name) {
            checker.deployment(name, &typed);
        } else if typed.is_empty() || has_deployment {
            checker.card(name);
        } else {
            let judged = checker.typed_claim(name, &typed);
            let claim = format!("{name} {}", as_flow(&typed));
            checker.results.add(Position::default(), &claim, judged);
        }
    }
    checker.results
}

impl Checker<'_> {
    fn typed_claim(&mut self, name: &str, claim: &Options) -> Result<Judgement> {
        if let Some((option, _)) = claim.only(explain::FILE_OPTIONS).iter().next() {
            return Err(usage!("--{option} is for a deployment file"));
        }
        let target = match Target::parse(name)? {
            Target::Path(path) if is_card(&path) => Target::Path(folder_of(&path).into()),
            target => target,
        };
        let revision = self.models.loader.revision.clone();
        let subject = ModelToRead { target, revision, base_model: None, is_typed: true };
        self.judge_options(&subject, &recorded::read(claim)?)
    }

    fn card(&mut self, name: &str) {
        let (target, file_name, file) = match Target::parse(name) {
            Ok(Target::Path(path)) => {
                let card =
                    if is_card(&path) { path.clone() } else { folder_of(&path).join(FILE_NAME) };
                let file_name = card.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let shown = card.strip_prefix(".").unwrap_or(&card).display().to_string();
                let shown = shown.replace(std::path::MAIN_SEPARATOR, "/");
                (Target::Path(folder_of(&path).into()), file_name, shown)
            }
            Ok(on_hub) => (on_hub, FILE_NAME.into(), format!("{name}/{FILE_NAME}")),
            Err(error) => return self.results.add(Position::default(), "the card", Err(error)),
        };
        if let Err(error) = self.claims_and_table(target, &file_name, &file) {
            self.results.add(Position { file: Some(&file), line: None }, "the card", Err(error));
        }
    }

    fn claims_and_table(&mut self, target: Target, file_name: &str, file: &str) -> Result<()> {
        if matches!(target, Target::Path(_)) && self.models.loader.revision.is_some() {
            return Err(usage!("--revision is for the Hub, and this is a local path"));
        }
        let nothing = |why| {
            usage!("nothing to check, since {why}")
                .with_hint("add `vram-fit:` claims to its front matter, run `vram-fit card --write`, or give a claim as flags")
        };
        let (text, has_gguf) = self.models.loader.card_of(&target, file_name)?;
        let text = text.ok_or_else(|| nothing("there is no such regular file"))?;
        let (claims, block) = (claims::read(&text), block::find(text.as_bytes()).transpose());
        if claims.is_empty() && block.is_none() {
            return Err(nothing("it has no claims and no table"));
        }

        let repository = Repository { target, has_gguf, base_model: claims::base_model(&text) };
        let at = |line| Position { file: Some(file), line: Some(line) };
        let refusal = |flaw: Flaw| Err(Error::usage(flaw.cause));
        for claim in claims {
            match claim {
                Ok(claim) => {
                    let judged = self.judge_claim(&repository, &claim.options);
                    self.results.add(
                        at(claim.line),
                        &as_flow(&without_secrets(&claim.options)),
                        judged,
                    );
                }
                Err(flaw) => self.results.add(at(flaw.line), "a claim", refusal(flaw)),
            }
        }
        match block {
            Some(Ok(block)) => {
                let judged = self.judge_table(&repository, &block, file_name);
                self.results.add(at(block.line), TABLE, judged);
            }
            Some(Err(flaw)) => self.results.add(at(flaw.line), TABLE, refusal(flaw)),
            None => {}
        }
        Ok(())
    }

    fn judge_claim(&mut self, repository: &Repository, written: &Options) -> Result<Judgement> {
        let claim = recorded::read(written)?;
        if let Some(command) = claim.get(&COMMAND)? {
            return self.judge_command(repository, &claim, command);
        }
        let mut subject = self.models.subject(repository, &claim)?;
        // In a GGUF repository, `model` only lends its dimensions to LFS pointers.
        if repository.has_gguf
            && let Some(base) = claim.get(&MODEL)?.filter(|model| model != THIS_REPOSITORY)
        {
            subject = self.models.subject(repository, &Options::default())?;
            subject.base_model = Some(base);
            if claim.has(&REVISION) {
                let why = "a GGUF repository's own files are sized".into();
                self.results.warn([Caveat::NoEffect { option: "`revision`".into(), why }]);
            }
        }
        self.judge_options(&subject, &claim)
    }

    fn judge_options(&mut self, subject: &ModelToRead, claim: &Options) -> Result<Judgement> {
        if !claim.has(&QUANT) || !claim.has(&CONTEXT) {
            return Err(usage!("a claim needs `quant` and `context`, or a `command`"));
        }
        let expected = self.expectation(claim, Wanted::Verdict(Verdict::Fits))?;
        let report = self.models.size(subject, claim, advice::advise)?;
        self.results.warn(report.caveats.iter().cloned());
        Ok(judge::judge(&report, claim, &expected))
    }

    /// `usual` is what a claim that names a GPU says of it, unless it has `expect`.
    pub(super) fn expectation(&mut self, claim: &Options, usual: Wanted) -> Result<Expectation> {
        let (max_vram, expect) = (claim.get(&MAX_VRAM)?, claim.get(&EXPECT)?);
        let on_rigs = match (claim.has(&GPU), max_vram, expect) {
            (true, _, expect) => expect.map_or(usual, Wanted::Verdict),
            (false, Some(_), None) => Wanted::Nothing,
            _ => return Err(usage!("a claim needs `gpu`, or `max-vram` and no `expect`")),
        };
        self.results.warn(recorded::without_effect(claim, claim.has(&GPU)));
        let unit = claim.get(&UNITS)?.unwrap_or(self.unit);
        Ok(Expectation { on_rigs, max_vram, strict: self.strict, unit })
    }

    fn judge_table(
        &mut self,
        repository: &Repository,
        block: &CardBlock,
        file_name: &str,
    ) -> Result<Judgement> {
        let marker = Marker::parse(&block.marker).map_err(|why| match why {
            Unreadable::OtherFormat(_) => Error::usage(why),
            Unreadable::Damaged(_) => Error::usage(why).with_hint("write the table again"),
        })?;
        let (options, stored) = (recorded::read(&marker.options)?, BlockText::parse(&block.body));
        let reports = self.models.tables(repository, &marker, &stored)?;
        let unit = options.get(&UNITS)?.unwrap_or_default();
        let fresh = BlockText::parse(&match marker.format {
            TableFormat::One => format_1::render(&reports, unit),
            TableFormat::Two => table::render(&reports, &marker, unit),
        });
        let models = RefCell::new(&mut self.models);
        let holds = |CellPlace { table, row, rig }, context: Tokens| {
            let mut at_context = marker.clone();
            at_context.remove(&[CONTEXT.name()]);
            at_context.options.set(CONTEXT.name(), context);
            let sizings =
                models.borrow_mut().tables(repository, &at_context, &stored).unwrap_or_default();
            let table = sizings.iter().flat_map(|it| &it.tables).nth(table);
            let finding = table.and_then(|it| it.rows.get(row)?.first()?.0.get(rig));
            finding.is_some_and(|it| it.verdict().is_held())
        };
        let how = Comparison {
            format: marker.format,
            is_same_release: marker.is_of_this_version(),
            rigs: &reports.first().map_or(Vec::new(), |it| recorded_rigs(&options, it)),
            holds: &holds,
        };
        let differences = stored.differences(&fresh, how);

        let mut judgement = judge::judge_tables(&reports, &options, self.unit);
        judgement.facts.push("it is up to date".into());
        self.results.warn(reports.iter().flat_map(|report| report.caveats.iter().cloned()));
        if !differences.is_empty() {
            let (shown, rest) = differences.split_at(differences.len().min(DIFFERENCES_SHOWN));
            let more =
                if rest.is_empty() { String::new() } else { format!("; and {} more", rest.len()) };
            let model = options.text(MODEL.name()).unwrap_or(THIS_REPOSITORY);
            let renew = Shell::default()
                .command(Run::new("vram-fit card").word(model).option("--write", file_name));
            judgement
                .faults
                .push(format!("it is stale: {}{more}. Run `{renew}`", shown.join("; ")));
        }
        Ok(judgement.under(self.strict))
    }
}

/// The name that a marker has for each rig of its tables.
fn recorded_rigs(options: &Options, sizing: &advice::Sizing) -> Vec<String> {
    let present = || sizing.machines.iter().map(|it| it.rig.name()).collect();
    let recorded = options.get(&GPU).ok().flatten();
    recorded.filter(|names| names.len() == sizing.machines.len()).unwrap_or_else(present)
}
