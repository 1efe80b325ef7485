//! Processes that die under load.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;
use std::{env, thread};

use super::agent::{Agent, under_load};
use super::rig::Rig;

const USUAL_KILLS: usize = 6;

with_each_store!(sigkills_at_random_moments_lose_nothing);

fn sigkills_at_random_moments_lose_nothing(mut rig: Rig) {
    let kills = env::var("PLEAT_TEST_KILLS").map_or(USUAL_KILLS, |kills| kills.parse().unwrap());
    // Otherwise a fold would wait some seconds for the lease of each writer that was killed.
    rig.flags("--set summarizer.wait=300ms");
    let mut agents = Agent::team(&rig);
    agents.iter_mut().for_each(|agent| _ = agent.overflow());
    for kill in 0..kills {
        // Some more die while they create the store, or recover it.
        if kill % 10 == 0 {
            let _starting = rig.spawn("");
            pause_up_to(Duration::from_millis(100));
        }
        let (replica, url) = rig.serve();
        under_load(&mut agents, &url, || {
            wait_for_calls(&rig, 1 + below(16) as usize);
            pause_up_to(Duration::from_millis(20));
            replica
        });
    }
    let (_replica, url) = rig.serve();
    agents.iter().for_each(|agent| _ = agent.succeed(&url));
    println!("{kills} kills, {} calls, {} folds", rig.provider.calls(), rig.audit());
}

#[pleat_testkit::needs(postgres)]
#[test]
fn a_replica_outlives_a_restart_and_a_crash_of_postgres() {
    let rig = Rig::postgres();
    let (postgres, (_replica, url)) = (rig.postgres.as_ref().unwrap(), rig.serve());
    let mut agents = Agent::team(&rig);
    let wait_for_folds = || {
        let before = rig.folds_received().len();
        rig.provider.wait_until(|_| rig.folds_received().len() >= before + 2);
    };
    under_load(&mut agents, &url, || {
        wait_for_folds();
        postgres.restart();
        wait_for_folds();
        postgres.crash();
        wait_for_folds();
    });
    rig.audit();
}

fn wait_for_calls(rig: &Rig, more: usize) {
    let wanted = rig.provider.calls() + more;
    rig.provider.wait_until(|provider| provider.calls() >= wanted);
}

fn pause_up_to(longest: Duration) {
    thread::sleep(longest * below(1_000) / 1_000);
}

/// No seed would make a run repeatable, since the scheduler decides what a kill interrupts.
fn below(bound: u32) -> u32 {
    RandomState::new().hash_one(()) as u32 % bound
}
