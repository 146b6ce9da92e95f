//! Which shell a pasted text was written for.

use super::{Pattern, Shell, pattern};

static POWERSHELL: Pattern = pattern!(
    r"(?im) `[ \t]*$|\$\{?env:|^\s*(\(\S+\) )?PS( [^>\n]*)?>|^& |if \(\$\?\)",
    r"|\b(Start-Process|Start-Sleep|Set-Content|PSNativeCommandArgumentPassing)\b",
);
static CMD: Pattern = pattern!(
    r#"(?im) \^[ \t]*$|(^|[&>] *)(set "?\w+=|start "")|%[a-z_]\w+%|^[a-z]:\\[^>\n]*>|^>\S+ echo "#,
);
static POSIX: Pattern = pattern!(
    r"(?m) \\[ \t]*$|(^|[;&] *)(\$ )?(export |sudo |source |printf |nohup |[A-Za-z_]\w*=)",
    r#"|'"'"'|'\\''"#
);
static WINDOWS_PATH: Pattern = pattern!(r#"(?im)\.exe\b|(^|[\s"'=])([a-z]:|\.\.?)\\\w"#);

impl Shell {
    /// The shell that the text shows signs of, or else `self`.
    pub(crate) fn of_text(self, text: &str) -> Self {
        let text = text.replace('\r', "\n");
        match self {
            _ if POWERSHELL.is_match(&text) => Self::PowerShell,
            _ if CMD.is_match(&text) => Self::Cmd,
            _ if POSIX.is_match(&text) => Self::Posix,
            Self::Posix if WINDOWS_PATH.is_match(&text) => Self::PowerShell,
            // To cmd, a single quote is a letter like any other.
            Self::Cmd if text.contains(" '") => Self::PowerShell,
            _ => self,
        }
    }
}
