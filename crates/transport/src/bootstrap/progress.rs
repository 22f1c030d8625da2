//! One progress bar for all copies under way, shown only when they are slow.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::terminal::InUse;

const SLOW: Duration = Duration::from_millis(500);
const TEMPLATE: &str = "rlaunch: copying itself to the nodes {wide_bar} {bytes}/{total_bytes}";

pub(super) struct Progress {
    visible: bool,
    current: Mutex<Weak<Bar>>,
}

/// Cleared from the terminal when the last copy that shares it ends.
struct Bar {
    bar: ProgressBar,
    since: Instant,
    shown: OnceLock<InUse>,
}

/// One node's share of the bar.
pub(super) struct Share(Option<Arc<Bar>>);

impl Progress {
    pub(super) fn new(quiet: bool) -> Self {
        Self { visible: !quiet && std::io::stderr().is_terminal(), current: Mutex::default() }
    }

    pub(super) fn begin(&self, bytes: usize) -> Share {
        Share(self.visible.then(|| {
            let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
            let shared = current.upgrade().unwrap_or_else(|| {
                let style = ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
                let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
                let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
                Arc::new(Bar { bar, since: Instant::now(), shown: OnceLock::new() })
            });
            *current = Arc::downgrade(&shared);
            shared.bar.inc_length(bytes as u64);
            shared
        }))
    }
}

impl Share {
    pub(super) fn advance(&mut self, bytes: usize) {
        let Some(shared) = &self.0 else { return };
        if shared.since.elapsed() > SLOW {
            shared.shown.get_or_init(|| {
                shared.bar.set_draw_target(ProgressDrawTarget::stderr());
                InUse::new()
            });
        }
        shared.bar.inc(bytes as u64);
    }
}
