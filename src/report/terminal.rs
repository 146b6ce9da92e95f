//! A document for a terminal. It reads as well with its colours stripped.

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;

use super::document::{Bar, Block, Cell, Column, Document, Item, Table};
use crate::placement::Verdict;
use crate::text::printable;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const COMMAND: Style = AnsiColor::Cyan.on_default();
/// Longer lines of prose are hard to read, however wide the terminal is.
const WIDEST_PROSE: usize = 100;
const NARROWEST_PHRASE: usize = 24;
const WIDEST_BAR: usize = 60;
/// Each part differs in both, so that it can be told apart without colour.
const PARTS: [(char, AnsiColor); 7] = [
    ('█', AnsiColor::Blue),
    ('▓', AnsiColor::Green),
    ('▒', AnsiColor::Yellow),
    ('░', AnsiColor::Magenta),
    ('#', AnsiColor::Cyan),
    ('=', AnsiColor::Red),
    ('x', AnsiColor::BrightBlack),
];

pub(super) fn render(document: &Document, width: usize) -> String {
    let prose = width.min(WIDEST_PROSE);
    let mut lines = Vec::new();
    let mut previous = None;
    for block in document {
        use Block::{Bars, Heading, Items, Note, Table, Text, Title};
        let hangs_on = matches!(
            (previous.replace(block), block),
            (None, _)
                | (Some(Heading(_)), Items(_) | Bars(_) | Table(_))
                | (Some(Title(..) | Table(_) | Bars(_) | Text(_) | Note(_)), Note(_))
        );
        if !hangs_on {
            lines.push(String::new());
        }
        match block {
            Block::Headline(sentences) => {
                for (index, sentence) in sentences.iter().enumerate() {
                    let style = if index == 0 { BOLD } else { Style::new() };
                    lines.extend(wrapped(sentence, prose).iter().map(|line| styled(style, line)));
                }
            }
            Block::Title(name, about) => {
                lines.push(styled(BOLD, name));
                lines.extend(phrases(about, width));
            }
            Block::Heading(text) => {
                lines.extend(phrases(text, width).iter().map(|line| styled(BOLD, line)))
            }
            Block::Text(text) | Block::Warning(text) => lines.extend(wrapped(text, prose)),
            Block::Note(text) if text.is_empty() => {}
            Block::Note(text) => {
                lines.extend(wrapped(text, prose).iter().map(|line| styled(DIM, line)))
            }
            Block::Table(table) => lines.push(tables(table, width)),
            Block::Items(list) => lines.extend(items(list, prose)),
            Block::Bars(list) => lines.extend(list.iter().flat_map(|it| bar(it, prose))),
            // Not indented, since Python would refuse that.
            Block::Code(_, code) => lines.extend(code.iter().map(|line| styled(COMMAND, line))),
            // Never wrapped, so that it can be pasted.
            Block::Command(command) => lines.push(format!("  {}", styled(COMMAND, command))),
        }
    }
    lines.join("\n") + "\n"
}

fn styled(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// A command in backticks stays on one line, so that it can be copied.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    const UNBREAKABLE: &str = "\u{a0}";
    let options = textwrap::Options::new(width)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let text = printable(text);
    let pieces = text.split('`').enumerate().map(|(index, piece)| {
        if index % 2 == 1 { piece.replace(' ', UNBREAKABLE) } else { piece.to_owned() }
    });
    let text = pieces.collect::<Vec<_>>().join("`");
    textwrap::wrap(&text, options).iter().map(|line| line.replace(UNBREAKABLE, " ")).collect()
}

/// Wraps a line of facts between two of them.
fn phrases(text: &str, width: usize) -> Vec<String> {
    let facts = text.split(" · ").flat_map(|fact| wrapped(fact, width));
    joined_to_fit(facts.filter(|fact| !fact.is_empty()), " · ", width)
}

fn joined_to_fit(pieces: impl Iterator<Item = String>, between: &str, width: usize) -> Vec<String> {
    pieces.fold(Vec::new(), |mut lines: Vec<String>, piece| {
        match lines.last_mut() {
            Some(line)
                if display_width(line) + display_width(between) + display_width(&piece)
                    <= width =>
            {
                *line += &(between.to_owned() + &piece)
            }
            _ => lines.push(piece),
        }
        lines
    })
}

fn items(list: &[Item], width: usize) -> Vec<String> {
    let label_width = list.iter().map(|item| display_width(&item.label)).max().unwrap_or(0);
    let mut lines = Vec::new();
    for item in list {
        let text = wrapped(&item.text, width.saturating_sub(label_width + 4).max(20));
        let labels = [printable(&item.label)].into_iter().chain(std::iter::repeat(String::new()));
        lines.extend(
            labels.zip(text).map(|(label, line)| format!("  {label:label_width$}  {line}")),
        );
        lines
            .extend(item.command.iter().map(|command| format!("    {}", styled(COMMAND, command))));
    }
    lines
}

fn bar(bar: &Bar, width: usize) -> Vec<String> {
    let cells = width.saturating_sub(4).min(WIDEST_BAR);
    let column = |size| (bar.share(size) * cells as f64).round() as usize;
    let (mut drawn, mut filled, mut sum) = (String::new(), 0, crate::units::Bytes::ZERO);
    for (part, (glyph, colour)) in bar.parts.iter().zip(PARTS.into_iter().cycle()) {
        sum += part.bytes;
        drawn += &styled(colour.on_default(), &glyph.to_string().repeat(column(sum) - filled));
        filled = column(sum);
    }
    drawn += &styled(DIM, &"·".repeat(cells - filled));
    let legend = bar.parts.iter().zip(PARTS.into_iter().cycle()).map(|(part, (glyph, colour))| {
        format!(
            "{} {} {}",
            styled(colour.on_default(), &glyph.to_string()),
            printable(&part.name),
            part.figure
        )
    });

    let mut lines =
        vec![format!("{}: {}", printable(&bar.label), bar.caption), format!("[{drawn}]")];
    if sum > bar.capacity {
        lines.push(format!("{}^ the card ends", " ".repeat(column(bar.capacity))));
    }
    lines.extend(joined_to_fit(legend, "  ", width - 2));
    lines.into_iter().map(|line| format!("  {line}")).collect()
}

/// The table with the widest gaps that fit, or with taller rows, or else in several parts that
/// repeat its keys.
fn tables(table: &Table, width: usize) -> String {
    let header: Vec<_> = table.columns.iter().map(|column| styled(BOLD, &column.name)).collect();
    let widest_word = |at: usize| {
        let words = table.rows.iter().map(|row| Some(row[at].verdict.as_ref()?.1.len()));
        words.collect::<Option<Vec<_>>>().into_iter().flatten().max().unwrap_or(0)
    };
    let word_widths: Vec<_> = (0..header.len()).map(widest_word).collect();
    let rows = table
        .rows
        .iter()
        .map(|row| row.iter().zip(&word_widths).map(|(it, &width)| cell(it, width)).collect());
    let grid: Vec<Vec<_>> = [header].into_iter().chain(rows).collect();
    let widths: Vec<_> = (0..table.columns.len())
        .map(|at| grid.iter().map(|row| display_width(&row[at])).max().unwrap_or(0))
        .collect();

    let needs = |columns: &[usize], gap| {
        columns.iter().map(|&at| widths[at] + gap).sum::<usize>().saturating_sub(gap)
    };
    let all: Vec<_> = (0..widths.len()).collect();
    if let Some(gap) = [3, 2, 1].into_iter().find(|&gap| needs(&all, gap) <= width) {
        return drawn(table, &grid, &all, gap);
    }
    // Where the rows are named by phrases, wrapping those reads better than splitting the table.
    let room = width.saturating_sub(needs(&all[1..], 2) + 2);
    if room >= NARROWEST_PHRASE && table.rows.iter().any(|row| row[0].text.contains(' ')) {
        return drawn(table, &with_first_column_wrapped(table, grid, room), &all, 2);
    }
    if let Some(stacked) = with_verdicts_below(table) {
        return tables(&stacked, width);
    }
    let (keys, rest) = all.split_at(table.keys);
    let mut parts: Vec<Vec<usize>> = Vec::new();
    for &at in rest {
        match parts.last_mut() {
            Some(part) if needs(part, 2) + 2 + widths[at] <= width => part.push(at),
            _ => parts.push([keys, &[at]].concat()),
        }
    }
    parts.iter().map(|columns| drawn(table, &grid, columns, 2)).collect::<Vec<_>>().join("\n\n")
}

/// Each row on two lines, with a phrase's verdict under it, so that rigs stay side by side.
/// `None` if no phrase has a verdict.
fn with_verdicts_below(table: &Table) -> Option<Table> {
    let has_both = |(cell, column): (&Cell, &Column)| {
        !column.is_numeric && !cell.text.is_empty() && cell.verdict.is_some()
    };
    let mut rows = Vec::new();
    for row in &table.rows {
        let halves = |it @ (cell, _): (&Cell, &Column)| match has_both(it) {
            true => (cell.text.clone().into(), Cell { text: String::new(), ..cell.clone() }),
            false => (cell.clone(), Cell::default()),
        };
        let (upper, lower): (_, Vec<Cell>) = row.iter().zip(&table.columns).map(halves).unzip();
        rows.push(upper);
        rows.extend(lower.iter().any(|cell| cell.verdict.is_some()).then_some(lower));
    }
    (rows.len() > table.rows.len()).then(|| Table::new(table.columns.clone(), rows, table.keys))
}

fn with_first_column_wrapped(
    table: &Table,
    mut grid: Vec<Vec<String>>,
    width: usize,
) -> Vec<Vec<String>> {
    let rows = grid.split_off(1);
    for (mut cells, row) in rows.into_iter().zip(&table.rows) {
        for (index, line) in wrapped(&row[0].text, width - 2).into_iter().enumerate() {
            cells[0] = if index == 0 { line } else { format!("  {line}") };
            let blank = vec![String::new(); cells.len()];
            grid.push(std::mem::replace(&mut cells, blank));
        }
    }
    grid
}

fn drawn(table: &Table, grid: &[Vec<String>], columns: &[usize], gap: usize) -> String {
    let mut lines = vec![String::new(); grid.len()];
    for &at in columns {
        let width = grid.iter().map(|row| display_width(&row[at])).max().unwrap_or(0);
        let has_verdicts = table.rows.iter().all(|row| row[at].verdict.is_some());
        for (index, (line, row)) in lines.iter_mut().zip(grid).enumerate() {
            let spare = width - display_width(&row[at]);
            let before = match table.columns[at].is_numeric {
                // A heading stands over the middle of a figure and its verdict.
                true if index == 0 && has_verdicts => spare / 2,
                true => spare,
                false => 0,
            };
            *line += &[&" ".repeat(before), &*row[at], &" ".repeat(spare - before + gap)].concat();
        }
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}

fn cell(cell: &Cell, word_width: usize) -> String {
    let Some((verdict, word)) = &cell.verdict else { return printable(&cell.text) };
    let style = match verdict {
        Verdict::Fits => AnsiColor::Green.on_default(),
        Verdict::Tight => AnsiColor::Yellow.on_default(),
        Verdict::Offload => Style::new(),
        Verdict::No => AnsiColor::Red.on_default(),
    };
    let gap = if cell.text.is_empty() { "" } else { " " };
    let padding = " ".repeat(word_width.saturating_sub(word.len()));
    format!("{}{gap}{}{padding}", printable(&cell.text), styled(style, word))
}
