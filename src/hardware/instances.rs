//! Cloud instance types, by the GPUs that they have.

use super::Rig;

/// Each row is a GPU of the catalog, a count, and the instance types of AWS, Google Cloud and
/// Azure that have them. Of the types in one family, the smallest comes first.
#[rustfmt::skip]
const INSTANCES: &[(&str, usize, &[&str])] = &[
    ("T4", 1, &["g4dn.xlarge", "g4dn.2xlarge", "g4dn.4xlarge", "g4dn.8xlarge", "g4dn.16xlarge", "Standard_NC4as_T4_v3", "Standard_NC8as_T4_v3", "Standard_NC16as_T4_v3"]),
    ("T4", 4, &["g4dn.12xlarge", "Standard_NC64as_T4_v3"]),
    ("T4", 8, &["g4dn.metal"]),
    ("V100 16GB", 1, &["p3.2xlarge"]),
    ("V100 16GB", 4, &["p3.8xlarge"]),
    ("V100 16GB", 8, &["p3.16xlarge"]),
    ("V100 32GB", 8, &["p3dn.24xlarge"]),
    ("A10G", 1, &["g5.xlarge", "g5.2xlarge", "g5.4xlarge", "g5.8xlarge", "g5.16xlarge"]),
    ("A10G", 4, &["g5.12xlarge", "g5.24xlarge"]),
    ("A10G", 8, &["g5.48xlarge"]),
    ("A10", 1, &["Standard_NV36ads_A10_v5"]),
    ("A10", 2, &["Standard_NV72ads_A10_v5"]),
    ("L4", 1, &["g6.xlarge", "g6.2xlarge", "g6.4xlarge", "g6.8xlarge", "g6.16xlarge", "g2-standard-4", "g2-standard-8", "g2-standard-12", "g2-standard-16", "g2-standard-32"]),
    ("L4", 2, &["g2-standard-24"]),
    ("L4", 4, &["g6.12xlarge", "g6.24xlarge", "g2-standard-48"]),
    ("L4", 8, &["g6.48xlarge", "g2-standard-96"]),
    ("L40S", 1, &["g6e.xlarge", "g6e.2xlarge", "g6e.4xlarge", "g6e.8xlarge", "g6e.16xlarge"]),
    ("L40S", 4, &["g6e.12xlarge", "g6e.24xlarge"]),
    ("L40S", 8, &["g6e.48xlarge"]),
    ("RTX PRO 6000 Blackwell Server", 1, &["g7e.2xlarge", "g7e.4xlarge", "g7e.8xlarge", "g4-standard-48"]),
    ("RTX PRO 6000 Blackwell Server", 2, &["g7e.12xlarge", "g4-standard-96"]),
    ("RTX PRO 6000 Blackwell Server", 4, &["g7e.24xlarge", "g4-standard-192"]),
    ("RTX PRO 6000 Blackwell Server", 8, &["g7e.48xlarge", "g4-standard-384"]),
    ("A100 40GB", 1, &["a2-highgpu-1g"]),
    ("A100 40GB", 2, &["a2-highgpu-2g"]),
    ("A100 40GB", 4, &["a2-highgpu-4g"]),
    ("A100 40GB", 8, &["p4d.24xlarge", "a2-highgpu-8g", "Standard_ND96asr_v4"]),
    ("A100 40GB", 16, &["a2-megagpu-16g"]),
    ("A100 PCIe 80GB", 1, &["Standard_NC24ads_A100_v4"]),
    ("A100 PCIe 80GB", 2, &["Standard_NC48ads_A100_v4"]),
    ("A100 PCIe 80GB", 4, &["Standard_NC96ads_A100_v4"]),
    ("A100 SXM 80GB", 1, &["a2-ultragpu-1g"]),
    ("A100 SXM 80GB", 2, &["a2-ultragpu-2g"]),
    ("A100 SXM 80GB", 4, &["a2-ultragpu-4g"]),
    ("A100 SXM 80GB", 8, &["p4de.24xlarge", "a2-ultragpu-8g", "Standard_ND96amsr_A100_v4"]),
    ("H100 NVL", 1, &["Standard_NC40ads_H100_v5"]),
    ("H100 NVL", 2, &["Standard_NC80adis_H100_v5"]),
    ("H100 SXM", 1, &["p5.4xlarge", "a3-highgpu-1g"]),
    ("H100 SXM", 2, &["a3-highgpu-2g"]),
    ("H100 SXM", 4, &["a3-highgpu-4g"]),
    ("H100 SXM", 8, &["p5.48xlarge", "a3-highgpu-8g", "a3-megagpu-8g", "a3-edgegpu-8g", "Standard_ND96isr_H100_v5"]),
    ("H200", 8, &["p5en.48xlarge", "p5e.48xlarge", "a3-ultragpu-8g", "Standard_ND96isr_H200_v5"]),
    ("B200", 8, &["p6-b200.48xlarge", "a4-highgpu-8g"]),
    ("B300", 8, &["p6-b300.48xlarge"]),
    ("MI300X", 8, &["Standard_ND96isr_MI300X_v5"]),
];

#[derive(PartialEq)]
enum Provider {
    Aws,
    Google,
    Azure,
}

fn provider(instance: &str) -> Provider {
    if instance.starts_with("Standard_") {
        Provider::Azure
    } else if instance.contains('.') {
        Provider::Aws
    } else {
        Provider::Google
    }
}

/// The GPU and the count of an instance type. SageMaker's `ml.` and Azure's `Standard_` are optional.
pub(super) fn named(typed: &str) -> Option<(&'static str, usize)> {
    let key = |name: &str| {
        let name = name.trim().to_lowercase();
        name.trim_start_matches("ml.").trim_start_matches("standard_").to_owned()
    };
    let wanted = key(typed);
    let row = INSTANCES.iter().find(|(.., names)| names.iter().any(|name| key(name) == wanted));
    row.map(|&(gpu, count, _)| (gpu, count))
}

/// Every instance type, with its GPU and count.
pub(super) fn all() -> impl Iterator<Item = (&'static str, &'static str, usize)> {
    let rows = INSTANCES.iter();
    rows.flat_map(|&(gpu, count, names)| names.iter().map(move |&name| (name, gpu, count)))
}

pub(super) fn are_rented(gpu: &str) -> bool {
    INSTANCES.iter().any(|(name, ..)| *name == gpu)
}

/// Each provider's smallest instance type that has exactly this rig's GPUs.
pub(crate) fn holding(rig: &Rig) -> Vec<&'static str> {
    let Some(wanted) = rig.repeatable_gpu() else { return Vec::new() };
    let matching = all().filter(|&(_, gpu, count)| gpu == wanted.name && count == rig.gpus.len());
    let mut names: Vec<_> = matching.map(|(name, ..)| name).collect();
    names.dedup_by_key(|name| provider(name));
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::Catalog;

    #[test]
    fn every_instance_type_has_a_gpu_of_the_catalog() {
        let catalog = Catalog::built_in();
        for (name, gpu, count) in all() {
            let rig = catalog.rig(name).unwrap();
            assert_eq!((rig.gpus[0].name.as_str(), rig.gpus.len()), (gpu, count), "{name}");
        }
    }

    #[test]
    fn a_rig_is_offered_once_by_each_provider() {
        let offered = |name| holding(&Catalog::built_in().rig(name).unwrap());
        assert_eq!(offered("8xh100"), ["p5.48xlarge", "a3-highgpu-8g", "Standard_ND96isr_H100_v5"]);
        assert!(offered("3xh100").is_empty());
    }
}
