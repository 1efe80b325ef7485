//! What servers suffer, done to a real `pleat serve` on loopback, with each store.
//!
//! Every test ends in [`Rig::audit`](rig::Rig::audit): each fold that the provider received still replays, the
//! originals behind it read back exactly, and the store verifies.

/// Makes two tests of each function that takes a [`Rig`](rig::Rig).
macro_rules! with_each_store {
    ($($case:ident $(needs $need:ident)?),+ $(,)?) => {$(
        mod $case {
            use crate::faults::rig::Rig;

            $(#[pleat_testkit::needs($need)])?
            #[test]
            fn on_sqlite() {
                super::$case(Rig::sqlite());
            }

            #[pleat_testkit::needs(postgres $(, $need)?)]
            #[test]
            fn on_postgres() {
                super::$case(Rig::postgres());
            }
        }
    )+};
}

mod agent;
mod audit;
mod crashes;
mod races;
mod rig;
mod storage;
mod streams;
