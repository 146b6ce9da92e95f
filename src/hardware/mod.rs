//! GPUs and rigs: the catalog, the names that people type, and detection of this machine's own.

mod catalog;
#[cfg(feature = "native")]
mod detect;
mod entry;
mod gpu;
pub(crate) mod instances;
mod limit;
mod macs;
mod market;
mod metal;
mod name;
pub(crate) mod options;
mod prices;
mod rig;
mod speed_class;

pub use self::catalog::Catalog;
pub(crate) use self::gpu::{Gpu, Vendor};
pub(crate) use self::limit::LimitSetting;
pub(crate) use self::market::Market;
pub(crate) use self::prices::ListPrice;
pub use self::rig::Rig;
pub(crate) use self::rig::{CUDA_VISIBLE_DEVICES, PCI_ORDER};
pub(crate) use self::speed_class::SpeedClass;
