//! The key, and the caller's side of the handshake.

use std::fmt;
use std::io;

use serde::{Deserialize, Serialize};
use snow::{Builder, HandshakeState};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::Session;

const PATTERN: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";

/// The length of each of the first two messages, and of the third.
pub(crate) const HELLO: usize = 48;
pub(crate) const CONFIRMATION: usize = 20;

/// A secret that both ends hold.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key(pub [u8; 32]);

impl Key {
    /// A new random key.
    pub fn generate() -> io::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key)?;
        Ok(Self(key))
    }

    pub(crate) fn handshake(&self, purpose: &[u8], caller: bool) -> Result<HandshakeState, snow::Error> {
        let builder = Builder::new(PATTERN.parse()?).psk(0, &self.0)?.prologue(purpose)?;
        if caller { builder.build_initiator() } else { builder.build_responder() }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

/// Shakes hands with the [`Gate`](crate::Gate) at the other end of `stream`, and tells it `number`.
pub async fn call(mut stream: TcpStream, key: &Key, purpose: &[u8], number: u32) -> io::Result<Session> {
    stream.set_nodelay(true)?;
    let mut state = key.handshake(purpose, true).map_err(io::Error::other)?;
    let mut message = [0; HELLO];
    state.write_message(&[], &mut message).map_err(io::Error::other)?;
    stream.write_all(&message).await?;
    stream.read_exact(&mut message).await?;
    state.read_message(&message, &mut []).map_err(io::Error::other)?;

    let cipher = state.into_stateless_transport_mode().map_err(io::Error::other)?;
    cipher.write_message(0, &number.to_be_bytes(), &mut message).map_err(io::Error::other)?;
    stream.write_all(&message[..CONFIRMATION]).await?;
    Ok(Session::new(stream.into_std()?, cipher))
}
