//! Lets a reader follow the numbers of sends, which are drawn before they commit and may commit in another order.
//!
//! Before it draws a number, a writer takes an advisory lock whose key is the highest number committed so far. Its
//! own will be higher, so a reader who stops at the lowest such key passes over nothing. The locks are shared, and
//! are only looked at: nobody ever waits for one.

/// The key is "pl" in its top 16 bits, to tell it from other programs' locks, and the number in the other 48.
pub(super) const ANNOUNCE: &str =
    "SELECT pg_advisory_xact_lock_shared((28780::bigint << 48) + coalesce(max(sequence), 0)) FROM sends";

/// The locks are read after the statement's snapshot is taken. So whoever holds a number below the highest
/// committed one is either among them, or has ended.
pub(super) const SETTLED: &str = "SELECT least(
        (SELECT coalesce(max(sequence), 0) FROM sends),
        (SELECT min(((classid::bigint & 65535) << 32) + objid::bigint) FROM pg_locks
         WHERE locktype = 'advisory' AND objsubid = 1 AND classid::bigint >> 16 = 28780
         AND database = (SELECT oid FROM pg_database WHERE datname = current_database())))";
