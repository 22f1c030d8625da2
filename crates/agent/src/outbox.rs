//! Queues frames for a link, so that nobody who sends ever waits for the peer.
//!
//! The queue has no limit of its own. The protocol bounds it: output, input and uploads run on credit.

use std::io;

use bytes::{Buf, BytesMut};
use rlaunch_core::wire::{Frame, Message};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

/// Frames shorter than this are gathered into one write.
const SMALL: usize = 16 << 10;

enum Item {
    Frame(Frame),
    Mark(oneshot::Sender<()>),
}

/// The sending side of a link. Once every clone is dropped and the queue is written, the link is closed.
#[derive(Clone, Debug)]
pub struct Outbox(mpsc::UnboundedSender<Item>);

impl Outbox {
    /// Starts a task that writes to `link`. When the link fails, frames are dropped: its reader tells why.
    pub fn new(link: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        let (sender, queue) = mpsc::unbounded_channel();
        tokio::spawn(write(queue, link));
        Self(sender)
    }

    /// Queues a message.
    pub fn send(&self, message: impl Message) {
        self.send_frame(Frame::new(message));
    }

    /// Queues a message that is already encoded.
    pub fn send_frame(&self, frame: Frame) {
        let _ = self.0.send(Item::Frame(frame));
    }

    /// Resolves when all that is queued now has been written, or the link has failed.
    pub fn drained(&self) -> impl Future<Output = ()> + use<> {
        let (sender, receiver) = oneshot::channel();
        let _ = self.0.send(Item::Mark(sender));
        async { receiver.await.unwrap_or_default() }
    }
}

async fn write(mut queue: mpsc::UnboundedReceiver<Item>, mut link: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut items = Vec::new();
    while queue.recv_many(&mut items, 256).await > 0 {
        let (mut small, mut marks) = (BytesMut::new(), Vec::new());
        for item in items.drain(..) {
            match item {
                Item::Frame(frame) if frame.size() < SMALL => small.extend([frame.head, frame.bulk]),
                Item::Frame(frame) => link.write_all_buf(&mut (&mut small).chain(frame.head).chain(frame.bulk)).await?,
                Item::Mark(mark) => marks.push(mark),
            }
        }
        link.write_all_buf(&mut small).await?;
        link.flush().await?;
    }
    Ok(())
}
