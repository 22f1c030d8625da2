//! Mutually authenticated, encrypted TCP links between holders of one key.
//!
//! The protocol is Noise `NNpsk0` over X25519, AES-GCM and SHA-256, from the `snow` crate:
//!
//! | From | Bytes | Holds |
//! |---|---|---|
//! | caller | 48 | A fresh public key, and proof of the shared key |
//! | gate | 48 | The same |
//! | caller | 20 | A number of the caller's choice, under the keys that both fresh ones give |
//!
//! Anyone who has seen the first message can repeat it, but not make the third, so the gate acts only on that.
//! After it each side sends records: a 2-byte length, and that much ciphertext. Both sides also mix in a
//! *purpose*, which must be equal, so that a link meant for one node or build cannot be made to another.

mod gate;
mod handshake;
mod records;

pub use gate::{Gate, listen};
pub use handshake::{Key, call};
pub use records::{Session, Writer};
