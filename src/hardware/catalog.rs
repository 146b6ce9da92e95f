//! Finds GPUs and rigs by name, among those of `gpus.toml` and of the user's own file.

use std::sync::Arc;

use super::entry::{self, GpuEntry};
use super::{Gpu, Rig, instances, macs, name};
use crate::error::{Result, usage};
use crate::units::Bytes;
use crate::{limits, text};

const DEFAULT_RIGS: [&str; 4] = ["8gb", "rtx4090", "rtx5090", "h100"];
/// Boards with two dies, which programs see as two GPUs: the board's key, and the die's name.
const TWO_DIE_BOARDS: [(&str, &str); 2] = [("mi250", "MI250 GCD"), ("mi250x", "MI250 GCD")];

/// The known GPUs.
#[derive(Clone, Debug)]
pub struct Catalog {
    /// Earlier entries win, and the user's come first.
    entries: Vec<GpuEntry>,
    /// How many of them are the user's.
    own: usize,
    #[cfg(feature = "native")]
    pub(super) prober: super::detect::Prober,
}

impl Catalog {
    /// The GPUs that come with the program.
    pub fn built_in() -> Self {
        Self {
            entries: entry::parse(include_str!("../../gpus.toml"))
                .expect("tests read the embedded catalog"),
            own: 0,
            #[cfg(feature = "native")]
            prober: Default::default(),
        }
    }

    /// Adds the GPUs of a user's file. One with a known name replaces that GPU, and keeps its aliases.
    #[cfg(feature = "native")]
    pub(crate) fn with_file(mut self, path: &str, toml: &str) -> Result<Self> {
        let mut own = entry::parse(toml).map_err(|cause| usage!("{path}: {cause}"))?;
        for entry in &mut own {
            let key = entry.keys[0].clone();
            for replaced in self.entries.extract_if(.., |known| known.keys[0] == key) {
                entry.inherit_speed(&replaced);
                entry.keys.extend(replaced.keys);
                entry.aliases.extend(replaced.aliases);
                entry.pci_ids.extend(replaced.pci_ids);
                entry.nvlink = entry.nvlink.or(replaced.nvlink);
            }
        }
        let count = own.len();
        own.append(&mut self.entries);
        Ok(Self { entries: own, own: count, ..self })
    }

    /// For what a model card has stored, which must still be read if it names a Mac with a memory that
    /// was never sold.
    #[cfg(feature = "native")]
    pub(crate) fn with_any_size(mut self) -> Self {
        self.entries.iter_mut().for_each(|entry| entry.sizes_gb.clear());
        self
    }

    /// Reads a rig's name: `rtx4090`, `2x H100 SXM`, `4090x2`, `rtx5090+rtx3090`, `24GB`,
    /// `Apple M3 Max 64GB`, `p5.48xlarge` or `cpu`.
    ///
    /// # Errors
    /// If a GPU is unknown, or the rig is empty or too large.
    pub fn rig(&self, typed: &str) -> Result<Rig> {
        let refuse = |why: &str| usage!("--gpu {typed}: {why}");
        let is_cpu = |name: &str| name.trim().eq_ignore_ascii_case("cpu");
        if is_cpu(typed) && self.gpu(typed).is_none() {
            return Ok(Rig { gpus: vec![Arc::new(Gpu::cpu())], ram: None });
        }
        // The Ryzen AI Max+ has a plus in its name.
        let is_one_gpu = typed.to_lowercase().contains("max+") && self.gpu(typed).is_some();
        let parts = if is_one_gpu { vec![typed] } else { typed.split('+').collect() };
        let mut gpus = Vec::new();
        for part in parts {
            let Some((gpu, count)) = self.counted_gpus(part) else {
                if is_cpu(part) {
                    return Err(refuse("the CPU is a rig of its own").with_hint(
                        "name only the GPUs: what they cannot hold is offloaded to RAM",
                    ));
                }
                if let Some(why) = self.why_never_sold(part) {
                    return Err(refuse(&why).with_hint("name the chip and its memory, as in \"M4 Pro 48GB\"; a new machine can go in a gpus.toml of your own"));
                }
                let nearest = self.nearest(part);
                return Err(refuse("no such GPU is known")
                    .with_hint(format_args!(
                        "the nearest are {nearest}; `vram-fit gpus` lists all, and a size such as 24GB works too"
                    ))
                    .with_page_hint(format_args!(
                        "the nearest are {nearest}, and a size such as 24GB works too"
                    )));
            };
            if count == 0 || count > limits::CARDS - gpus.len() {
                return Err(refuse(&format!("a rig has from 1 to {} GPUs", limits::CARDS)));
            }
            gpus.extend(std::iter::repeat_n(Arc::new(gpu), count));
        }
        Ok(Rig { gpus, ram: None })
    }

    pub(super) fn own_gpus(&self) -> impl Iterator<Item = Gpu> {
        self.entries[..self.own].iter().map(|entry| entry.gpu(entry.memory()))
    }

    pub(crate) fn default_rigs(&self) -> Result<Vec<Rig>> {
        DEFAULT_RIGS.iter().map(|name| self.rig(name)).collect()
    }

    /// The GPUs whose name, alias or vendor contains `word`, each with its aliases.
    pub(crate) fn search(&self, word: &str) -> Vec<(Gpu, &[String])> {
        let (key, word) = match instances::named(word) {
            Some((gpu, _)) => (name::key(gpu), String::new()),
            None => (name::key(word), word.trim().to_lowercase()),
        };
        let matches = |entry: &&GpuEntry| match key.as_str() {
            "" => {
                entry.name.to_lowercase().contains(&word)
                    || entry.vendor.is_some_and(|vendor| vendor.to_string() == word)
            }
            key => entry.keys.iter().any(|known| known.contains(key)),
        };
        let found = self.entries.iter().filter(matches);
        found.map(|entry| (entry.gpu(entry.memory()), entry.aliases.as_slice())).collect()
    }

    /// One GPU by its name, by its name and size, or by a size alone.
    pub(super) fn gpu(&self, typed: &str) -> Option<Gpu> {
        // A size comes first if it has a decimal point, which a key drops: 10.80 is no GTX 1080.
        let size = name::size(typed).map(|size| Gpu::of_size(name::gigabytes(size), size));
        if size.is_some() && typed.contains('.') {
            return size;
        }
        if let Some(entry) = self.entry(typed) {
            return Some(entry.gpu(entry.memory()));
        }
        let sold = self.with_stated_size(typed).find(|(entry, size)| entry.is_sold_with(*size));
        size.or(sold.map(|(entry, size)| entry.gpu(size)))
    }

    /// `RTX 6000` has been a Quadro, an Ada and a Blackwell, so the first must be called a Quadro.
    pub(super) fn entry(&self, typed: &str) -> Option<&GpuEntry> {
        let key = name::key(typed);
        let entry =
            self.entries.iter().find(|entry| entry.keys.contains(&key) && entry.may_be(typed))?;
        let has_successor = || self.entries.iter().any(|it| it.keys[0] == format!("{key}ada"));
        let is_vague = entry.name.starts_with("Quadro") && !typed.to_lowercase().contains("quadro");
        (!is_vague || !has_successor()).then_some(entry)
    }

    /// The entries of which `typed` is a name followed by a size, and that size.
    fn with_stated_size<'a>(
        &'a self,
        typed: &'a str,
    ) -> impl Iterator<Item = (&'a GpuEntry, Bytes)> {
        let key = name::key(typed);
        self.entries.iter().filter_map(move |entry| {
            let size =
                entry.keys.iter().find_map(|known| name::size_suffix(key.strip_prefix(known)?))?;
            entry.may_be(typed).then_some((entry, size))
        })
    }

    /// Those with this very revision of the device, or else those with any.
    #[cfg(feature = "native")]
    pub(super) fn with_pci_id(
        &self,
        vendor: super::Vendor,
        device: &str,
        revision: &str,
    ) -> Vec<&GpuEntry> {
        let with = |id: String| -> Vec<_> {
            self.entries
                .iter()
                .filter(|it| it.vendor == Some(vendor) && it.pci_ids.contains(&id))
                .collect()
        };
        Some(with(format!("{device}:{revision}")))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| with(device.into()))
    }

    /// Why a name that is not known is of no real machine, if it names a known product or chip.
    fn why_never_sold(&self, part: &str) -> Option<String> {
        let counted = name::counted_readings(part).into_iter().map(|(_, name)| name);
        counted.chain([part]).find_map(|typed| {
            let chip = match macs::chip_of(typed) {
                Some(Err(why)) => return Some(why),
                Some(Ok(chip)) => chip,
                None => typed.to_owned(),
            };
            let (entry, _) =
                self.with_stated_size(&chip).find(|(it, _)| !it.sizes_gb.is_empty())?;
            let sizes: Vec<_> = entry.sizes_gb.iter().map(u64::to_string).collect();
            Some(format!("the {} was sold only with {} GB", entry.name, sizes.join(", ")))
        })
    }

    /// The GPUs of one product: a GPU, a Mac, a board with two dies, or a cloud instance.
    fn product(&self, typed: &str) -> Option<(Gpu, usize)> {
        if let Some(gpu) = self.gpu(typed) {
            return Some((gpu, 1));
        }
        if let Some(chip) = macs::chip_of(typed) {
            return Some((self.gpu(&chip.ok()?)?, 1));
        }
        let board = TWO_DIE_BOARDS.iter().find(|(key, _)| *key == name::key(typed));
        let (name, count) = board.map(|&(_, die)| (die, 2)).or_else(|| instances::named(typed))?;
        Some((self.gpu(name)?, count))
    }

    /// A product, with or without a count before or after it.
    fn counted_gpus(&self, part: &str) -> Option<(Gpu, usize)> {
        // A key drops these signs, and `10*80` is no GTX 1080.
        if let (false, Some(found)) = (part.contains(['×', '*', ':']), self.product(part)) {
            return Some(found);
        }
        name::counted_readings(part).into_iter().find_map(|(count, name)| {
            let (gpu, each) = self.product(name)?;
            Some((gpu, count.saturating_mul(each)))
        })
    }

    /// The names most like one that is not known, joined for a message.
    fn nearest(&self, part: &str) -> String {
        let readings = name::counted_readings(part);
        // Every GPU's name has a number, so `rtx4099` is not 4,099 of an `rt`.
        let mut names = readings.iter().map(|&(_, name)| name);
        let typed = names.find(|name| name.contains(|c: char| c.is_ascii_digit())).unwrap_or(part);
        if text::contains_any(&typed.to_lowercase(), &["xlarge", "gpu-", "standard"]) {
            return text::nearest(typed, instances::all().map(|(name, ..)| (name, name)));
        }
        let known = self.entries.iter().map(|entry| (&*entry.keys[0], &*entry.name));
        text::nearest(&name::key(typed), known)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_and_alias_finds_its_own_gpu() {
        let catalog = Catalog::built_in();
        for entry in &catalog.entries {
            let gpu = entry.gpu(entry.memory());
            for name in [&entry.name, &gpu.name].into_iter().chain(&entry.aliases) {
                assert_eq!(catalog.rig(name).unwrap().name(), gpu.name, "{name}");
            }
        }
    }

    #[test]
    fn a_mac_that_was_never_sold_is_refused_with_what_was() {
        for (typed, words) in [
            ("M4 64GB", "16, 24, 32 GB"),
            ("2x Mac mini M2 Pro 64GB", "16, 32 GB"),
            ("MacBook Air M3 Max 64GB", "only with M1, M2"),
            ("Mac Studio 64GB", "name the chip"),
            ("MacBook Air M2 eGPU", "`egpu` is not understood"),
        ] {
            let error = Catalog::built_in().rig(typed).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }

    #[test]
    fn rigs_are_read_however_they_are_spelled() {
        let catalog = Catalog::built_in();
        for (typed, name) in [
            ("NVIDIA GeForce RTX 4090", "RTX 4090"),
            ("2 × rtx_4090", "2x RTX 4090"),
            ("4090x2", "2x RTX 4090"),
            ("RTX 4090 * 2", "2x RTX 4090"),
            ("H100:8", "8x H100 SXM"),
            ("h100-80gb", "H100 SXM"),
            ("2x7900xtx", "2x RX 7900 XTX"),
            ("7900xtx x2", "2x RX 7900 XTX"),
            ("4090+4090 + 3090", "2x RTX 4090 + RTX 3090"),
            ("m4 32gb", "Apple M4 32GB"),
            ("MacBook Air M2 16GB", "Apple M2 16GB"),
            ("16GB M1 MacBook Pro", "Apple M1 16GB"),
            ("MacBook Pro 14\" (M3 Pro) 36 GB RAM", "Apple M3 Pro 36GB"),
            ("macbook-pro-16-inch-m4-max-128gb", "Apple M4 Max 128GB"),
            ("2x Mac Studio M3 Ultra 256GB", "2x Apple M3 Ultra 256GB"),
            ("MacBook Air M2 24", "Apple M2 24GB"),
            ("MacBook Pro 16 M1 Max", "Apple M1 Max 32GB"),
            ("MacBook Air M3 8gb/512gb SSD", "Apple M3 8GB"),
            ("Mac Studio M3 Ultra 512GB 1TB", "Apple M3 Ultra 512GB"),
            ("MacBook Neo", "Apple A18 Pro 8GB"),
            ("Ryzen AI Max+ 395 128GB", "Strix Halo 128GB"),
            ("Quadro RTX 6000", "Quadro RTX 6000"),
            ("24", "24GB"),
            ("10.8", "10.8GB"),
            ("2x24GiB", "2x 24GB"),
            ("24GBx2", "2x 24GB"),
            ("2x24", "2x 24GB"),
            ("10*80", "10x 80GB"),
            ("24x2", "2x 24GB"),
            ("rtx 3060 12gb", "RTX 3060"),
            ("rtx 3060 8gb", "RTX 3060 8GB"),
            ("3070 mobile", "RTX 3070 Laptop"),
            ("4xMI250X", "8x MI250 GCD"),
            ("ml.g5.12xlarge", "4x A10G"),
            ("2x p5.48xlarge", "16x H100 SXM"),
            ("nc24ads_a100_v4", "A100 PCIe 80GB"),
            ("Cpu", "CPU"),
        ] {
            assert_eq!(catalog.rig(typed).unwrap().name(), name, "{typed}");
            assert_eq!(catalog.rig(name).unwrap().name(), name);
        }
        let refused = ["", "0x4090", "4090x0", "4097x4090", "0gb", "0", "970", "4095x2", "4090+"];
        for typed in refused
            .into_iter()
            .chain(["rtx 4090 48gb", "RTX 6000", "GTX 880M", "Tesla M4", "2xcpu", "cpu+4090"])
        {
            assert!(catalog.rig(typed).is_err(), "{typed}");
        }
    }
}
