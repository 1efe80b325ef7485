//! Tells a callback whose call it serves, on whichever of the Engine's threads it runs.
//!
//! Bindings need this: their callbacks belong to the caller's event loop, and one Engine has many callers.

use std::any::Any;
use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

type Caller = Arc<dyn Any + Send + Sync>;

thread_local! {
    static CALLER: RefCell<Option<Caller>> = const { RefCell::new(None) };
}

/// Declares whom this thread works for, and with it every thread that the Engine starts from here.
pub fn work_for(caller: impl Any + Send + Sync) {
    CALLER.set(Some(Arc::new(caller)));
}

/// Whom this thread works for.
pub fn caller<T: Any + Send + Sync>() -> Option<Arc<T>> {
    CALLER.with_borrow(Clone::clone)?.downcast().ok()
}

/// Starts a thread that works for the same caller as this one.
pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    let caller = CALLER.with_borrow(Clone::clone);
    thread::Builder::new().name(name.to_owned()).spawn(move || {
        CALLER.set(caller);
        work()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_engines_own_threads_inherit_the_caller() {
        work_for(7_u8);
        spawn("heir", || assert_eq!(caller::<u8>().as_deref(), Some(&7))).unwrap().join().unwrap();
        thread::spawn(|| assert_eq!(caller::<u8>(), None)).join().unwrap();
    }
}
