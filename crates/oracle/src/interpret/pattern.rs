//! Matches a pattern by trying every node, and at each hop every relationship.

use itertools::Itertools;

use super::{Interpreter, Row, find, with};
use crate::tree::{Direction, Element, Group, Hop, Name, Path, Shortest};
use crate::value::{NoAnswer, Result, Value};

/// A match in the making.
#[derive(Clone)]
struct Walk {
    row: Row,
    /// The nodes of the current path.
    nodes: Vec<usize>,
    /// The relationships of all the clause's paths so far.
    used: Vec<usize>,
    /// Whether it may use them again.
    repeatable: bool,
}

impl Interpreter<'_> {
    pub(super) fn matches(&self, paths: &[Path], row: &Row) -> Result<Vec<Row>> {
        let repeatable = paths.iter().any(|path| path.repeatable);
        let mut walks = vec![Walk { row: row.clone(), nodes: Vec::new(), used: Vec::new(), repeatable }];
        for path in paths {
            walks = each(walks, |walk| self.path(path, &walk))?;
        }
        Ok(walks.into_iter().map(|walk| walk.row).collect())
    }

    fn path(&self, path: &Path, before: &Walk) -> Result<Vec<Walk>> {
        let mut walks = Vec::new();
        let known = path.start.name.and_then(|name| find(&before.row, name));
        for node in (0..self.graph.nodes.len()).filter(|node| known.is_none_or(|known| *known == Value::Node(*node))) {
            walks.extend(self.arrive(&path.start, Walk { nodes: vec![node], ..before.clone() })?);
        }
        // Unless a condition says otherwise, no shortest path goes on from a node that it has seen before.
        let is_simple =
            path.shortest.as_ref().is_some_and(|shortest| shortest.count.is_none() && shortest.condition.is_none());
        for hop in &path.hops {
            walks = each(walks, |walk| match &hop.group {
                Some(group) => self.repetitions(hop, group, walk),
                None => self.hop(hop, walk, is_simple),
            })?;
        }
        if let Some(name) = path.name {
            for walk in &mut walks {
                walk.row.push((name, Value::Path(walk.nodes.clone(), walk.used[before.used.len()..].to_vec())));
            }
        }
        match &path.shortest {
            Some(shortest) => self.shortest(shortest, path, &before.row, walks),
            None => Ok(walks),
        }
    }

    fn hop(&self, hop: &Hop, start: Walk, is_simple: bool) -> Result<Vec<Walk>> {
        self.raise_early_errors(hop, &start, is_simple)?;
        let (min, max) = hop.range.unwrap_or((1, Some(1)));
        let (earlier, mut walks, mut matches) = (start.used.len(), vec![start], Vec::new());
        for length in 0.. {
            for walk in walks.iter().filter(|_| length >= min) {
                let mut walked: Vec<Value> = walk.used[earlier..].iter().copied().map(Value::Relationship).collect();
                let value = if hop.range.is_some() { Value::List(walked) } else { walked.remove(0) };
                if let Some(walk) = bind(walk.clone(), hop.relationship.name, value) {
                    matches.extend(self.arrive(&hop.end, walk)?);
                }
            }
            walks.retain(|walk| !is_simple || walk.nodes.iter().all_unique());
            if walks.is_empty() || Some(length) == max {
                break;
            }
            walks = each(walks, |walk| self.onward(hop, &walk))?;
        }
        Ok(matches)
    }

    /// As docs/limits.md allows, a condition with a subquery may also fail on a step that follows a rejected one.
    fn raise_early_errors(&self, hop: &Hop, start: &Walk, is_simple: bool) -> Result<()> {
        if hop.each_step.as_ref().is_none_or(|(_, condition)| condition.is_plain() || !condition.can_fail()) {
            return Ok(());
        }
        let relationship = Element { property: None, ..hop.relationship.clone() };
        for walk in self.hop(&Hop { each_step: None, relationship, ..hop.clone() }, start.clone(), is_simple)? {
            for step in walk.used[start.used.len()..].iter().copied().map(Value::Relationship) {
                if self.fits(&hop.relationship, &step, &start.row)? {
                    self.may_take(hop, step, &start.row)?;
                }
            }
        }
        Ok(())
    }

    fn repetitions(&self, hop: &Hop, group: &Group, mut start: Walk) -> Result<Vec<Walk>> {
        let (min, max) = hop.range.unwrap_or((1, Some(1)));
        start.row.extend(group.variables.iter().map(|name| (name.of_each_repetition(), Value::List(Vec::new()))));
        let (mut walks, mut matches) = (vec![start], Vec::new());
        for repetitions in 0.. {
            for walk in walks.iter().filter(|_| repetitions >= min) {
                matches.extend(self.arrive(&hop.end, walk.clone())?);
            }
            if walks.is_empty() || Some(repetitions) == max {
                break;
            }
            walks = each(walks, |walk| self.repetition(group, walk))?;
        }
        Ok(matches)
    }

    /// The walks that are one repetition longer. The group's lists are at the end of their rows.
    fn repetition(&self, group: &Group, before: Walk) -> Result<Vec<Walk>> {
        let length = before.row.len();
        let mut walks = Vec::from_iter(self.arrive(&group.path.start, before)?);
        for hop in &group.path.hops {
            walks = each(walks, |walk| self.hop(hop, walk, false))?;
        }
        each(walks, |mut walk| {
            let Some(inside) = self.filter(vec![walk.row.clone()], group.condition.as_ref())?.pop() else {
                return Ok(Vec::new());
            };
            walk.row.truncate(length);
            for (name, (_, list)) in group.variables.iter().zip(&mut walk.row[length - group.variables.len()..]) {
                let (Some(item), Value::List(items)) = (find(&inside, *name), list) else {
                    return Err(NoAnswer::Invalid);
                };
                items.push(item.clone());
            }
            Ok(vec![walk])
        })
    }

    /// The walks that are one relationship longer. A loop counts once, even without a direction.
    fn onward(&self, hop: &Hop, walk: &Walk) -> Result<Vec<Walk>> {
        let here = walk.nodes[walk.nodes.len() - 1];
        let mut longer = Vec::new();
        for (number, relationship) in self.graph.relationships.iter().enumerate() {
            let next = match hop.direction {
                Direction::Right | Direction::Either if relationship.source == here => relationship.target,
                Direction::Left | Direction::Either if relationship.target == here => relationship.source,
                _ => continue,
            };
            let step = Value::Relationship(number);
            if (walk.repeatable || !walk.used.contains(&number))
                && self.fits(&hop.relationship, &step, &walk.row)?
                && self.may_take(hop, step, &walk.row)?
            {
                self.step()?;
                let mut walk = walk.clone();
                walk.nodes.push(next);
                walk.used.push(number);
                longer.push(walk);
            }
        }
        Ok(longer)
    }

    fn may_take(&self, hop: &Hop, step: Value, row: &Row) -> Result<bool> {
        let (Some((name, condition)), Some(_)) = (&hop.each_step, hop.range) else { return Ok(true) };
        Ok(self.value(condition, &with(row, *name, step))?.truth()? == Some(true))
    }

    fn arrive(&self, pattern: &Element, walk: Walk) -> Result<Option<Walk>> {
        let node = Value::Node(walk.nodes[walk.nodes.len() - 1]);
        if !self.fits(pattern, &node, &walk.row)? {
            return Ok(None);
        }
        bind(walk, pattern.name, node).map(|walk| self.step().map(|()| walk)).transpose()
    }

    fn fits(&self, pattern: &Element, element: &Value, row: &Row) -> Result<bool> {
        let contents = self.graph.contents(element)?;
        let found = pattern.labels.iter().filter(|label| contents.has_label(label)).count();
        let has_labels = found == pattern.labels.len() || (found > 0 && !pattern.needs_all_labels);
        let Some((name, value)) = &pattern.property else { return Ok(has_labels) };
        Ok(has_labels && contents.property(name).equals(&self.value(value, row)?)? == Some(true))
    }

    fn shortest(&self, shortest: &Shortest, path: &Path, before: &Row, walks: Vec<Walk>) -> Result<Vec<Walk>> {
        let mut allowed = Vec::new();
        for walk in walks {
            if !self.filter(vec![walk.row.clone()], shortest.condition.as_deref())?.is_empty() {
                allowed.push(walk);
            }
        }
        let by_ends = allowed.into_iter().into_group_map_by(|walk| (walk.nodes[0], walk.nodes[walk.nodes.len() - 1]));
        let mut chosen = Vec::new();
        for (_, rivals) in by_ends.into_iter().sorted_by_key(|(ends, _)| *ends) {
            let mut wanted = shortest.count.unwrap_or(1);
            let by_length = rivals.into_iter().into_group_map_by(|walk| walk.used.len());
            for (length, mut tied) in by_length.into_iter().sorted_by_key(|(length, _)| *length) {
                if wanted == 0 {
                    break;
                }
                if !shortest.all && tied.len() > wanted {
                    // The other variables must not tell which were chosen.
                    let others = |walk: &Walk| {
                        walk.row[before.len()..]
                            .iter()
                            .filter(|(name, _)| Some(*name) != path.name)
                            .cloned()
                            .collect_vec()
                    };
                    if !tied.iter().map(others).all_equal() {
                        return Err(NoAnswer::Undetermined);
                    }
                    tied.truncate(wanted);
                    tied.iter_mut()
                        .for_each(|walk| walk.row.extend(path.name.map(|name| (name, Value::TiedPath(length)))));
                }
                wanted -= if shortest.all { 1 } else { tied.len() };
                chosen.extend(tied);
            }
        }
        Ok(chosen)
    }
}

/// Gives the variable its value, or checks the one that it has.
fn bind(mut walk: Walk, name: Option<Name>, value: Value) -> Option<Walk> {
    let Some(name) = name else { return Some(walk) };
    match find(&walk.row, name) {
        Some(known) if *known != value => return None,
        Some(_) => {}
        None => walk.row.push((name, value)),
    }
    Some(walk)
}

fn each(walks: Vec<Walk>, extend: impl FnMut(Walk) -> Result<Vec<Walk>>) -> Result<Vec<Walk>> {
    walks.into_iter().map(extend).flatten_ok().collect()
}

pub(super) fn names(path: &Path) -> impl Iterator<Item = Name> {
    let hops = path.hops.iter().flat_map(|hop| [hop.relationship.name, hop.end.name]);
    let groups = path.hops.iter().flat_map(|hop| &hop.group).flat_map(|group| &group.variables);
    let lists = groups.map(|name| name.of_each_repetition());
    [path.name, path.start.name].into_iter().chain(hops).flatten().chain(lists)
}
