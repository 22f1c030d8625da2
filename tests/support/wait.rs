//! Waiting for a condition, with a time limit.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long anything may take by default. Only a hang should reach it, however loaded the machine is.
pub const LIMIT: Duration = Duration::from_secs(90);

/// Polls until `condition` holds, and panics naming `what` if it never does.
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_within(LIMIT, condition), "waited {LIMIT:?} in vain until {what}");
}

/// Polls until `condition` holds or `limit` has passed, and says whether it held.
pub fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        sleep((start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(50)));
    }
    true
}
