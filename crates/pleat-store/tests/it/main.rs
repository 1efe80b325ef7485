//! One contract, run against every backend, and then what is particular to each.
#![cfg(test)]

/// Runs each case, a function of an empty store, against each backend. On PostgreSQL they share one server.
macro_rules! for_every_backend {
    ($($case:ident),* $(,)?) => {
        mod sqlite_file {$(
            #[test]
            fn $case() {
                let folder = tempfile::tempdir().unwrap();
                super::$case(&pleat_store::SqliteStore::open(&folder.path().join("pleat.db")).unwrap());
            }
        )*}
        mod sqlite_memory {$(
            #[test]
            fn $case() {
                super::$case(&pleat_store::SqliteStore::in_memory().unwrap());
            }
        )*}
        #[pleat_testkit::needs(postgres)]
        #[test]
        #[cfg(feature = "postgres")]
        fn postgres() {
            let server = pleat_testkit::postgres::Postgres::start();
            $(
                println!(stringify!($case));
                $case(&pleat_store::PostgresStore::connect(&server.fresh_database()).unwrap());
            )*
        }
    };
}

mod build;
mod contract;
mod full_disk;
#[cfg(feature = "postgres")]
mod postgres;
mod search;
mod sqlite;
