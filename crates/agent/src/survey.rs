//! This node's addresses, and tests of whether a peer's can be reached.

use std::fs;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use if_addrs::{IfAddr, Interface};
use ipnet::IpNet;
use rlaunch_core::network::{Address, Reach, Survey};
use rlaunch_core::wire::Probe;
use rustix::net;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

/// How long a peer may take to answer. A firewall that drops the probe costs a launch this much.
const PATIENCE: Duration = Duration::from_millis(800);

/// Answers probes with a token until it is dropped.
#[derive(Debug)]
pub struct Beacon(Arc<TcpListener>);

impl Drop for Beacon {
    fn drop(&mut self) {
        // Wakes the thread in `accept`.
        let _ = net::shutdown(&self.0, net::Shutdown::Read);
    }
}

/// Lists this node's addresses. If there is a choice among them, or `always`, also starts answering probes.
pub fn survey(always: bool) -> io::Result<(Survey, Option<Beacon>)> {
    let login = login_address();
    // Loopback's state is "unknown", as is a tunnel's.
    let down = |it: &Interface| !it.is_oper_up() && fact(&it.name, "operstate").as_deref() != Some("unknown");
    let link_local = |it: &Interface| it.ip().is_ipv6() && it.is_link_local();
    let address = |it: Interface| {
        let length = match &it.addr {
            IfAddr::V4(address) => address.prefixlen,
            IfAddr::V6(address) => address.prefixlen,
        };
        Some(Address {
            net: IpNet::new(it.ip(), length).ok()?,
            speed: 0,
            login: login == Some(it.ip()),
            interface: it.name,
        })
    };
    let interfaces =
        if_addrs::get_if_addrs()?.into_iter().filter(|it| !link_local(it) && (it.is_loopback() || !down(it)));
    let mut addresses: Vec<Address> = interfaces.filter_map(address).collect();

    let namespace = fs::metadata("/proc/self/ns/net").map_or(0, |it| it.ino());
    // Containers restored from one snapshot share both, so the addresses count too.
    let own: Vec<String> = addresses.iter().map(|address| address.net.to_string()).collect();
    let stack = format!("{} {namespace} {}", boot_id(), own.join(" "));

    let mut outer: Vec<_> = addresses.iter_mut().filter(|address| !address.net.addr().is_loopback()).collect();
    let choice = outer.len() > 1;
    if choice {
        for address in &mut outer {
            address.speed = fact(&address.interface, "speed").and_then(|speed| speed.parse().ok()).unwrap_or(0);
        }
    }
    let (beacon, contact) = (choice || always).then(Beacon::start).transpose()?.unzip();
    Ok((Survey { stack, addresses, beacon: contact }, beacon))
}

/// The address of this node that the agent's SSH login came in on.
pub fn login_address() -> Option<IpAddr> {
    std::env::var("SSH_CONNECTION").ok()?.split(' ').nth(2)?.parse().ok()
}

/// What tells this boot of this machine from any other.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().into()
}

/// One of an interface's files in sysfs. An alias such as `eth0:1` has those of `eth0`.
fn fact(interface: &str, name: &str) -> Option<String> {
    let device = interface.split(':').next()?;
    Some(fs::read_to_string(format!("/sys/class/net/{device}/{name}")).ok()?.trim().into())
}

impl Beacon {
    /// Gives the beacon with its port and token. It has a thread, since the agent may be busy when a peer calls.
    fn start() -> io::Result<(Self, (u16, u64))> {
        let listener = Arc::new(rlaunch_secure::listen(0)?);
        let (port, token) = (listener.local_addr()?.port(), getrandom::u64()?);
        let beacon = Self(listener.clone());
        std::thread::Builder::new().spawn(move || {
            while let Ok((mut caller, _)) = listener.accept() {
                let _ = caller.write_all(&token.to_be_bytes());
            }
        })?;
        Ok((beacon, (port, token)))
    }
}

/// Tries all of a peer's addresses at once, until the best that works is known.
pub async fn probe(probe: &Probe) -> Vec<Reach> {
    let attempt = async |(index, address): (usize, &SocketAddr)| {
        let answer = tokio::time::timeout(PATIENCE, async { TcpStream::connect(address).await?.read_u64().await });
        (index, matches!(answer.await, Ok(Ok(token)) if token == probe.token))
    };
    let mut attempts: FuturesUnordered<_> = probe.addresses.iter().enumerate().map(attempt).collect();
    let mut found = vec![Reach::Untried; probe.addresses.len()];
    while let Some((index, reached)) = attempts.next().await {
        found[index] = if reached { Reach::Reached } else { Reach::Failed };
        if found.iter().find(|&&reach| reach != Reach::Failed) == Some(&Reach::Reached) {
            break;
        }
    }
    found
}

/// A TCP port that is free now, with the one after it, below the range that the kernel hands out by itself.
pub fn free_port() -> io::Result<u16> {
    let range = fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
    let ephemeral = range.split_whitespace().next().and_then(|low| low.parse().ok()).unwrap_or(32768u16);
    let ports = if ephemeral > 16000 { 12000..ephemeral - 1 } else { 12000..32767 };
    let free = |port: u16| TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).map(drop);
    let mut candidates = std::iter::repeat_with(|| fastrand::u16(ports.clone())).take(200);
    let found = candidates.find(|&port| free(port).and_then(|()| free(port + 1)).is_ok());
    found.ok_or_else(|| io::Error::other("found no free TCP port for MASTER_PORT; pass --master-port"))
}
