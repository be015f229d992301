//! Corrects a file's footer, so that any reader that is given it finds the right columns, types and rows.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, IntervalUnit, Schema, TimeUnit};
use arrow::ipc::convert::try_schema_from_ipc_buffer;
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, LogicalType, Type as PhysicalType};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaData};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr};

use super::intervals::STORED_INTERVAL;

/// Whether a table's field is stored in this column or member of a file.
pub(crate) type IsStoredIn<'a> = &'a (dyn Fn(&Field, &Type) -> bool + Sync);

#[derive(Debug, Clone)]
pub(super) struct Footer {
    pub reader: ArrowReaderMetadata,
    /// Whether it differs from what the file says.
    pub is_rewritten: bool,
    /// For each leaf column, whether it holds intervals, which are read as their bytes.
    intervals: Vec<bool>,
}

impl Footer {
    pub fn corrected(found: ArrowReaderMetadata) -> Result<Self> {
        let file = found.metadata().file_metadata();
        let columns = file.schema_descr().columns();
        let intervals = columns.iter().map(|column| column.converted_type() == ConvertedType::INTERVAL).collect();
        let written = written_schema(file).map(|schema| leaves(schema.fields())).unwrap_or_default();
        let mut positions = 0..;
        let fields = map_leaves(found.schema().fields(), &mut |leaf| {
            let position = positions.next().unwrap_or_default();
            columns
                .get(position)
                .map_or_else(|| leaf.clone(), |column| corrected_type(leaf, column, written.get(position)))
        });
        // The reader takes a total that is too low for the size of its batches, and for a total of 0 gives no rows.
        let is_right = fields == *found.schema().fields() && total_rows(found.metadata())? == file.num_rows();
        let root = with_plain_leaves(&file.schema_descr().root_schema_ptr());
        let footer = Self { reader: found, is_rewritten: false, intervals };
        if is_right { Ok(footer) } else { footer.rewritten(Arc::new(SchemaDescriptor::new(root?)), fields) }
    }

    /// Gives columns and members the names of the `fields` that they store. The others get names that no field has.
    pub fn renamed(self, fields: &Fields, is_stored_in: IsStoredIn) -> Result<Self> {
        let before = self.reader.parquet_schema().root_schema_ptr();
        let root = rename_members(&before, before.name(), fields, is_stored_in)?;
        if root == before {
            return Ok(self);
        }
        let (descriptor, mut types) =
            (Arc::new(SchemaDescriptor::new(root)), leaves(self.reader.schema().fields()).into_iter());
        let fields = parquet_to_arrow_schema(&descriptor, None)?.fields;
        self.rewritten(descriptor, map_leaves(&fields, &mut |leaf| types.next().unwrap_or_else(|| leaf.clone())))
    }

    /// The columns as they are meant, which for intervals is not as they are read.
    pub fn fields(&self) -> Fields {
        let mut intervals = self.intervals.iter();
        map_leaves(self.reader.schema().fields(), &mut |leaf| match intervals.next() {
            Some(true) => DataType::Interval(IntervalUnit::MonthDayNano),
            _ => leaf.clone(),
        })
    }

    /// The number of rows of each row group.
    pub fn row_counts(&self) -> impl Iterator<Item = usize> {
        self.reader.metadata().row_groups().iter().map(|group| group.num_rows() as usize)
    }

    fn rewritten(self, descriptor: Arc<SchemaDescriptor>, fields: Fields) -> Result<Self> {
        let (metadata, file) = (self.reader.metadata(), self.reader.metadata().file_metadata());
        let types = KeyValue::new(ARROW_SCHEMA_META_KEY.to_owned(), encode_arrow_schema(&Schema::new(fields)));
        let (writer, orders) = (file.created_by().map(str::to_owned), file.column_orders().cloned());
        let file =
            FileMetaData::new(file.version(), total_rows(metadata)?, writer, Some(vec![types]), descriptor, orders);
        let metadata = Arc::new(ParquetMetaData::new(file, metadata.row_groups().to_vec()));
        Ok(Self {
            reader: ArrowReaderMetadata::try_new(metadata, ArrowReaderOptions::new())?,
            is_rewritten: true,
            ..self
        })
    }
}

fn total_rows(metadata: &ParquetMetaData) -> Result<i64> {
    let mut counts = metadata.row_groups().iter().map(|group| group.num_rows());
    let total = counts.try_fold(0_i64, |total, rows| total.checked_add(u32::try_from(rows).ok()?.into()));
    total.ok_or_else(|| ParquetError::General("a row group has an impossible number of rows".into()))
}

/// The Arrow schema that the writer has left in the footer.
fn written_schema(file: &FileMetaData) -> Option<Schema> {
    let entry = file.key_value_metadata()?.iter().find(|entry| entry.key == ARROW_SCHEMA_META_KEY)?;
    try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?).ok()
}

fn corrected_type(found: &DataType, column: &ColumnDescriptor, written: Option<&DataType>) -> DataType {
    use DataType::{Binary, Timestamp, Utf8};
    match (found, written) {
        _ if column.converted_type() == ConvertedType::INTERVAL => STORED_INTERVAL,
        (Binary, _) if is_enum(column.self_type()) => Utf8,
        // Nanoseconds end in 2262. Spark and Hive write microseconds, often with the year 9999 for "never".
        (Timestamp(TimeUnit::Nanosecond, zone), None) if column.physical_type() == PhysicalType::INT96 => {
            Timestamp(TimeUnit::Microsecond, zone.clone())
        }
        // Parquet has no seconds, and the reader drops the zone if the unit was changed in writing.
        (Timestamp(unit, Some(_)), Some(Timestamp(_, zone @ Some(_)))) => Timestamp(*unit, zone.clone()),
        _ => found.clone(),
    }
}

fn is_enum(leaf: &Type) -> bool {
    let info = leaf.get_basic_info();
    info.converted_type() == ConvertedType::ENUM || info.logical_type_ref() == Some(&LogicalType::Enum)
}

/// Makes each ENUM a string, so that its text is validated, and each INTERVAL bytes.
fn with_plain_leaves(node: &TypePtr) -> Result<TypePtr> {
    let info = node.get_basic_info();
    match node.as_ref() {
        Type::GroupType { fields, .. } => {
            group(node, node.name(), fields.iter().map(with_plain_leaves).collect::<Result<_>>()?)
        }
        _ if is_enum(node) => leaf(node, node.name(), ConvertedType::UTF8, Some(LogicalType::String)),
        _ if info.converted_type() == ConvertedType::INTERVAL => leaf(node, node.name(), ConvertedType::NONE, None),
        _ => Ok(Arc::clone(node)),
    }
}

fn rename_members(node: &Type, name: &str, fields: &Fields, is_stored_in: IsStoredIn) -> Result<TypePtr> {
    let member = |(position, member): (usize, &TypePtr)| match fields.iter().find(|field| is_stored_in(field, member)) {
        Some(field) => rename(member, field.name(), field.data_type(), is_stored_in),
        None => rename(member, &format!("<unused {position}>"), &DataType::Null, is_stored_in),
    };
    group(node, name, node.get_fields().iter().enumerate().map(member).collect::<Result<_>>()?)
}

fn rename(node: &Type, name: &str, data_type: &DataType, is_stored_in: IsStoredIn) -> Result<TypePtr> {
    let info = node.get_basic_info();
    let Type::GroupType { fields: members, .. } = node else {
        return leaf(node, name, info.converted_type(), info.logical_type_ref().cloned());
    };
    // A list or a map has a repeated group between it and its items.
    let items: Vec<&FieldRef> = match data_type {
        DataType::Struct(fields) => return rename_members(node, name, fields, is_stored_in),
        DataType::List(item) | DataType::LargeList(item) => vec![item],
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(pair) => pair.iter().collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    match members.as_slice() {
        [repeated] if repeated.is_group() && repeated.get_fields().len() == items.len() => {
            let item =
                |(stored, item): (&TypePtr, &FieldRef)| rename(stored, stored.name(), item.data_type(), is_stored_in);
            let items = repeated.get_fields().iter().zip(items).map(item).collect::<Result<_>>()?;
            group(node, name, vec![group(repeated, repeated.name(), items)?])
        }
        _ => group(node, name, members.clone()),
    }
}

fn group(like: &Type, name: &str, members: Vec<TypePtr>) -> Result<TypePtr> {
    let info = like.get_basic_info();
    let mut builder = Type::group_type_builder(name)
        .with_converted_type(info.converted_type())
        .with_logical_type(info.logical_type_ref().cloned())
        .with_id(info.has_id().then(|| info.id()))
        .with_fields(members);
    if info.has_repetition() {
        builder = builder.with_repetition(info.repetition());
    }
    Ok(Arc::new(builder.build()?))
}

fn leaf(like: &Type, name: &str, converted: ConvertedType, logical: Option<LogicalType>) -> Result<TypePtr> {
    let Type::PrimitiveType { basic_info: info, physical_type, type_length, scale, precision } = like else {
        return group(like, name, like.get_fields().to_vec());
    };
    let builder = Type::primitive_type_builder(name, *physical_type)
        .with_repetition(info.repetition())
        .with_converted_type(converted)
        .with_logical_type(logical)
        .with_id(info.has_id().then(|| info.id()));
    Ok(Arc::new(builder.with_length(*type_length).with_precision(*precision).with_scale(*scale).build()?))
}

fn leaves(fields: &Fields) -> Vec<DataType> {
    let mut all = Vec::new();
    map_leaves(fields, &mut |leaf| {
        all.push(leaf.clone());
        leaf.clone()
    });
    all
}

/// Changes the types that are not nested, in the order of a file's leaf columns.
pub(super) fn map_leaves(fields: &Fields, change: &mut dyn FnMut(&DataType) -> DataType) -> Fields {
    fields.iter().map(|field| map_field(field, change)).collect()
}

fn map_field(field: &Field, change: &mut dyn FnMut(&DataType) -> DataType) -> FieldRef {
    use DataType::*;
    Arc::new(field.clone().with_data_type(match field.data_type() {
        Struct(fields) => Struct(map_leaves(fields, change)),
        List(item) => List(map_field(item, change)),
        LargeList(item) => LargeList(map_field(item, change)),
        ListView(item) => ListView(map_field(item, change)),
        LargeListView(item) => LargeListView(map_field(item, change)),
        FixedSizeList(item, size) => FixedSizeList(map_field(item, change), *size),
        Map(entries, is_sorted) => Map(map_field(entries, change), *is_sorted),
        leaf => change(leaf),
    }))
}
