//! A document as Markdown that renders on the Hub and on GitHub.

use super::document::{Bar, Block, Cell, Column, Document, Item, Table};
use crate::text::printable;

pub(crate) fn render(document: &Document) -> String {
    let blocks = document.iter().map(|block| match block {
        Block::Headline(sentences) => headline(sentences),
        Block::Title(name, about) => format!("## {}\n\n{}", escaped(name), escaped(about)),
        Block::Heading(text) => format!("**{}**", escaped(text)),
        Block::Text(text) | Block::Note(text) => escaped(text),
        Block::Warning(text) => format!("> **Warning:** {}", escaped(text)),
        Block::Table(it) => table(it),
        Block::Items(list) => list.iter().map(item).collect::<Vec<_>>().join("\n"),
        Block::Bars(list) => table(&as_table(list)),
        Block::Code(language, lines) => code(language, lines),
        Block::Command(command) => fenced(command, ""),
    });
    blocks.collect::<Vec<_>>().join("\n\n") + "\n"
}

fn headline(sentences: &[String]) -> String {
    let paragraphs = sentences.iter().enumerate().map(|(index, sentence)| {
        if index == 0 { format!("**{}**", escaped(sentence)) } else { escaped(sentence) }
    });
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let header = line(table.columns.iter().map(|column| escaped(&column.name)).collect());
    let dashes = table.columns.iter().map(|it| if it.is_numeric { "---:" } else { "---" });
    let rule = line(dashes.map(str::to_owned).collect());
    let cell = |cell: &Cell| match &cell.link {
        Some(link) => format!("[{}]({link})", escaped(&cell.plain())),
        None => escaped(&cell.plain()),
    };
    let rows = table.rows.iter().map(|row| line(row.iter().map(cell).collect()));
    [header, rule].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

fn item(item: &Item) -> String {
    let command = item.command.as_ref().map(|command| format!("\n{}", fenced(command, "  ")));
    let (label, text) = (escaped(&item.label), escaped(&item.text));
    format!("- **{label}:** {text}{}", command.unwrap_or_default())
}

fn as_table(bars: &[Bar]) -> Table {
    let mut names: Vec<&str> = Vec::new();
    for part in bars.iter().flat_map(|bar| &bar.parts) {
        names.extend((!names.contains(&part.name.as_str())).then_some(part.name.as_str()));
    }
    let row = |bar: &Bar| {
        let figure =
            |name: &&str| bar.parts.iter().find(|it| it.name == *name).map_or("-", |it| &it.figure);
        [&*bar.label]
            .into_iter()
            .chain(names.iter().map(figure))
            .chain([&*bar.caption])
            .map(Cell::from)
            .collect()
    };
    let parts = names.iter().copied().map(Column::figures);
    let columns =
        [Column::words("card")].into_iter().chain(parts).chain([Column::words("total")]).collect();
    Table::new(columns, bars.iter().map(row).collect(), 1)
}

/// The command is one line that starts with a program's name, so it cannot close the fence.
fn fenced(command: &str, indent: &str) -> String {
    format!("{indent}```sh\n{indent}{}\n{indent}```", printable(command))
}

/// Each line starts with this program's own text, so none can close the fence.
fn code(language: &str, lines: &[String]) -> String {
    let lines: Vec<_> = lines.iter().map(|line| printable(line)).collect();
    format!("```{language}\n{}\n```", lines.join("\n"))
}

fn escaped(text: &str) -> String {
    let chars: Vec<_> = printable(text).chars().collect();
    let is_word =
        |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let pieces = chars.iter().enumerate().map(|(at, &c)| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        // Inside a word, as in Q4_K_M, it is no emphasis.
        '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => c.to_string(),
        '-' | '+' | '#' | '=' if at == 0 && chars.len() > 1 => format!("\\{c}"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    });
    pieces.collect()
}
