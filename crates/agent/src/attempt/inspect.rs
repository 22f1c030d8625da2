//! Describes the running ranks for `rlaunch ps`.

use rlaunch_bind::GpuRef;
use rlaunch_core::wire::{GpuStatus, RankState, RankStatus};

use super::{Attempt, Rank};
use crate::family::Member;
use crate::prepare::Part;

impl Attempt {
    /// The ranks as they are now. The driver is asked about their GPUs on another thread.
    pub fn inspect(&self, part: &Part) -> impl Future<Output = Vec<RankStatus>> + use<> {
        let status = |rank: &Rank| RankStatus {
            rank: rank.number,
            host: part.layout.host_of(rank.number).into(),
            pid: Some(rank.pid),
            state: match rank.exit.is_none().then(|| Member::read(rank.pid)).flatten().map(|member| member.state) {
                Some('R') => RankState::Running,
                Some('D') => RankState::Blocked,
                Some('T' | 't') => RankState::Stopped,
                Some('Z' | 'X') | None => RankState::Ended,
                Some(_) => RankState::Sleeping,
            },
            silent: Some(rank.heard.get().elapsed()),
            gpus: Vec::new(),
        };
        let ranks: Vec<_> =
            self.ranks.iter().map(status).zip(part.plan.ranks.iter().map(|rank| rank.gpus.clone())).collect();
        async move {
            let usage = match ranks.iter().any(|(_, gpus)| !gpus.is_empty()) {
                true => tokio::task::spawn_blocking(rlaunch_probe::gpu_usage).await.unwrap_or_default(),
                false => Default::default(),
            };
            let gpu = |gpu: &GpuRef| {
                let rlaunch_probe::GpuUsage { load, memory_used, memory_total } =
                    usage.get(&gpu.key).copied().unwrap_or_default();
                GpuStatus { index: gpu.index, load, memory_used, memory_total }
            };
            ranks.into_iter().map(|(rank, gpus)| RankStatus { gpus: gpus.iter().map(gpu).collect(), ..rank }).collect()
        }
    }
}
