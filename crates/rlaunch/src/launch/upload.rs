//! Sends the preloaded files, at the pace of the slowest node.

use std::io;
use std::path::{Path, PathBuf};

use bytes::BytesMut;
use rlaunch_core::job::{Cause, Event};
use rlaunch_core::wire::{Frame, ToAgent};
use tokio::io::AsyncReadExt;

use crate::hosts::Recipient;

/// With two of these on their way, sshd's buffers stay small. They grow at a cost that is quadratic in their size.
const PIECE: usize = 256 << 10;

/// Sends `files` to every one of `recipients`, and gives the event that tells the job so.
pub async fn upload(files: Vec<PathBuf>, recipients: Vec<Recipient>) -> Event {
    for (index, file) in (0..).zip(&files) {
        if let Err(error) = send(index, file, &recipients).await {
            return Event::Abandon(Cause::Launcher(format!("cannot read {}: {error}", file.display())));
        }
    }
    Event::Uploaded
}

async fn send(index: u32, file: &Path, recipients: &[Recipient]) -> io::Result<()> {
    let mut file = tokio::fs::File::open(file).await?;
    loop {
        let mut data = BytesMut::with_capacity(PIECE);
        let last = file.read_buf(&mut data).await? == 0;
        let frame = Frame::new(ToAgent::File { index, last, data: data.freeze() });
        for recipient in recipients {
            recipient.send(frame.clone()).await;
        }
        if last {
            return Ok(());
        }
    }
}
