//! This machine's rig, from what its drivers report.

mod amd;
mod apple;
mod nvidia;

use std::sync::Arc;

use super::{Catalog, Gpu, Rig, Vendor, name};
use crate::caveat::Caveats;
use crate::error::{Result, usage};
use crate::source::machine::Probe;
use crate::text;
use crate::units::Bytes;

impl Catalog {
    /// An engine runs on one vendor's GPUs at a time, so the first vendor that has any is taken.
    pub(crate) fn detected(&self, probe: &Probe, caveats: &mut Caveats) -> Result<Rig> {
        let mut gpus = nvidia::gpus(self, probe, caveats)?;
        if gpus.is_empty() {
            gpus = amd::gpus(self, &probe.amd);
        }
        if gpus.is_empty() {
            gpus.extend(probe.apple_sysctl.as_deref().and_then(|lines| apple::gpu(self, lines)));
        }
        if gpus.is_empty() {
            return Err(usage!(
                "--gpu auto found no GPU: nvidia-smi, AMD's driver and Apple's sysctl name none"
            )
            .with_hint(
                "name a GPU or a size, such as --gpu rtx4090 or --gpu 8gb, or use --gpu cpu",
            ));
        }
        Ok(Rig { gpus: gpus.into_iter().map(Arc::new).collect(), ram: probe.available_ram })
    }

    /// The catalog's GPU of this name and size, which knows its bandwidth, or else any of this size.
    fn named_or_sized(&self, name: &str, total: Bytes, vendor: Vendor) -> Gpu {
        let memory = Bytes::gib(total.get().div_ceil(Bytes::gib(1).get()).max(1));
        let known_as =
            if name.is_empty() { vendor.to_string().to_uppercase() } else { name.into() };
        let sized = format!("{known_as} {}", name::gigabytes(memory));
        let known =
            self.gpu(&sized).or_else(|| self.gpu(name)).filter(|gpu| gpu.vendor == Some(vendor));
        Gpu {
            vendor: Some(vendor),
            measured: true,
            ..known.unwrap_or_else(|| Gpu::of_size(text::printable(&sized), memory))
        }
    }
}

/// Each GPU's name, and its capacity and the memory in use in MiB.
#[cfg(test)]
fn summary(probe: &Probe) -> Vec<(String, u64, u64)> {
    let rig = Catalog::built_in().detected(probe, &mut Caveats::default()).unwrap();
    let gpus = rig.gpus.iter();
    gpus.map(|gpu| (gpu.name.clone(), gpu.capacity.get() >> 20, gpu.in_use.get() >> 20)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_with_no_gpu_is_an_error_that_offers_the_cpu() {
        let error =
            Catalog::built_in().detected(&Probe::default(), &mut Caveats::default()).unwrap_err();
        assert!(error.to_string().contains("no GPU") && error.hint().unwrap().contains("cpu"));
    }
}
