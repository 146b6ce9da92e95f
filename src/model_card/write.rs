//! Makes the hardware table of a model card, and keeps it up to date.

use std::path::{Path, PathBuf};

use super::marker::{Marker, Unreadable};
use super::models::{Models, Repository};
use super::recorded::{self, MODEL, WRITE};
use super::results::file_name_for_a_log;
use super::staleness::BlockText;
use super::{Flaw, Written, block, claims, file, judge, table};
use crate::advice::Sizing;
use crate::caveat::{Caveat, Caveats, Code};
use crate::engine::ENGINE;
use crate::engine::options::ENGINE_VERSION;
use crate::error::{Error, Result, usage};
use crate::hardware::Catalog;
use crate::load::{Loader, Target};
use crate::options::Options;
use crate::options::workload::REVISION;
use crate::report::UNITS;
use crate::source::folder::folder_of;

/// The block that a card has.
struct ExistingBlock {
    marker: Marker,
    body: BlockText,
}

pub(crate) fn card(
    model: &str,
    given: &Options,
    loader: &Loader,
    catalog: &Catalog,
) -> Result<Written> {
    let mut caveats = Caveats::default();
    let path = given.get(&WRITE)?.map(PathBuf::from);
    let file = path.as_deref().map(|path| path.display().to_string()).unwrap_or_default();
    let old = path.as_deref().map(file::read_for_writing).transpose()?.unwrap_or_default();
    let stored = stored_block(&old, &mut caveats).map_err(|flaw| flaw.in_file(&file))?;

    let target = Target::parse(model)?;
    let mut asked = asked_tables(given, stored.as_ref())?;
    let mut repository = Repository {
        target: target.clone(),
        has_gguf: false,
        base_model: claims::base_model(&crate::text::decode(&old)),
    };
    if let Target::Path(model) = &target {
        let folder = folder_of(path.as_deref().unwrap_or(model));
        match path_within(folder, model) {
            // The card's own folder stands for whichever part of it the last table was about.
            Some(inside) if inside.is_empty() => {}
            Some(inside) => {
                repository.target = Target::Path(folder.into());
                asked.path = Some(inside);
            }
            None => {
                asked.path = None;
                caveats.add(Caveat::CardElsewhere);
            }
        }
    } else {
        asked.path = None;
        record_remote_model(&mut asked.options, &target, given, stored.as_ref());
    }

    let mut models = Models::new(loader, catalog);
    let unit = asked.options.get(&UNITS)?.unwrap_or_default();
    let no_body = BlockText::default();
    let reports =
        models.tables(&repository, &asked, stored.as_ref().map_or(&no_body, |it| &it.body))?;
    if let Some(fault) = judge::judge_tables(&reports, &asked.options, unit).faults.first() {
        return Err(usage!("`check` would fail this table, since {fault}")
            .with_hint("make it of what the repository has and the engine runs"));
    }
    reports.iter().for_each(|sizing| caveats.absorb(&sizing.caveats));
    caveats.extend(recorded::without_effect(&asked.options, true));
    note_private_gpus(&reports, &mut caveats);

    // The tables are made from the marker as `check` will read it, so that they pass.
    let pinned = Marker::pinning(recorded::read(&asked.options)?, &reports, unit, asked.path);
    let marker = Marker::parse(&pinned.to_json()).map_err(Error::usage)?;
    let mut sizings = models.tables(&repository, &marker, &no_body)?;
    if caveats.has(Code::CardElsewhere) {
        // A link from the card would lead nowhere.
        sizings.iter_mut().for_each(|it| it.gguf_paths.clear());
    }
    let tables = table::render(&sizings, &marker, unit);
    let block = block::compose(&pinned, &tables);

    let warnings = caveats;
    let Some(path) = &path else { return Ok(Written { warnings, text: format!("{block}\n") }) };
    let new = block::splice(&old, &block).map_err(|flaw| flaw.in_file(&file))?;
    let shown = file_name_for_a_log(&file);
    if new == old {
        return Ok(Written { warnings, text: format!("{shown} is up to date\n") });
    }
    file::replace(path, &old, &new)?;
    Ok(Written { warnings, text: format!("Wrote the table in {shown}\n") })
}

fn stored_block(card: &[u8], caveats: &mut Caveats) -> Result<Option<ExistingBlock>, Flaw> {
    let Some(block) = block::find(card)? else { return Ok(None) };
    match Marker::parse(&block.marker) {
        Ok(marker) => Ok(Some(ExistingBlock { marker, body: BlockText::parse(&block.body) })),
        Err(later @ Unreadable::OtherFormat(_)) => Err(Flaw::at(block.line, later.to_string())),
        // Bare markers only say where the table goes.
        Err(Unreadable::Damaged(_)) if block.marker.trim().is_empty() => Ok(None),
        Err(damaged) => {
            caveats.add(Caveat::DamagedMarker(damaged.to_string()));
            Ok(None)
        }
    }
}

/// What to make tables of: the given options, or else those of the stored block. `--units` and
/// `--engine-version` alone amend the stored ones.
fn asked_tables(given: &Options, stored: Option<&ExistingBlock>) -> Result<Marker> {
    let typed = given.only(&recorded::claim_options());
    let amends = typed.iter().all(|(name, _)| name == ENGINE_VERSION.name());
    let mut asked = match stored {
        Some(ExistingBlock { marker, body }) if amends => {
            let mut tables = marker.options_of_each_table(body);
            if let Some(version) = typed.text(ENGINE_VERSION.name()) {
                set_version(&mut tables, version)?;
            }
            Marker::asking(marker.options.clone(), tables, marker.path.clone())
        }
        _ => Marker::asking(typed, Vec::new(), None),
    };
    asked.remove(&[MODEL.name(), REVISION.name()]);
    if let Some(units) = given.text(UNITS.name()) {
        asked.remove(&[UNITS.name()]);
        asked.options.set(UNITS.name(), units);
    }
    Ok(asked)
}

/// Gives the version to the tables whose engine has it.
fn set_version(tables: &mut [Options], version: &str) -> Result<()> {
    let mut complaints = Vec::new();
    for table in tables.iter_mut() {
        match table.get(&ENGINE)?.map(|engine| (engine.capabilities().check_version)(version)) {
            Some(Err(complaint)) => complaints.push(complaint),
            _ => table.set(ENGINE_VERSION.name(), version),
        }
    }
    if complaints.len() == tables.len() {
        return Err(usage!("--engine-version {version}: {}", complaints.join("; or ")));
    }
    Ok(())
}

/// Records the model's name, and its revision: the given one, or else the one that the stored
/// table has for the same model.
fn record_remote_model(
    options: &mut Options,
    target: &Target,
    given: &Options,
    stored: Option<&ExistingBlock>,
) {
    let name = target.hub_name().unwrap_or_default();
    let in_address = match target {
        Target::Hub { revision, .. } => revision.as_deref(),
        _ => None,
    };
    let stored = stored.map(|stored| &stored.marker.options);
    let kept = stored
        .filter(|it| it.text(MODEL.name()) == Some(&name))
        .and_then(|it| it.text(REVISION.name()));
    // The recorded name of a file or folder is an address with `main` in it, which is no choice.
    let revision = match in_address {
        Some("main") | None => kept.or(in_address),
        chosen => chosen,
    };
    if let Some(revision) = given.text(REVISION.name()).or(revision) {
        options.set(REVISION.name(), revision);
    }
    options.set(MODEL.name(), name);
}

fn note_private_gpus(sizings: &[Sizing], caveats: &mut Caveats) {
    let built_in = Catalog::built_in();
    let rigs = sizings.iter().flat_map(|it| &it.machines).map(|machine| machine.rig.name());
    caveats.extend(
        rigs.filter(|rig| built_in.rig(rig).is_err()).map(|rig| Caveat::CardCatalog { rig }),
    );
}

/// The way from `folder` to `path`, with a final slash if it leads to a subfolder. It is empty if
/// they are the same, and `None` if `path` lies elsewhere.
fn path_within(folder: &Path, path: &Path) -> Option<String> {
    // A file may be a link into a cache, so only the folder that holds it is resolved.
    let mut resolved = folder_of(path).canonicalize().ok()?;
    if !path.is_dir() {
        resolved.push(path.file_name()?);
    }
    let inside = resolved.strip_prefix(folder.canonicalize().ok()?).ok()?.to_str()?;
    let slash = if path.is_dir() && !inside.is_empty() { "/" } else { "" };
    Some(inside.replace(std::path::MAIN_SEPARATOR, "/") + slash)
}
