//! Feeds the launcher's standard input to the ranks that read it.

use bytes::Bytes;
use rlaunch_core::wire::FromAgent;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;

use crate::outbox::Outbox;

/// Writes each chunk to all `readers` and then asks for more, until an empty one ends the input.
pub async fn feed(mut readers: Vec<pipe::Sender>, mut chunks: mpsc::UnboundedReceiver<Bytes>, outbox: Outbox) {
    while let Some(chunk) = chunks.recv().await.filter(|chunk| !chunk.is_empty()) {
        for mut reader in std::mem::take(&mut readers) {
            if reader.write_all(&chunk).await.is_ok() {
                readers.push(reader);
            }
        }
        if readers.is_empty() {
            return outbox.send(FromAgent::InputClosed);
        }
        outbox.send(FromAgent::InputTaken);
    }
}
