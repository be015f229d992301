//! One offline page that draws a result's nodes, relationships and paths beside its table.

mod picture;
mod schema;

use std::io::Write;

use itertools::Itertools;

use super::OutputError;
use super::table::{printable, summary, text};
use crate::{GraphDescription, QueryResult, QueryStream, Result, Value};
use picture::{Picture, outline};

const HEAD: &str = concat!(include_str!("head.html"), "<style>\n", include_str!("page.css"), "</style>\n<main>");
const SCRIPTS: &str = concat!(
    "<script>\n",
    include_str!("vendor/cytoscape.min.js"),
    "</script>\n<script>\n",
    include_str!("page.js"),
    "</script>\n"
);

/// A table as HTML, with a picture of the nodes, relationships and paths in it. It loads nothing from the network.
#[derive(Debug)]
pub struct Html {
    table: String,
    picture: Picture,
}

impl Html {
    /// The first rows of a result, and how many there are in all.
    pub fn of_result(result: &QueryResult, max_rows: usize) -> Result<Self> {
        let rows = result.slice(0, max_rows).rows()?;
        let mut picture = Picture::default();
        let body = rows.iter().map(|row| table_row(row, &mut picture)).join("");
        let table = table_start(result.columns()) + &body + &table_end(&summary(rows.len(), result.num_rows()));
        Ok(Self { table, picture })
    }

    /// A graph's tables, and the relationship types between them.
    pub fn of_schema(description: &GraphDescription) -> Self {
        schema::draw(description)
    }

    /// Whether there is a node or a relationship to draw.
    pub fn has_picture(&self) -> bool {
        !self.picture.is_empty()
    }

    /// A whole page.
    pub fn page(&self) -> String {
        format!("{HEAD}{}{}", self.table, page_end(&self.picture))
    }

    /// A part of another page, such as a notebook: the table alone, or the page in a frame if it has a picture.
    pub fn fragment(&self) -> String {
        if !self.has_picture() {
            return self.table.clone();
        }
        let page = self.page().replace('&', "&amp;").replace('"', "&quot;");
        let style = "width:100%;height:480px;border:0";
        format!(r#"<iframe title="Graph" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>"#)
    }
}

pub(super) fn write(mut stream: QueryStream, out: &mut impl Write) -> Result<(), OutputError> {
    write!(out, "{HEAD}{}", table_start(stream.columns()))?;
    let (mut picture, mut total) = (Picture::default(), 0);
    while let Some(batch) = stream.next_result() {
        for row in batch?.rows()? {
            out.write_all(table_row(&row, &mut picture).as_bytes())?;
            total += 1;
        }
    }
    Ok(write!(out, "{}{}", table_end(&summary(total, total)), page_end(&picture))?)
}

fn table_start(columns: &[impl AsRef<str>]) -> String {
    let names = columns.iter().map(|name| format!("<th>{}</th>", escaped(&printable(name.as_ref())))).join("");
    format!("<table><thead><tr>{names}</tr></thead><tbody>\n")
}

/// Also adds the row's graph values to the picture.
fn table_row(row: &[Value], picture: &mut Picture) -> String {
    let mut drawn = Vec::new();
    row.iter().for_each(|value| picture.add(value, &mut drawn));
    format!("{}{}</tr>\n", row_start(&drawn), row.iter().map(cell).join(""))
}

/// `drawn` are the numbers of the picture's elements that light up with this row.
fn row_start(drawn: &[usize]) -> String {
    if drawn.is_empty() { "<tr>".to_owned() } else { format!(r#"<tr data-drawn="{}">"#, drawn.iter().join(" ")) }
}

fn cell(value: &Value) -> String {
    let whole = escaped(&text(value));
    match (value, outline(value)) {
        (Value::Integer(_) | Value::Float(_), _) => format!(r#"<td class="number">{whole}</td>"#),
        (_, Some(outline)) => {
            format!("<td><details><summary>{}</summary>{whole}</details></td>", escaped(&printable(&outline)))
        }
        (_, None) => format!("<td>{whole}</td>"),
    }
}

fn table_end(note: &str) -> String {
    format!("</tbody></table><p>{note}</p>")
}

fn page_end(picture: &Picture) -> String {
    if picture.is_empty() {
        return "</main>\n".to_owned();
    }
    // Without a `<`, nothing in the data can end the element that holds it.
    let data = picture.to_json().to_string().replace('<', r"\u003c");
    let figure = include_str!("figure.html");
    format!("</main>\n{figure}<script type=\"application/json\" id=\"data\">{data}</script>\n{SCRIPTS}")
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
