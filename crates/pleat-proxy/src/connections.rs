//! Accepts connections, drops those of clients that stall, and drains the rest at shutdown.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Sleep, sleep, timeout};

use crate::app::{App, Phase};
use crate::routes;

/// A connection keeps its buffer while it is idle, and there may be thousands. This also bounds a request's head.
const BUFFER_BYTES: usize = 64 * 1024;
/// How much the system may take in from a client on this machine before the proxy has read it. It is a limit, and
/// takes no memory until it is used.
const LOCAL_RECEIVE_BYTES: u32 = 4 * 1024 * 1024;

/// A listener on `address`, and the address that it got.
pub(crate) fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = socket_for(address, LOCAL_RECEIVE_BYTES)?;
    // A restart must not wait for the old connections to time out. On Windows this would share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let listener = socket.listen(1024)?;
    let bound = listener.local_addr()?;
    Ok((listener, bound))
}

/// A new connection starts with a small window, in which a long history arrives in steps. Setting a size ends that, but
/// also stops the system from growing the window. So it is set only on loopback, and only if it is granted in full.
fn socket_for(address: SocketAddr, receive_bytes: u32) -> io::Result<TcpSocket> {
    let new = if address.is_ipv4() { TcpSocket::new_v4 } else { TcpSocket::new_v6 };
    let socket = new()?;
    let is_granted = address.ip().to_canonical().is_loopback()
        && socket.set_recv_buffer_size(receive_bytes).is_ok()
        && socket.recv_buffer_size()? >= receive_bytes;
    if is_granted { Ok(socket) } else { new() }
}

pub(crate) async fn serve(app: Arc<App>, mut listener: TcpListener) {
    let router = routes::router(&app);
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            // Unlike the inherent method, this one outlasts errors such as a lack of file descriptors.
            (socket, _) = Listener::accept(&mut listener) => {
                connections.spawn(converse(Arc::clone(&app), router.clone(), socket));
            }
            Some(_) = connections.join_next() => {}
            () = app.reaches(Phase::Draining) => break,
        }
    }
    drop(listener);
    let finished = async { while connections.join_next().await.is_some() {} };
    if timeout(app.settings.limits.drain, finished).await.is_err() {
        tracing::warn!(connections = connections.len(), "cutting off calls that outlasted the drain");
        connections.shutdown().await;
    }
    app.enter(Phase::Stopped);
}

async fn converse(app: Arc<App>, router: Router, socket: TcpStream) {
    // Events must leave one by one. A socket that refuses this is closed, and fails below.
    let _ = socket.set_nodelay(true);
    let patience = app.settings.limits.client_patience;
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(
            TokioIo::new(WriteTimeoutSocket { socket, patience, blocked: None }),
            TowerToHyperService::new(router),
        );
    let mut connection = pin!(connection);
    let outcome = tokio::select! {
        outcome = connection.as_mut() => outcome,
        () = app.reaches(Phase::Draining) => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "a connection ended early");
    }
}

/// A socket whose writes fail once the client has read nothing for too long.
struct WriteTimeoutSocket {
    socket: TcpStream,
    patience: Duration,
    blocked: Option<Pin<Box<Sleep>>>,
}

impl WriteTimeoutSocket {
    fn timed<T>(&mut self, context: &mut Context<'_>, write: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if write.is_ready() {
            self.blocked = None;
            return write;
        }
        ready!(self.blocked.get_or_insert_with(|| Box::pin(sleep(self.patience))).as_mut().poll(context));
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, "the client stopped reading")))
    }
}

impl AsyncRead for WriteTimeoutSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl AsyncWrite for WriteTimeoutSocket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.socket).poll_write_vectored(context, slices);
        self.timed(context, write)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receive_buffer_is_set_only_on_loopback_and_only_in_full() {
        let size = |address: &str, wanted| {
            socket_for(address.parse().unwrap(), wanted).unwrap().recv_buffer_size().unwrap()
        };
        let usual = TcpSocket::new_v4().unwrap().recv_buffer_size().unwrap();
        assert!(size("127.0.0.1:0", usual + 4_096) > usual);
        assert_eq!(size("0.0.0.0:0", usual + 4_096), usual);
        #[cfg(target_os = "linux")]
        assert_eq!(size("127.0.0.1:0", i32::MAX.unsigned_abs()), usual);
    }
}
