#![no_main]

// The decoder is private to its crate, and needs nothing else of it.
#[path = "../../crates/pmi/src/v1/wire.rs"]
mod wire;

use wire::{Decoder, Malformed, Request};

/// The requests in a stream that arrives in `pieces`, up to the first that is malformed.
fn requests<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> (Vec<Request>, Option<Malformed>) {
    let (mut decoder, mut requests) = (Decoder::default(), Vec::new());
    for piece in pieces {
        decoder.feed(piece);
        while let Some(next) = decoder.next().transpose() {
            match next {
                Ok(request) => requests.push(request),
                Err(malformed) => return (requests, Some(malformed)),
            }
        }
    }
    (requests, None)
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (size, stream) = input;
    assert_eq!(requests(stream.chunks(usize::from(size) + 1)), requests([stream].into_iter()));
});
