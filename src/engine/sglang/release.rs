//! What changed between SGLang's releases (`server_args.py`, and later `arg_groups/`).

use std::fmt;
use std::str::FromStr;

use crate::units::Bytes;

/// The 0.5 series changed its defaults from patch to patch, so all three numbers count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Release(u32, u32, u32);

impl Release {
    pub(super) const MODELLED: Self = Self(1, 0, 1);
    const LAST_OF_0_5: Self = Self(0, 5, 23);
    /// Earlier releases took the default fraction from a table.
    const OLDEST: Self = Self(0, 5, 5);

    pub(super) fn is_current(self) -> bool {
        self == Self::MODELLED
    }

    /// The default prefill chunk and largest decode graph. `is_wide` is tensor parallelism of 4 or more.
    pub(super) fn chunk_and_graph(self, total: Bytes, is_wide: bool) -> (u64, u64) {
        let graph = |narrow, wide| if is_wide { wide } else { narrow };
        match total.get() >> 30 {
            ..20 => (2048, 8),
            20..60 if self.is_current() => (4096, graph(128, 160)),
            20..35 if self >= Self(0, 5, 20) => (4096, graph(48, 160)),
            20..35 => (2048, graph(24, 80)),
            35..60 => (4096, graph(32, 160)),
            60..160 => (8192, graph(256, 512)),
            _ => (16384, 512),
        }
    }

    /// The largest decode graph under a limit on the running requests.
    pub(super) fn graph_for(self, usual: u64, running: u64) -> u64 {
        match self {
            Self(0, 5, ..22) => usual,
            Self(0, ..) => usual.min(running),
            _ => running,
        }
    }

    pub(super) fn captures_prefill_graphs(self) -> bool {
        self >= Self(0, 5, 10)
    }

    /// What the default fraction leaves for a draft.
    pub(super) fn draft_reserve(self) -> Bytes {
        Bytes::gib(match self {
            Self(0, 5, ..10) => 2,
            Self(0, 5, 10..14) => 4,
            _ => 0,
        })
    }

    /// Whether a request keeps two more copies of its recurrent state while batches overlap, and
    /// whether a limit on the running requests can fix the size of the sliding layers' pool.
    pub(super) fn has_newer_pools(self) -> bool {
        self >= Self(0, 5, 14)
    }

    pub(super) fn reserves_for_images(self) -> bool {
        self >= Self(0, 5, 18)
    }

    /// Whether the sliding layers of this model type get a smaller pool, where those of 1.0 do.
    pub(super) fn pools_windows_of(self, model_type: &str) -> bool {
        const WHOLE: [&str; 5] = ["gemma2", "gemma3", "shieldgemma2", "cohere2", "olmo"];
        self.is_current() || !WHOLE.iter().any(|start| model_type.starts_with(start))
    }

    /// The program, and its flag for the model if it has one.
    pub(super) fn program(self) -> &'static str {
        if self.is_current() {
            "sglang serve"
        } else {
            "python -m sglang.launch_server --model-path"
        }
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let version = text.trim().trim_start_matches('v');
        let mut numbers =
            version.split(|c: char| !c.is_ascii_digit()).map_while(|it| it.parse().ok());
        match (numbers.next(), numbers.next(), numbers.next()) {
            (Some(1), Some(0), _) => Ok(Self::MODELLED),
            (Some(0), Some(5), None) => Ok(Self::LAST_OF_0_5),
            (Some(0), Some(5), Some(patch))
                if (Self::OLDEST..=Self::LAST_OF_0_5).contains(&Self(0, 5, patch)) =>
            {
                Ok(Self(0, 5, patch))
            }
            _ => Err(format!(
                "SGLang is modelled at releases {} to {}, and {}",
                Self::OLDEST,
                Self::LAST_OF_0_5,
                Self::MODELLED
            )),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)?;
        if self.is_current() { Ok(()) } else { write!(f, ".{}", self.2) }
    }
}
