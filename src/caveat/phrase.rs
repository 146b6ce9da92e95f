//! A cause in an engine's own terms, whose sizes wait for the reader's unit.

use crate::units::Bytes;

/// Text with sizes in it. The [`phrase!`] macro joins the pieces.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Phrase(pub Vec<Fragment>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fragment {
    Text(String),
    Size(Bytes),
}

macro_rules! phrase {
    ($($piece:expr),+ $(,)?) => {
        $crate::caveat::Phrase(vec![$($crate::caveat::Fragment::from($piece)),+])
    };
}
pub(crate) use phrase;

impl<T: Into<String>> From<T> for Fragment {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl From<Bytes> for Fragment {
    fn from(size: Bytes) -> Self {
        Self::Size(size)
    }
}

impl<T: Into<String>> From<T> for Phrase {
    fn from(text: T) -> Self {
        phrase![text]
    }
}
