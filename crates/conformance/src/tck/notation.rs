//! The TCK's notation for values. The engine's parser is not used, so that its faults cannot cancel out.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use datafusion_cypher::{Node, Path, Relationship, Value};

pub fn parse(text: &str) -> Result<Value> {
    let mut reader = Reader(text);
    let value = reader.value().with_context(|| format!("cannot read the value {text}"))?;
    ensure!(reader.0.trim().is_empty(), "cannot read the end of the value {text}");
    Ok(value)
}

pub fn parse_rows(rows: &[Vec<String>]) -> Result<Vec<Vec<Value>>> {
    rows.iter().map(|row| row.iter().map(|cell| parse(cell)).collect()).collect()
}

/// The text that is left.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn value(&mut self) -> Result<Value> {
        self.0 = self.0.trim_start();
        Ok(match self.0.chars().next() {
            Some('(') => self.node()?.into(),
            Some('[') if self.0.starts_with("[:") => self.relationship()?.into(),
            Some('[') => Value::List(self.sequence("[", Self::value, "]")?),
            Some('{') => self.map()?.into(),
            Some('<') => self.path()?.into(),
            Some(quote @ ('\'' | '"')) => self.string(quote)?.into(),
            _ => match self.take_while(|character| character.is_alphanumeric() || "+-.".contains(character)) {
                "null" => Value::Null,
                "true" => true.into(),
                "false" => false.into(),
                word => word.parse().map(Value::Integer).or_else(|_| word.parse().map(Value::Float))?,
            },
        })
    }

    fn string(&mut self, quote: char) -> Result<String> {
        let mut characters = self.0[1..].chars();
        let mut next = || characters.next().context("the string has no end");
        let mut text = String::new();
        loop {
            match next()? {
                '\\' => text.push(match next()? {
                    'n' => '\n',
                    't' => '\t',
                    character @ ('\\' | '\'' | '"') => character,
                    other => bail!("unknown escape \\{other}"),
                }),
                character if character == quote => break,
                character => text.push(character),
            }
        }
        self.0 = characters.as_str();
        Ok(text)
    }

    fn map(&mut self) -> Result<BTreeMap<String, Value>> {
        let entry = |reader: &mut Self| {
            let key = reader.name()?;
            reader.expect(":")?;
            Ok((key, reader.value()?))
        };
        Ok(self.sequence("{", entry, "}")?.into_iter().collect())
    }

    fn node(&mut self) -> Result<Node> {
        let (labels, properties) = self.element("(", ")")?;
        Ok(Node { id: String::new(), labels, properties })
    }

    fn relationship(&mut self) -> Result<Relationship> {
        let (types, properties) = self.element("[", "]")?;
        let [id, start, end] = <[String; 3]>::default();
        Ok(Relationship { id, rel_type: types.concat(), start, end, properties })
    }

    fn element(&mut self, open: &str, close: &str) -> Result<(Vec<String>, BTreeMap<String, Value>)> {
        self.expect(open)?;
        let mut names = Vec::new();
        while self.eat(":") {
            names.push(self.name()?);
        }
        let properties = if self.0.starts_with('{') { self.map()? } else { BTreeMap::new() };
        self.expect(close)?;
        Ok((names, properties))
    }

    /// Each node's id is its position, which is enough to record the directions.
    fn path(&mut self) -> Result<Path> {
        self.expect("<")?;
        let mut path = Path { nodes: Vec::new(), relationships: Vec::new() };
        loop {
            let (here, next) = (path.nodes.len().to_string(), (path.nodes.len() + 1).to_string());
            path.nodes.push(Node { id: here.clone(), ..self.node()? });
            if self.eat(">") {
                return Ok(path);
            }
            let (start, end, arrow_end) = if self.eat("<") { (next, here, "-") } else { (here, next, "->") };
            self.expect("-")?;
            path.relationships.push(Relationship { start, end, ..self.relationship()? });
            self.expect(arrow_end)?;
        }
    }

    fn sequence<T>(&mut self, open: &str, item: impl Fn(&mut Self) -> Result<T>, close: &str) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn name(&mut self) -> Result<String> {
        if !self.eat("`") {
            return Ok(self.take_while(|character| character.is_alphanumeric() || character == '_').to_owned());
        }
        let name = self.take_while(|character| character != '`');
        self.expect("`")?;
        Ok(name.to_owned())
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(|character| !wanted(character)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.eat(token), "expected `{token}` at `{}`", self.0);
        Ok(())
    }
}
