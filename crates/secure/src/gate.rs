//! Lets in callers who hold the key, at a bounded cost however many others connect.
//!
//! The gate starts no thread and needs no runtime, so its process may fork for each caller.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use snow::StatelessTransportState;

use crate::handshake::{CONFIRMATION, HELLO};
use crate::{Key, Session};

/// How long a caller has to finish the handshake.
const PATIENCE: Duration = Duration::from_secs(10);

/// A listening socket, and the callers who have yet to prove themselves.
pub struct Gate {
    listener: TcpListener,
    key: Key,
    purpose: Vec<u8>,
    room: usize,
    /// Oldest first.
    callers: VecDeque<Caller>,
}

struct Caller {
    stream: TcpStream,
    since: Instant,
    /// The message that is arriving, and how much of it has.
    message: [u8; HELLO],
    filled: usize,
    /// Set once the first message has been answered.
    cipher: Option<StatelessTransportState>,
}

impl Gate {
    /// Listens on `port` of every address, or on any free port if it is 0. At most `room` callers may be in the
    /// handshake at once; more push out those who have got least far.
    pub fn open(port: u16, key: Key, purpose: &[u8], room: usize) -> io::Result<Self> {
        let listener = listen(port)?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, key, purpose: purpose.into(), room, callers: VecDeque::new() })
    }

    /// The port it listens on.
    pub fn port(&self) -> io::Result<u16> {
        Ok(self.listener.local_addr()?.port())
    }

    /// Waits for the next caller who holds the key, and gives its session with the number it told.
    pub fn admit(&mut self) -> io::Result<(Session, u32)> {
        loop {
            let now = Instant::now();
            self.callers.retain(|caller| now < caller.since + PATIENCE);
            let wait = self.callers.front().and_then(|oldest| Timespec::try_from(oldest.since + PATIENCE - now).ok());
            let mut watched: Vec<_> =
                self.callers.iter().map(|caller| PollFd::new(&caller.stream, PollFlags::IN)).collect();
            watched.push(PollFd::new(&self.listener, PollFlags::IN));
            rustix::io::retry_on_intr(|| poll(&mut watched, wait.as_ref()))?;
            let mut ready: Vec<bool> = watched.iter().map(|it| !it.revents().is_empty()).collect();

            let knocking = ready.pop() == Some(true);
            for index in (0..ready.len()).rev().filter(|&index| ready[index]) {
                match self.callers[index].advance(&self.key, &self.purpose) {
                    Ok(None) => {}
                    outcome => {
                        if let (Some(Caller { stream, cipher: Some(cipher), .. }), Ok(Some(number))) =
                            (self.callers.remove(index), outcome)
                        {
                            return Ok((Session::new(stream, cipher), number));
                        }
                    }
                }
            }
            if knocking {
                self.accept();
            }
        }
    }

    /// Takes in a few callers: few enough that none is pushed out before it has been heard.
    fn accept(&mut self) {
        for _ in 0..self.room.div_ceil(8) {
            let stream = match self.listener.accept() {
                Ok((stream, _)) => stream,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // Out of descriptors or memory, which must not turn into a busy loop.
                Err(_) => return self.push_out().unwrap_or_else(|| std::thread::sleep(Duration::from_millis(50))),
            };
            if self.callers.len() >= self.room {
                self.push_out();
            }
            if stream.set_nonblocking(true).and_then(|()| stream.set_nodelay(true)).is_ok() {
                self.callers.push_back(Caller {
                    stream,
                    since: Instant::now(),
                    message: [0; HELLO],
                    filled: 0,
                    cipher: None,
                });
            }
        }
    }

    /// Drops the oldest caller who has shown nothing. The newest have had no time to, so they are passed over.
    fn push_out(&mut self) -> Option<()> {
        let mut older = self.callers.iter().take(self.callers.len() / 2);
        let index = older.position(|caller| caller.cipher.is_none()).unwrap_or(0);
        self.callers.remove(index).map(drop)
    }
}

impl Caller {
    /// Reads what has come. Gives the caller's number once the handshake is complete.
    fn advance(&mut self, key: &Key, purpose: &[u8]) -> io::Result<Option<u32>> {
        let length = if self.cipher.is_some() { CONFIRMATION } else { HELLO };
        match self.stream.read(&mut self.message[self.filled..length]) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            read => self.filled += read?,
        }
        if self.filled < length {
            return Ok(None);
        }
        if let Some(cipher) = &self.cipher {
            let mut number = [0; 4];
            cipher.read_message(0, &self.message[..length], &mut number).map_err(io::Error::other)?;
            return Ok(Some(u32::from_be_bytes(number)));
        }
        let answered = key.handshake(purpose, false).and_then(|mut state| {
            state.read_message(&self.message, &mut [])?;
            state.write_message(&[], &mut self.message)?;
            state.into_stateless_transport_mode()
        });
        (self.cipher, self.filled) = (Some(answered.map_err(io::Error::other)?), 0);
        self.stream.write_all(&self.message).map(|()| None)
    }
}

/// Listens on `port` of every IPv4 and IPv6 address that the machine has, whatever the system's default is.
pub fn listen(port: u16) -> io::Result<TcpListener> {
    let socket = |family| net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None);
    let (socket, address) = match socket(AddressFamily::INET6) {
        Ok(both) => {
            (sockopt::set_ipv6_v6only(&both, false).map(|()| both)?, SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)))
        }
        Err(_) => (socket(AddressFamily::INET)?, SocketAddr::from((Ipv4Addr::UNSPECIFIED, port))),
    };
    sockopt::set_socket_reuseaddr(&socket, true)?;
    net::bind(&socket, &address)?;
    net::listen(&socket, 4096)?;
    Ok(socket.into())
}
