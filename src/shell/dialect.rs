//! Which shell a pasted text was written for.

use super::{Pattern, Shell, pattern};

static POWERSHELL: Pattern = pattern!(
    r"(?im) `[ \t]*$|\$\{?env:|^\s*(\(\S+\) )?PS( [^>\n]*)?>|^& |^\$\w+ *= |if \(\$\?\)",
    r"|\b(Start-Process|Start-Sleep|Set-Content|Set-Location|PSNativeCommandArgumentPassing)\b",
);
static CMD: Pattern = pattern!(
    r#"(?im) \^[ \t]*$|(^|[&>] *)(set "?\w+=|start "|cd /d |@echo )|^[a-z]:\\[^>\n]*>|^>\S+ echo "#,
);
/// These could be a date's format under sh, and a string to PowerShell.
static LIKELY_CMD: Pattern = pattern!(r#"(?im)%[a-z_]\w+%|^"[^"\n]*\.exe" "#);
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
            _ if LIKELY_CMD.is_match(&text) => Self::Cmd,
            Self::Posix if WINDOWS_PATH.is_match(&text) => Self::PowerShell,
            // To cmd, a single quote is a letter like any other.
            Self::Cmd if text.contains(" '") => Self::PowerShell,
            _ => self,
        }
    }
}
