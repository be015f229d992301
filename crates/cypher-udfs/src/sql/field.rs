use std::sync::Arc;

use arrow::array::{AsArray, new_empty_array};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::utils::take_function_args;
use datafusion_common::{Result, ScalarValue, internal_err, plan_err};
use datafusion_expr::{ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility};
use itertools::Itertools;

use crate::kernel::import::import_array;
use crate::kernel::structs::member;
use crate::kernel::udf::convert;
use crate::{Type, temporal};

/// `cypher_field(struct, name)`: the field of that name, in any letter case. Of a temporal value it is a component.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct CypherField(Signature);

impl CypherField {
    pub fn new() -> Self {
        Self(Signature::any(2, Volatility::Immutable))
    }
}

/// The Cypher type of one of SQL's temporal types, and the name of its component.
fn component<'a>(subject: &DataType, name: Option<&'a ScalarValue>) -> Option<(Type, &'a str)> {
    temporal::column_type(subject).filter(|_| !subject.is_nested()).zip(name?.try_as_str()?)
}

/// The position and type of the field.
fn find<'a>(subject: &'a DataType, name: Option<&ScalarValue>) -> Result<(usize, &'a DataType)> {
    let (DataType::Struct(fields), Some(name)) = (subject, name.and_then(ScalarValue::try_as_str).flatten()) else {
        return plan_err!("cypher_field takes a struct and a constant name, but its first argument is {subject}");
    };
    let lower_name = name.to_lowercase();
    let mut matches = fields.iter().positions(|field| field.name() == name).collect_vec();
    if matches.is_empty() {
        matches.extend(fields.iter().positions(|field| field.name().to_lowercase() == lower_name));
    }
    match matches[..] {
        [index] => Ok((index, fields[index].data_type())),
        [] => plan_err!("There is no field `{name}` among {}", fields.iter().map(|field| field.name()).join(", ")),
        _ => plan_err!(
            "The field `{name}` is ambiguous: it could be {}",
            matches.iter().map(|at| fields[*at].name()).join(" or ")
        ),
    }
}

impl ScalarUDFImpl for CypherField {
    fn name(&self) -> &str {
        "cypher_field"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of cypher_field depends on the name that it is given")
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let [subject, _] = take_function_args(self.name(), args.arg_fields)?;
        let name = args.scalar_arguments.get(1).copied().flatten();
        let data_type = match component(subject.data_type(), name) {
            Some((ty, name)) => temporal::component_type(&ty, name)?.data_type(),
            None => find(subject.data_type(), name)?.1.clone(),
        };
        Ok(Arc::new(Field::new(self.name(), data_type, true)))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [subject, name] = take_function_args(self.name(), args.args)?;
        let name = match name {
            ColumnarValue::Scalar(name) => name,
            // DataFusion's FFI repeats a constant for each row.
            ColumnarValue::Array(names) if names.is_empty() => {
                return Ok(ColumnarValue::Array(new_empty_array(args.return_field.data_type())));
            }
            ColumnarValue::Array(names) => ScalarValue::try_from_array(&names, 0)?,
        };
        if let Some((ty, name)) = component(&subject.data_type(), Some(&name)) {
            return convert(subject, |values| temporal::component_array(&import_array(values, &ty)?, &ty, name));
        }
        let (index, _) = find(&subject.data_type(), Some(&name))?;
        convert(subject, |structs| member(structs.as_struct(), index))
    }
}
