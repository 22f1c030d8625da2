//! Names that live exactly as long as the process that holds them: listening sockets in the abstract namespace.
//!
//! There is no file to clean up or tamper with. Anyone can take a free name, so a name proves nothing by itself;
//! the kernel tells who holds it.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use tokio::net::UnixStream;
use tokio::net::unix::UCred;

/// Takes `name`. The listener does not block.
pub fn hold(name: &str) -> io::Result<UnixListener> {
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// The names that start with `prefix`, sorted.
pub fn list(prefix: &str) -> Vec<String> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let names = table.lines().filter_map(|line| line.split_once(" @")).map(|(_, name)| name);
    let mut names: Vec<String> = names.filter(|name| name.starts_with(prefix)).map(String::from).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Connects to `name` without waiting, and tells who holds it.
pub fn call(name: &str) -> io::Result<(UnixStream, UCred)> {
    let socket =
        net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
    net::connect(&socket, &SocketAddrUnix::new_abstract_name(name.as_bytes())?)?;
    let stream = UnixStream::from_std(socket.into())?;
    stream.peer_cred().map(|holder| (stream, holder))
}
