//! The well-known rules of thumb, beside this program's own figures.

mod answer;
mod compare;
mod formulas;
mod unused_options;

pub(crate) use self::answer::{Figure, RulesReport};
pub(crate) use self::compare::compare;
pub(crate) use self::formulas::Task;
