#![no_main]

use bytes::BytesMut;
use rlaunch_core::wire::{Decoder, Frame, FromAgent, Message, ToAgent};
use tokio_util::codec::Decoder as _;

fn encoded(message: impl Message) -> Vec<u8> {
    let frame = Frame::new(message);
    [frame.head, frame.bulk].concat()
}

fn check<M: Message>(stream: &[u8]) {
    let (mut decoder, mut buffer) = (Decoder::<M>::default(), BytesMut::from(stream));
    while let Ok(Some(message)) = decoder.decode(&mut buffer) {
        let bytes = encoded(message);
        let again = Decoder::<M>::default().decode(&mut BytesMut::from(&bytes[..])).unwrap().unwrap();
        assert_eq!(encoded(again), bytes);
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // Chance rarely gets a length right, so the input is also tried as the body of one frame.
    let framed = [&(input.len() as u32).to_be_bytes(), input].concat();
    for stream in [input, &framed] {
        check::<ToAgent>(stream);
        check::<FromAgent>(stream);
    }
});
