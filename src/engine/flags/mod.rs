//! An engine's flags: its table of them, and the one reader that holds a command to that table.
//!
//! The reader notes each fault at which the engine's own parser would stop, and mends it. The
//! figures are then those of the mended command, which is also where a correction starts from.

mod arguments;
mod checks;
mod config;
mod operands;
mod reader;
mod removed;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use self::arguments::{Argument, Arguments, Form, PORT};
pub(crate) use self::config::ConfigValue;
pub(in crate::engine) use self::reader::{Operands, Program};
pub(in crate::engine) use self::table::Syntax;
pub(crate) use self::table::{Role, Table};
