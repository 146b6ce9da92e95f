//! The calculator page's back end. [`Calculator`] answers the page's calls, both in
//! `vram-fit serve` and in the static site's WebAssembly; the other modules are the web server.

mod calculator;
mod form;
#[cfg(feature = "cli")]
mod guard;
mod loaded;
#[cfg(feature = "cli")]
mod server;
#[cfg(test)]
mod typescript;
mod wording;

pub use self::calculator::{Calculator, ModelReader};
#[cfg(feature = "cli")]
pub(crate) use self::server::run;
