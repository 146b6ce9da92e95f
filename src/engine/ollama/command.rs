//! The commands that make Ollama run a model as it was sized.

use super::launch::OllamaModel;
use super::origin::ModelSource;
use super::scheduler;
use super::settings::Parameters;
use crate::engine::CacheType;
use crate::placement::GpuBudget;
use crate::shell::{Action, Run, Script, Shell, Variable, Word};
use crate::units::Tokens;

/// Time for the server to start listening before `ollama run` looks for it.
const STARTUP_SECONDS: u32 = 3;
/// A `num_gpu` that is more than any model's layers.
const ALL_LAYERS: usize = 999;
/// Leaves room for a suffix within Ollama's limit of 80 characters for a name.
const LONGEST_STEM: usize = 60;

pub(super) fn how_to_set(shell: Shell) -> &'static str {
    match shell {
        Shell::Posix => {
            "The variables are the server's, so stop one that is running first. To keep them: on Linux, run `sudo systemctl edit ollama`, add Environment=NAME=VALUE under [Service] and restart the service; on macOS, run `launchctl setenv NAME VALUE` and restart the app."
        }
        Shell::PowerShell | Shell::Cmd => {
            "The variables are the server's, so quit Ollama from the taskbar first. To keep them, run `setx NAME VALUE` for each, and start Ollama again from the Start menu."
        }
    }
}

/// `context` is within the model's limit.
pub(super) fn script(
    setup: &OllamaModel,
    origin: &ModelSource,
    context: Tokens,
    variables: &[Variable],
) -> Script {
    let published = Parameters::of_model(setup.llama.model);
    let mut parameters = changed_parameters(setup.parameters, published);
    if published
        .num_ctx
        .is_some_and(|own| context != scheduler::within_limit(setup.llama.model, own))
    {
        parameters.insert(0, format!("PARAMETER num_ctx {}", context.get()));
    }

    let mut steps = Vec::new();
    if !variables.is_empty() {
        let server = Run {
            variables: variables.to_vec(),
            is_in_background: true,
            ..Run::new("ollama serve")
        };
        steps.extend([server.into(), Action::Sleep { seconds: STARTUP_SECONDS }]);
    }
    let name = match origin {
        ModelSource::Name(name) if parameters.is_empty() => name.clone(),
        ModelSource::Name(name) => create(std::slice::from_ref(name), &parameters, &mut steps),
        ModelSource::Files(paths) => create(paths, &parameters, &mut steps),
    };
    let mut run = Run::new("ollama run");
    run.word(name);
    if scheduler::is_embedder(setup.llama.model) {
        run.word("A text to embed");
    }
    steps.push(run.into());
    Script::from_iter(steps)
}

/// The server's variables that differ from what Ollama would do by itself.
pub(super) fn variables(
    setup: &OllamaModel,
    context: Tokens,
    budgets: &[GpuBudget],
) -> Vec<Variable> {
    let (server, cache_type) = (setup.server, setup.llama.settings.cache_types.keys);
    let (model, mut variables) = (setup.llama.model, Vec::new());
    // A model's own `num_ctx` wins over the variable.
    let by_itself = scheduler::within_limit(model, scheduler::context_by_memory(budgets));
    if context != by_itself && Parameters::of_model(model).num_ctx.is_none() {
        variables.push(("OLLAMA_CONTEXT_LENGTH".into(), Word::new(context.get())));
    }
    if setup.llama.batch > 1 {
        variables.push(("OLLAMA_NUM_PARALLEL".into(), Word::new(setup.llama.batch)));
    }
    if cache_type != CacheType::F16 {
        variables.push(("OLLAMA_KV_CACHE_TYPE".into(), Word::new(cache_type)));
    }
    if let Some(is_on) = server.flash_attention {
        variables.push(("OLLAMA_FLASH_ATTENTION".into(), Word::new(u8::from(is_on))));
    }
    if server.spreads {
        variables.push(("OLLAMA_SCHED_SPREAD".into(), Word::new(1)));
    }
    if let Some(margin) = server.fit_target {
        variables.push(("LLAMA_ARG_FIT_TARGET".into(), Word::new(margin.get() >> 20)));
    }
    variables
}

fn changed_parameters(wanted: Parameters, published: Parameters) -> Vec<String> {
    let mut lines = Vec::new();
    if wanted.num_batch != published.num_batch {
        lines.extend(wanted.num_batch.map(|size| format!("PARAMETER num_batch {size}")));
    }
    if wanted.num_gpu != published.num_gpu {
        lines.extend(
            wanted.num_gpu.map(|layers| format!("PARAMETER num_gpu {}", layers.min(ALL_LAYERS))),
        );
    }
    if wanted.draft_num_predict != published.draft_num_predict {
        lines
            .extend(wanted.draft_num_predict.map(|it| format!("PARAMETER draft_num_predict {it}")));
    }
    lines
}

/// Adds the steps that write a Modelfile and create a model from it, and gives that model's name.
fn create(sources: &[String], parameters: &[String], steps: &mut Vec<Action>) -> String {
    let name = format!("{}-custom", stem(sources.first().map_or("", String::as_str)));
    let lines =
        sources.iter().map(|source| format!("FROM {source}")).chain(parameters.iter().cloned());
    let (file, mut create) = (format!("{name}.Modelfile"), Run::new("ollama create"));
    create.word(&name).option("-f", &file);
    steps.extend([Action::Write { path: Word::new(file), lines: lines.collect() }, create.into()]);
    name
}

/// The last part of a name or path, in the characters that both Ollama and a shell take as they are.
fn stem(source: &str) -> String {
    let last = source.rsplit(['/', '\\']).next().unwrap_or(source).trim_end_matches(".gguf");
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || "_.".contains(c) { c.to_ascii_lowercase() } else { '-' }
    };
    let stem: String = last.chars().map(plain).take(LONGEST_STEM).collect();
    match stem.trim_start_matches(['-', '.']) {
        "" => "model".into(),
        stem => stem.into(),
    }
}
