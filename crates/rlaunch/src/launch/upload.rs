//! Sends the preloaded files, at the pace of the slowest node.

use std::io;
use std::path::{Path, PathBuf};

use bytes::BytesMut;
use rlaunch_agent::outbox::Outbox;
use rlaunch_core::job::{Cause, Event};
use rlaunch_core::wire::{CHUNK, Frame, ToAgent};
use tokio::io::AsyncReadExt;

/// Sends `files` to every one of `outboxes`, and gives the event that tells the job so.
pub async fn upload(files: Vec<PathBuf>, outboxes: Vec<Outbox>) -> Event {
    for (index, file) in (0..).zip(&files) {
        if let Err(error) = send(index, file, &outboxes).await {
            return Event::Abandon(Cause::Launcher(format!("cannot read {}: {error}", file.display())));
        }
    }
    Event::Uploaded
}

async fn send(index: u32, file: &Path, outboxes: &[Outbox]) -> io::Result<()> {
    let mut file = tokio::fs::File::open(file).await?;
    loop {
        let mut data = BytesMut::with_capacity(CHUNK);
        let last = file.read_buf(&mut data).await? == 0;
        for outbox in outboxes {
            outbox.drained().await;
        }
        let frame = Frame::new(ToAgent::File { index, last, data: data.freeze() });
        outboxes.iter().for_each(|outbox| outbox.send_frame(frame.clone()));
        if last {
            return Ok(());
        }
    }
}
