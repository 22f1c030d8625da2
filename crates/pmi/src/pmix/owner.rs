//! Which user is at the other end of a loopback connection. PMIx itself takes a client's word for it.

use std::io;
use std::net::Ipv4Addr;

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

/// The only state that counts: the kernel may give root as the owner of a socket that has been closed.
const ESTABLISHED: u8 = 1;

/// The owner of the socket that is connected from one port of 127.0.0.1 to another.
pub(super) fn owner(from: u16, to: u16) -> io::Result<u32> {
    // The table lists every connection of the node, which takes milliseconds, but needs no kernel module.
    ask_kernel(from, to).or_else(|_| {
        find_in_table(&std::fs::read_to_string("/proc/net/tcp")?, from, to).ok_or(io::ErrorKind::NotFound.into())
    })
}

/// One `inet_diag_req_v2`, as in sock_diag(7).
fn ask_kernel(from: u16, to: u16) -> io::Result<u32> {
    const BY_FAMILY: [u8; 2] = 20u16.to_ne_bytes();
    const STATE_AT: usize = 17;
    const USER_AT: usize = 80;
    let address = [Ipv4Addr::LOCALHOST.octets(), [0; 4], [0; 4], [0; 4]].concat();
    let header: [&[u8]; _] = [&72u32.to_ne_bytes(), &BY_FAMILY, &(libc::NLM_F_REQUEST as u16).to_ne_bytes(), &[0; 8]];
    let any_state: [&[u8]; _] = [&[libc::AF_INET as u8, libc::IPPROTO_TCP as u8, 0, 0], &[0xff; 4]];
    let connection: [&[u8]; _] = [&from.to_be_bytes(), &to.to_be_bytes(), &address, &address, &[0; 4], &[0xff; 8]];
    let request = [header.concat(), any_state.concat(), connection.concat()].concat();

    let kernel = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    )?;
    rustix::net::send(&kernel, &request, SendFlags::empty())?;
    let mut reply = [0; 256];
    let (length, _) = rustix::net::recv(&kernel, &mut reply, RecvFlags::DONTWAIT)?;
    match reply[..length].get(USER_AT..).and_then(<[u8]>::first_chunk) {
        Some(&user) if reply[4..6] == BY_FAMILY && reply[STATE_AT] == ESTABLISHED => Ok(u32::from_ne_bytes(user)),
        _ => Err(io::ErrorKind::NotFound.into()),
    }
}

fn find_in_table(table: &str, from: u16, to: u16) -> Option<u32> {
    let loopback = u32::from_ne_bytes(Ipv4Addr::LOCALHOST.octets());
    let connection = format!(": {loopback:08X}:{from:04X} {loopback:08X}:{to:04X} {ESTABLISHED:02X} ");
    table.lines().find(|line| line.contains(&connection))?.split_whitespace().nth(7)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn both_sources_know_our_own_connection_until_it_is_closed() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (from, to) = (client.local_addr().unwrap().port(), client.peer_addr().unwrap().port());
        let user = rustix::process::geteuid().as_raw();
        assert_eq!(owner(from, to).unwrap(), user);
        assert_eq!(find_in_table(&std::fs::read_to_string("/proc/net/tcp").unwrap(), from, to), Some(user));
        drop(client);
        assert!(owner(from, to).is_err());
    }
}
