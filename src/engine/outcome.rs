//! What an engine makes of a model on one rig. `report/words/outcome.rs` words it.

use super::Engine;
use super::ollama::OllamaStatus;
use super::serving::Pool;
use crate::caveat::{Caveat, Phrase};
use crate::hardware::LimitSetting;
use crate::placement::{Machine, Margin, NoRoom, Placement, Usage, Verdict};
use crate::speed::{PromptSpeed, Speed, Throughput, Work};
use crate::units::{Bytes, Tokens};

#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub verdict: Verdict,
    /// Why. There is at least one, and the first decides.
    pub reasons: Vec<Reason>,
    pub placement: Placement,
    /// What the engine does for a token. The planner works the speed out from it.
    pub work: Option<Work>,
    pub speed: Option<Speed>,
    pub command: Option<String>,
    pub details: Details,
    pub notes: Vec<Note>,
    /// Those that depend on the rig or the context. The runner's profile has the others.
    pub caveats: Vec<Caveat>,
}

/// What only some engines decide.
#[derive(Clone, Debug, Default)]
pub(crate) struct Details {
    /// The layers on the GPUs. llama.cpp counts the output as one.
    pub gpu_layers: Option<usize>,
    pub cpu_moe_layers: Option<usize>,
    pub pool: Option<Pool>,
    pub ollama: Option<OllamaStatus>,
    /// Each `NAME=VALUE` that the command gives a server which may be running already.
    pub variables: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Reason {
    Margin(Margin),
    /// `split` says what stays on the GPUs, if the engine has a choice.
    Offloaded {
        split: Option<Phrase>,
        ram: Bytes,
    },
    OnTheCpu {
        ram: Bytes,
    },
    CannotOffload(NoRoom),
    /// Each replica's KV pool, how many sequences of what length all hold, and what is left of one.
    PoolHolds {
        pool: Bytes,
        replicas: usize,
        sequences: Option<(u64, Tokens)>,
        spare: Bytes,
    },
    /// The weights and activations leave nothing for it.
    NoPool(Engine),
    /// Some engines start all the same, and turn requests away.
    PoolTooSmall {
        engine: Engine,
        starts: bool,
        sequences: u64,
        need: Bytes,
        pool: Bytes,
    },
    /// It states a share of a GPU of which the servers before it have this much.
    ShareTaken {
        share: f64,
        taken: f64,
    },
    PastTheLimit {
        context: Tokens,
        limit: Tokens,
    },
    /// The engine stops for a cause of its own, which more GPUs would not mend.
    Refused(Phrase),
    /// The shell or the engine stops at a fault of a pasted command or of its files.
    Stopped(Caveat),
    /// What else the engine has to say of the memory.
    Remark(Phrase),
    /// What would happen with nothing offloaded.
    WithoutOffload(Box<Reason>),
}

/// What someone must know or do beside the command.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Note {
    /// The command names a file that this other command makes, in a checkout of the engine.
    MakeFile {
        engine: Engine,
        command: String,
    },
    GetFiles {
        command: String,
    },
    /// The command has a word in the place of a checkpoint that was not found.
    Placeholder {
        word: String,
        stands_for: String,
    },
    NoCommand {
        why: String,
    },
    RunsRemoteCode {
        switch: &'static str,
    },
    IdleGpus {
        used: usize,
        all: usize,
    },
    /// The command needs an integrated GPU to be allowed this much.
    RaiseLimit {
        limit: Bytes,
        setting: LimitSetting,
    },
    /// The context is past the model's limit, and the command scales its positions to reach it.
    ScaledContext {
        limit: Tokens,
    },
    /// Any one of these server variables brings an offloaded model back onto the GPUs.
    Remedies(Vec<String>),
    /// A sentence that only one engine has.
    Remark(Phrase),
}

impl Outcome {
    /// An outcome with no command, speed or details yet.
    pub(crate) fn new(verdict: Verdict, reason: Reason, placement: Placement) -> Self {
        Self {
            verdict,
            reasons: vec![reason],
            placement,
            work: None,
            speed: None,
            command: None,
            details: Details::default(),
            notes: Vec::new(),
            caveats: Vec::new(),
        }
    }

    /// The engine refuses to start, so nothing lands on any GPU.
    pub(crate) fn refused(machine: &Machine, why: impl Into<Phrase>) -> Self {
        let nothing = Placement::in_ram(machine.budgets.len(), Usage::default());
        Self::new(Verdict::No, Reason::Refused(why.into()), nothing)
    }

    /// Makes the verdict `No` whatever the memory, and keeps the sizes.
    pub(crate) fn overrule(&mut self, reason: Reason) {
        (self.verdict, self.reasons) = (Verdict::No, vec![reason]);
        (self.command, self.speed, self.notes) = (None, None, Vec::new());
    }

    pub(crate) fn and(mut self, reasons: impl IntoIterator<Item = Reason>) -> Self {
        self.reasons.extend(reasons);
        self
    }

    pub(crate) fn ram(&self) -> Bytes {
        self.placement.host.total()
    }

    pub(crate) fn tokens_per_second(&self) -> Option<f64> {
        Some(self.speed.as_ref()?.generation)
    }

    pub(crate) fn prompt_speed(&self) -> Option<PromptSpeed> {
        self.speed.as_ref()?.prompt
    }

    /// That of one server.
    pub(crate) fn load(&self) -> Option<Throughput> {
        self.speed.as_ref()?.load
    }

    /// Whether the command names weights that nobody is known to have uploaded.
    pub(crate) fn lacks_weights(&self) -> bool {
        let lacks = |note: &Note| matches!(note, Note::MakeFile { .. } | Note::Placeholder { .. });
        self.command.is_none() || self.notes.iter().any(lacks)
    }
}

impl Note {
    pub(crate) fn remark(sentence: impl Into<Phrase>) -> Self {
        Self::Remark(sentence.into())
    }
}
