//! Result columns: ids become records with labels, types and properties.

use datafusion_cypher_udfs::{Function, Type, Value};

use super::Result;
use super::binder::Binder;
use crate::plan::{Access, Expr};

impl Binder<'_> {
    /// `value` with a record in place of each id. It is read several times, so it must be cheap.
    #[recursive::recursive]
    pub fn records(&mut self, value: Expr) -> Result<Expr> {
        let hides_elements = value.ty.holds_any() && !self.widened.is_empty();
        if !value.ty.holds_elements() && !hides_elements {
            return Ok(value);
        }
        match value.ty.clone() {
            Type::Node(_) => {
                let (id, labels) = (self.access(Access::ElementId, &value), self.access(Access::Labels, &value));
                Expr::call(Function::NodeRecord, vec![id, labels, self.record_properties(&value)?])
            }
            Type::Relationship(_) => {
                let ends = [Access::StartNode, Access::EndNode].map(|end| self.access(end, &value));
                let mut arguments = vec![self.access(Access::ElementId, &value), self.access(Access::Type, &value)];
                arguments.extend(ends.iter().map(|end| self.access(Access::ElementId, end)));
                arguments.push(self.record_properties(&value)?);
                Expr::call(Function::RelationshipRecord, arguments)
            }
            Type::Path(..) => {
                let nodes = self.records(Expr::call(Function::Nodes, vec![value.clone()])?)?;
                let relationships = self.records(Expr::call(Function::Relationships, vec![value])?)?;
                Expr::call(Function::PathRecord, vec![nodes, relationships])
            }
            Type::List(_) => self.map_items(value, Self::records),
            Type::Map(entries) => {
                let keys: Vec<String> = entries.iter().map(|(key, _)| key.clone()).collect();
                let entry = |key: &String| self.records(Expr::call(Function::Field(key.clone()), vec![value.clone()])?);
                let values = keys.iter().map(entry).collect::<Result<_>>()?;
                self.unless_null(value, Expr::call(Function::Map(keys), values)?)
            }
            Type::Any => {
                let (nodes, relationships) = self.widened.tables(self.catalog);
                let mut arguments = vec![value.clone()];
                for inside in [Function::NodesIn(nodes), Function::RelationshipsIn(relationships)] {
                    let ids = Expr::call(inside, vec![value.clone()])?;
                    arguments.extend([ids.clone(), self.records(ids)?]);
                }
                Expr::call(Function::Embed, arguments)
            }
            _ => Ok(value),
        }
    }

    fn record_properties(&self, element: &Expr) -> Result<Expr> {
        Ok(self.property_columns(element)?.unwrap_or_else(|| Expr::literal(Value::Null)))
    }
}
