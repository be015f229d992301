//! What operators are assumed to cost. The unit is one row that an expansion lists, and only the ratios matter.

/// A node of a scan. Its id is a counter, so nothing is read.
pub(super) const SCAN_ROW: f64 = 0.3;
/// A row on either side of a hash join: its key is computed, hashed and compared.
pub(super) const HASH_ROW: f64 = 5.0;
/// A row that a join gives, which is copied from both sides.
pub(super) const JOINED_ROW: f64 = 2.0;
/// A look-up in a key index or a property index.
pub(super) const SEEK_PROBE: f64 = 3.0;
/// The binary search for one node in another's list.
pub(super) const CONNECT: f64 = 3.0;
/// A read that misses the processor's cache, on top of the read itself.
pub(super) const CACHE_MISS: f64 = 4.0;
/// A trail that a search lists. It keeps a stack, and tests each relationship against it.
pub(super) const TRAIL: f64 = 3.0;
/// A search from both ends meets after about the square root of one search's work, and keeps two frontiers.
pub(super) const BIDIRECTIONAL_STEP: f64 = 4.0;
/// The walk back from one end, by which a search with an automaton finds the shortest paths to it.
pub(super) const WALK_BACK: f64 = 30.0;
/// Matching an outer row with the result of its subquery.
pub(super) const JOIN_BACK: f64 = 2.0;
/// What an expansion that intersects lists spends on each row before it reads them.
pub(super) const INTERSECTION_START: f64 = 30.0;
/// An item of a sorted list that an intersection passes over.
pub(super) const INTERSECTED_ITEM: f64 = 0.3;
/// A row that is grouped by a node's id.
pub(super) const GROUPED_ROW: f64 = 2.0;
/// What a row costs more in a grouping whose table outgrows the cache, because no key's rows come together.
pub(super) const SCATTERED_GROUPING: f64 = 6.0;
/// What the steps after a region are assumed to cost for each row, so that fewer rows win a tie.
pub(super) const LATER_STEPS: f64 = 1.5;

/// Any filter: a comparison, and the copy of the rows that pass.
pub(super) const FILTER: f64 = 0.5;
/// A comparison of two ids inside an expansion, which copies nothing.
pub(super) const ID_COMPARISON: f64 = 0.3;
/// A test for a hop between two bound nodes, inside the expansion that has found one of them.
pub(super) const ADJACENCY_TEST: f64 = 1.0;
/// Fetching a value of a fixed width.
pub(super) const FETCH: f64 = 1.0;
/// Fetching a string: its offsets, then its bytes.
pub(super) const FETCH_STRING: f64 = 3.0;
/// A subquery or a lambda, which runs over several rows or items for each row.
pub(super) const NESTED_LOOP: f64 = 10.0;
