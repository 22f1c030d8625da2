//! Gives each rank its GPUs. A GPU is named by its position in [`Topology::gpus`].

use crate::divide::divide;
use crate::select::select;
use crate::{BindError, Busy, Gpu, GpusPerRank, IdSet, Policy, Topology, VisibleGpus};

/// The GPUs that a job under `policy` may use.
pub fn usable(topology: &Topology, policy: &Policy) -> Result<Vec<usize>, BindError> {
    if policy.gpus_per_rank == GpusPerRank::Count(0) {
        return Ok(Vec::new());
    }
    let present: IdSet = topology.gpus.iter().filter_map(|gpu| gpu.index).collect();
    let missing = policy.gpus.iter().flatten().find(|&&index| !present.contains(index));
    if let Some(&index) = missing.filter(|_| !present.is_empty()) {
        return Err(BindError::NoSuchGpu { index, present });
    }
    let wanted = || topology.gpus.iter().enumerate().filter(|(_, gpu)| is_wanted(gpu, policy));
    let usable: Vec<_> = wanted().filter(|(_, gpu)| gpu.withheld.is_none()).map(|(at, _)| at).collect();
    match wanted().find_map(|(_, gpu)| gpu.index.zip(gpu.withheld)) {
        Some((index, why)) if usable.is_empty() && policy.gpus.is_some() => Err(BindError::GpuWithheld { index, why }),
        _ => Ok(usable),
    }
}

/// Whether `--gpus` lets the job use `gpu`.
pub fn is_wanted(gpu: &Gpu, policy: &Policy) -> bool {
    gpu.index.is_some_and(|index| policy.gpus.as_ref().is_none_or(|only| only.contains(&index)))
}

/// How many other jobs use `gpu`.
pub fn load(gpu: &Gpu, busy: &Busy) -> u32 {
    busy.get(&gpu.key).copied().unwrap_or(0)
}

/// The GPUs of each of `ranks` ranks, ascending.
pub fn deal(
    topology: &Topology,
    policy: &Policy,
    usable: &[usize],
    ranks: usize,
    busy: &Busy,
) -> Result<Vec<Vec<usize>>, BindError> {
    if usable.is_empty() || ranks == 0 {
        return Ok(vec![Vec::new(); ranks]);
    }
    let gpus: Vec<_> = usable.iter().map(|&gpu| &topology.gpus[gpu]).collect();
    let loads: Vec<_> = gpus.iter().map(|gpu| load(gpu, busy)).collect();
    let all: Vec<_> = (0..gpus.len()).collect();
    let each = match policy.gpus_per_rank {
        GpusPerRank::Count(wanted) if wanted as usize > gpus.len() => {
            return Err(BindError::TooFewGpus { wanted, usable: gpus.len() });
        }
        GpusPerRank::Count(count) => count as usize,
        GpusPerRank::All => 1,
    };
    let mut dealt: Vec<Vec<usize>> = if policy.gpus_per_rank == GpusPerRank::All && ranks <= gpus.len() {
        let seam = |a: usize, b: usize| u32::from(gpus[a].place.packages != gpus[b].place.packages);
        divide(&all, ranks, seam).into_iter().map(<[usize]>::to_vec).collect()
    } else if ranks * each <= gpus.len() {
        select(&gpus, &loads, ranks * each, each).chunks(each).map(<[usize]>::to_vec).collect()
    } else if policy.visible == VisibleGpus::Own && gpus.len() % each == 0 {
        share_in_blocks(&all, &loads, ranks, each)
    } else {
        (0..ranks).map(|rank| (rank * each..(rank + 1) * each).map(|slot| slot % gpus.len()).collect()).collect()
    };
    let mut users = vec![0; gpus.len()];
    for own in &mut dealt {
        own.sort_unstable();
        for gpu in own {
            users[*gpu] += 1;
            if gpus[*gpu].exclusive && users[*gpu] + loads[*gpu] > 1 {
                let with = if loads[*gpu] > 0 { "another job" } else { "another rank" };
                return Err(BindError::Exclusive { index: gpus[*gpu].index.unwrap_or_default(), with });
            }
            *gpu = usable[*gpu];
        }
    }
    Ok(dealt)
}

/// Gives consecutive ranks the same block of `each` GPUs. The least busy blocks take the odd ranks.
fn share_in_blocks(gpus: &[usize], loads: &[u32], ranks: usize, each: usize) -> Vec<Vec<usize>> {
    let mut blocks: Vec<_> = gpus.chunks(each).collect();
    blocks.sort_by_key(|block| block.iter().map(|&gpu| loads[gpu]).sum::<u32>());
    let mut dealt: Vec<_> = blocks.iter().cycle().take(ranks).map(|block| block.to_vec()).collect();
    dealt.sort_unstable();
    dealt
}
