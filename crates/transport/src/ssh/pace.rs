//! Keeps a launch within sshd's `MaxStartups`, which by default drops connections once ten have not yet logged in.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Setback;
use super::memo::Memo;

const LOGINS_AT_ONE_SERVER: usize = 8;
/// How often in a row a server may drop us while no other login gets through either.
const FRUITLESS_TRIES: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(40);

#[derive(Default)]
pub(super) struct Pace {
    servers: Memo<String, Semaphore>,
    logins: AtomicU64,
}

impl Pace {
    /// Waits for a turn to log in at `server`.
    pub(super) async fn turn(&self, server: String) -> Option<OwnedSemaphorePermit> {
        self.servers.get(server, |_| Semaphore::new(LOGINS_AT_ONE_SERVER)).acquire_owned().await.ok()
    }

    /// Repeats a login that the server dropped. Turns cannot prevent that where one server has many addresses,
    /// or where other people log in too.
    pub(super) async fn persist<T, F>(&self, mut login: impl FnMut() -> F) -> Result<T, Setback>
    where
        F: Future<Output = Result<T, Setback>>,
    {
        let (mut fruitless, mut seen) = (0, self.logins.load(Ordering::Relaxed));
        loop {
            match login().await {
                Err(Setback::Dropped) if fruitless < FRUITLESS_TRIES => {}
                result => {
                    self.logins.fetch_add(result.is_ok().into(), Ordering::Relaxed);
                    return result;
                }
            }
            tokio::time::sleep((FIRST_PAUSE * (1 << fruitless)).mul_f32(0.5 + fastrand::f32())).await;
            let now = self.logins.load(Ordering::Relaxed);
            fruitless = if now == seen { fruitless + 1 } else { 1 };
            seen = now;
        }
    }
}
