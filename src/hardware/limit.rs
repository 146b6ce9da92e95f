//! Raising the limit on how much of the system's memory an integrated GPU may use.

use std::sync::Arc;

use super::{Gpu, Rig, Vendor};
use crate::units::Bytes;

/// The setting that lets a GPU use more.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum LimitSetting {
    /// A command that holds until macOS restarts.
    Wired(String),
    /// The parameters of Linux's kernel that size an AMD GPU's GTT.
    Gtt(String),
}

impl Gpu {
    pub(crate) fn has_adjustable_limit(&self) -> bool {
        self.is_apple() || (self.unified && self.vendor == Some(Vendor::Amd))
    }

    /// The setting that gives it its present capacity.
    pub(crate) fn limit_setting(&self) -> LimitSetting {
        let (mib, pages) = (self.capacity.get() >> 20, self.capacity.get() >> 12);
        if self.is_apple() {
            LimitSetting::Wired(format!("sudo sysctl iogpu.wired_limit_mb={mib}"))
        } else {
            LimitSetting::Gtt(format!("amdgpu.gttsize={mib} ttm.pages_limit={pages}"))
        }
    }
}

impl Rig {
    /// The same machine under the highest limit that leaves the system room to work: a sixteenth of
    /// the RAM, and from 4 to 16 GiB. `None` if it has no such limit, or that is as high already.
    pub(crate) fn with_highest_limit(&self) -> Option<Self> {
        let [gpu] = self.gpus.as_slice() else { return None };
        let left_to_the_system = (gpu.memory / 16).clamp(Bytes::gib(4), Bytes::gib(16));
        let limit = Bytes::mib((gpu.memory - left_to_the_system).get() >> 20);
        if !gpu.has_adjustable_limit() || limit <= gpu.capacity {
            return None;
        }
        let gpus = vec![Arc::new(Gpu { capacity: limit, ..Gpu::clone(gpu) })];
        Some(Self { gpus, ram: self.ram })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::Catalog;

    #[test]
    fn only_a_mac_or_an_amd_chip_with_memory_to_spare_can_raise_its_limit() {
        let raised = |name| Catalog::built_in().rig(name).unwrap().with_highest_limit();
        let setting = |name| raised(name).unwrap().gpus[0].limit_setting();
        let wired = "sudo sysctl iogpu.wired_limit_mb=45056";
        assert_eq!(setting("M4 Pro 48GB"), LimitSetting::Wired(wired.into()));
        // 120 GiB, in MiB and in pages of 4 KiB.
        let gtt = "amdgpu.gttsize=122880 ttm.pages_limit=31457280";
        assert_eq!(setting("Strix Halo"), LimitSetting::Gtt(gtt.into()));
        for name in ["M1 8GB", "DGX Spark", "Arc 140V", "rx7900xtx", "cpu"] {
            assert!(raised(name).is_none(), "{name}");
        }
    }
}
