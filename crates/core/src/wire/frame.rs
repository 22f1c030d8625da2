//! Frames: a 4-byte big-endian length, a message in postcard, and then its bulk data, if it has any.
//!
//! Bulk data stays outside postcard so that it is not copied on its way through. The message is followed by the
//! length that the data has once LZ4 has unpacked it, or by 0 if it is not packed.

use std::marker::PhantomData;

use bytes::{Bytes, BytesMut};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::codec::{self, LengthDelimitedCodec};

/// The longest frame that either side accepts.
pub const MAX_FRAME: usize = 64 << 20;

/// How much of bulk data is packed on trial.
const SAMPLE: usize = 2048;

/// Something that travels in a frame.
pub trait Message: Serialize + DeserializeOwned {
    /// The message's bulk data, a field that serde skips.
    fn bulk(&mut self) -> Option<&mut Bytes> {
        None
    }
}

/// An encoded message. Clones share their bytes, so a broadcast is encoded and held once.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The length and the message.
    pub head: Bytes,
    /// The bulk data.
    pub bulk: Bytes,
}

impl Frame {
    /// Encodes `message`. The receiver refuses a frame longer than [`MAX_FRAME`].
    pub fn new(message: impl Message) -> Self {
        Self::encode(message, |_| None)
    }

    /// The same for a network, where bulk data that repeats itself costs less to pack than to encrypt and send.
    pub fn packed(message: impl Message) -> Self {
        Self::encode(message, |bulk| {
            let sample = bulk.get(..SAMPLE).filter(|_| bulk.len() >= 4 * SAMPLE)?;
            (lz4_flex::block::compress(sample).len() < SAMPLE / 3).then(|| lz4_flex::block::compress(bulk))
        })
    }

    fn encode(mut message: impl Message, pack: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Self {
        let bulk = message.bulk().map(std::mem::take).unwrap_or_default();
        let (unpacked, bulk) = pack(&bulk).map_or((0, bulk.clone()), |packed| (bulk.len(), packed.into()));
        let mut head =
            postcard::to_extend(&(message, unpacked), vec![0; 4]).expect("messages hold only what postcard encodes");
        let length = u32::try_from(head.len() - 4 + bulk.len()).unwrap_or(u32::MAX);
        head[..4].copy_from_slice(&length.to_be_bytes());
        Self { head: head.into(), bulk }
    }

    /// Its length on the wire.
    pub fn size(&self) -> usize {
        self.head.len() + self.bulk.len()
    }
}

/// Why a stream of frames ended early.
#[derive(Debug, thiserror::Error)]
pub enum WireError {
    /// The stream failed, or a frame was too long.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A frame held no message.
    #[error("a message was damaged ({0})")]
    Damaged(#[from] postcard::Error),
}

/// Splits a byte stream into messages of type `M`.
#[derive(Debug)]
pub struct Decoder<M> {
    frames: LengthDelimitedCodec,
    message: PhantomData<fn() -> M>,
}

impl<M> Default for Decoder<M> {
    fn default() -> Self {
        Self { frames: LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME).new_codec(), message: PhantomData }
    }
}

impl<M: Message> codec::Decoder for Decoder<M> {
    type Item = M;
    type Error = WireError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<M>, WireError> {
        let Some(frame) = self.frames.decode(buffer)?.map(BytesMut::freeze) else { return Ok(None) };
        let ((mut message, unpacked), rest) = postcard::take_from_bytes::<(M, usize)>(&frame)?;
        let damaged = || postcard::Error::DeserializeBadEncoding;
        match (message.bulk(), unpacked) {
            (Some(bulk), 0) => *bulk = frame.slice_ref(rest),
            (Some(bulk), ..=MAX_FRAME) => {
                *bulk = lz4_flex::block::decompress(rest, unpacked)
                    .ok()
                    .filter(|data| data.len() == unpacked)
                    .ok_or_else(damaged)?
                    .into();
            }
            (None, 0) if rest.is_empty() => {}
            _ => return Err(damaged().into()),
        }
        Ok(Some(message))
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::codec::Decoder as _;

    use super::*;
    use crate::wire::{FromAgent, Stream, ToAgent};

    fn encoded(messages: &[FromAgent]) -> Vec<u8> {
        messages.iter().cloned().map(Frame::packed).flat_map(|frame| [frame.head, frame.bulk].concat()).collect()
    }

    fn sample(random: &mut fastrand::Rng) -> Vec<FromAgent> {
        let messages = (0..20).map(|_| {
            let data: Bytes = (0..random.usize(..300)).map(|_| random.u8(..)).collect();
            match random.u8(..4) {
                3 => FromAgent::Output { rank: 0, stream: Stream::Out, data: data.repeat(100).into() },
                0 => FromAgent::Output { rank: random.u32(..), stream: Stream::Err, data },
                1 => FromAgent::Gather { key: data.clone(), nodes: Some(vec![0, random.u32(..)]), data },
                _ => FromAgent::Heartbeat,
            }
        });
        messages.collect()
    }

    #[test]
    fn messages_survive_any_split() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let sent = sample(&mut random);
            let (mut decoder, mut buffer, mut received) =
                (Decoder::<FromAgent>::default(), BytesMut::new(), Vec::new());
            for piece in encoded(&sent).chunks(random.usize(1..500)) {
                buffer.extend_from_slice(piece);
                received.extend(std::iter::from_fn(|| decoder.decode(&mut buffer).unwrap()));
            }
            assert_eq!(received, sent);
        }
    }

    #[test]
    fn damage_is_an_error_and_costs_bounded_memory() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut errors = 0;
        for _ in 0..2000 {
            let mut bytes = encoded(&sample(&mut random));
            let at = random.usize(..8);
            bytes[at] = random.u8(..);
            let (mut decoder, mut buffer) = (Decoder::<ToAgent>::default(), BytesMut::from(&bytes[..]));
            errors += std::iter::from_fn(|| decoder.decode(&mut buffer).transpose()).any(|next| next.is_err()) as u32;
            assert!(buffer.capacity() <= MAX_FRAME + bytes.len());
        }
        assert!(errors > 1000);
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_length() {
        let mut buffer = BytesMut::from(&(MAX_FRAME as u32 + 1).to_be_bytes()[..]);
        assert!(Decoder::<ToAgent>::default().decode(&mut buffer).is_err());
    }
}
