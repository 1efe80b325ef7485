//! Where the live pages are. `pleat run` takes a free port and then gives the screen to its client, so it leaves the
//! address in the store.

use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pleat_context::Timestamp;
use pleat_context::store::{Note, Store};

use crate::clients::ProxyLink;
use crate::error::Result;
use crate::installation::Installable;

const PREFIX: &str = "page/";
/// A run that was killed leaves its note.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3_600);

/// The note of one run, which goes when this is dropped.
pub(crate) struct Announcement(Arc<dyn Store>, String);

impl Announcement {
    pub(crate) fn new(store: Arc<dyn Store>, link: &ProxyLink, folder: &Path) -> Self {
        let key = format!("{PREFIX}{}", link.url);
        let value = folder.as_os_str().as_encoded_bytes().to_vec();
        let _the_client_runs_without =
            store.put_note(&Note { key: key.clone(), value, expires: Some(now() + LIFETIME) });
        Self(store, key)
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        let _it_expires = self.0.remove_note(&self.1);
    }
}

/// The page of the run in `folder`, or else of any run or installed service. Each shows the whole store.
pub(crate) fn find(store: &dyn Store, folder: &Path) -> Result<Option<String>> {
    let mut notes = store.notes(PREFIX, now())?;
    notes.sort_by_key(|note| note.value != folder.as_os_str().as_encoded_bytes());
    let runs =
        notes.iter().filter_map(|note| note.key.strip_prefix(PREFIX)?.strip_prefix("http://")?.parse().ok());
    let services =
        Installable::ALL.into_iter().filter_map(|client| Some(client.installation().ok()??.service?.listen));
    let live = runs.chain(services).find(|address| address.ip().is_loopback() && is_listening(address));
    Ok(live.map(|address| ProxyLink { url: format!("http://{address}"), folds: true }.page_url()))
}

pub(crate) fn is_listening(address: &SocketAddr) -> bool {
    TcpStream::connect_timeout(address, Duration::from_secs(1)).is_ok()
}

pub(crate) fn now() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_millisecond())
}
