//! Well-known file layouts that have no header. Their columns are named only in their documentation.

use anyhow::{Result, ensure};
use datafusion_cypher::preview::Sample;

use super::Source;
use crate::init::find::{Found, unpacked_name};

struct Layout {
    /// The file's name, without the number of a part.
    file: &'static str,
    /// What it holds, where its name does not say.
    stem: Option<&'static str>,
    delimiter: &'static str,
    columns: &'static str,
}

const fn layout(file: &'static str, delimiter: &'static str, columns: &'static str) -> Layout {
    Layout { file, stem: None, delimiter, columns }
}

const fn of(stem: &'static str, layout: Layout) -> Layout {
    Layout { stem: Some(stem), ..layout }
}

#[rustfmt::skip]
const FAMILIES: [(&str, &[Layout]); 3] = [
    ("MovieLens", &[
        of("ratings", layout("u.data", "\t", "user_id movie_id rating timestamp")),
        of("users", layout("u.user", "|", "user_id age gender occupation zip")),
        of("genres", layout("u.genre", "|", "name genre_id")),
        of("movies", layout("u.item", "|", "movie_id title release_date video_release_date imdb_url unknown action \
            adventure animation children comedy crime documentary drama fantasy film_noir horror musical mystery \
            romance sci_fi thriller war western")),
        layout("ratings.dat", "::", "user_id movie_id rating timestamp"),
        layout("tags.dat", "::", "user_id movie_id tag timestamp"),
        layout("users.dat", "::", "user_id gender age occupation zip"),
        layout("movies.dat", "::", "movie_id title genres"),
    ]),
    ("OpenFlights", &[
        layout("airports.dat", ",", AIRPORT),
        layout("airports-extended.dat", ",", AIRPORT),
        layout("airlines.dat", ",", "id name alias iata icao callsign country active"),
        layout("routes.dat", ",", "airline airline_id source_airport source_airport_id destination_airport \
            destination_airport_id codeshare stops equipment"),
        layout("planes.dat", ",", "name iata icao"),
        layout("countries.dat", ",", "name iso dafif"),
    ]),
    ("TPC-H", &[
        layout("region.tbl", "|", "r_regionkey r_name r_comment"),
        layout("nation.tbl", "|", "n_nationkey n_name n_regionkey n_comment"),
        layout("supplier.tbl", "|", "s_suppkey s_name s_address s_nationkey s_phone s_acctbal s_comment"),
        layout("customer.tbl", "|", "c_custkey c_name c_address c_nationkey c_phone c_acctbal c_mktsegment c_comment"),
        layout("part.tbl", "|", "p_partkey p_name p_mfgr p_brand p_type p_size p_container p_retailprice p_comment"),
        layout("partsupp.tbl", "|", "ps_partkey ps_suppkey ps_availqty ps_supplycost ps_comment"),
        layout("orders.tbl", "|", "o_orderkey o_custkey o_orderstatus o_totalprice o_orderdate o_orderpriority o_clerk \
            o_shippriority o_comment"),
        layout("lineitem.tbl", "|", "l_orderkey l_partkey l_suppkey l_linenumber l_quantity l_extendedprice l_discount \
            l_tax l_returnflag l_linestatus l_shipdate l_commitdate l_receiptdate l_shipinstruct l_shipmode l_comment"),
    ]),
];

const AIRPORT: &str = "id name city country iata icao latitude longitude altitude utc_offset dst timezone type source";

/// Names the columns if the file's name, delimiter and width are those of a known layout.
pub fn apply(found: &Found, sample: &Sample, source: &mut Source) -> Result<bool> {
    let name = unpacked_name(&found.first_file).replace(|c: char| c.is_ascii_digit(), "").replace("..", ".");
    let has_beside = |name: &str| found.first_file.with_file_name(name).exists();
    let is_split = name.starts_with('u') && (name.ends_with(".base") || name.ends_with(".test")) || name == "u.info";
    ensure!(!is_split || !has_beside("u.data"), "it only splits or counts the ratings of u.data");
    let first = &sample.rows[0];
    let fits = |layout: &&Layout| {
        let width = layout.columns.split(' ').count();
        // Each row of a `.tbl` file ends with a delimiter.
        let is_as_wide =
            sample.width == width || sample.width == width + 1 && first.last().is_some_and(String::is_empty);
        let has_header = layout.columns.split(' ').zip(first).any(|(name, cell)| cell.eq_ignore_ascii_case(name));
        layout.file == name && layout.delimiter == sample.delimiter && is_as_wide && !has_header
    };
    let known = FAMILIES.iter().find_map(|(family, layouts)| Some((family, layouts.iter().find(fits)?)));
    let Some((family, layout)) = known else { return Ok(false) };
    source.text.header = Some(false);
    source.text.columns = Some(layout.columns.split(' ').map(str::to_owned).collect());
    source.stem = layout.stem.unwrap_or(&source.stem).to_owned();
    // The titles of MovieLens 100K and 1M are in Latin-1. The later sets, which list no users, are in UTF-8.
    if name == "u.item" || name == "movies.dat" && has_beside("users.dat") {
        source.text.encoding = Some("latin1".to_owned());
    }
    source.doubts.push(format!("it has no header, and is taken to be {family}'s {}", layout.file));
    Ok(true)
}
