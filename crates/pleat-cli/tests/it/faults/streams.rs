//! Trouble at either end of a reply to a folded request.

use std::io::{self, Read};
use std::thread;
use std::time::Duration;

use pleat_testkit::{Dialect, Fault};

use super::agent::Agent;
use super::rig::Rig;

with_each_store!(
    an_upstream_that_stalls_or_drops_is_never_taken_for_a_whole_reply,
    a_slow_reader_gets_every_byte_and_holds_up_nobody,
);

fn an_upstream_that_stalls_or_drops_is_never_taken_for_a_whole_reply(mut rig: Rig) {
    let _summarizer = rig.separate_summarizer();
    let (_patient, patient_url) = rig.serve();
    let (_hasty, hasty_url) = rig.serve_with("--upstream-timeout 3s");
    let faults = [(Fault::Stall, Some(504)), (Fault::StallMidStream, None), (Fault::DropMidStream, None)];
    for (mut agent, (fault, status)) in Agent::team(&rig).into_iter().zip(faults) {
        rig.provider.queue_fault(fault.clone());
        let broken = agent.overflow().call(&hasty_url);
        assert_eq!(broken.ok().map(|answer| answer.response.status), status, "{fault:?}");

        assert_eq!(agent.succeed(&patient_url).action, "replay");
    }
    rig.provider.wait_until(|provider| provider.hangups() == 2);
    assert_eq!(rig.audit(), 3);
}

fn a_slow_reader_gets_every_byte_and_holds_up_nobody(mut rig: Rig) {
    let _summarizer = rig.separate_summarizer();
    let (_replica, url) = rig.serve();
    // More than the sockets on the way can hold, so that pleat has to wait for the client.
    let delta =
        format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{}\"}}}}]}}\n\n", "word ".repeat(20_000));
    let stream = delta.repeat(160) + "data: [DONE]\n\n";
    rig.provider.queue_fault(Fault::respond(200, &[("content-type", "text/event-stream")], stream.clone()));

    let mut reply = Agent::new(&rig, Dialect::Chat).overflow().open(&url).unwrap();
    let mut received = Vec::new();
    for mut other in Agent::team(&rig) {
        io::copy(&mut reply.by_ref().take(100), &mut received).unwrap();
        other.overflow().succeed(&url);
    }
    while io::copy(&mut reply.by_ref().take(100_000), &mut received).unwrap() > 0 {
        thread::sleep(Duration::from_millis(3));
    }

    assert!(received == stream.as_bytes(), "{} bytes of {}", received.len(), stream.len());
    assert_eq!(rig.audit(), 1 + Dialect::ALL.len());
}
