//! The kernel's CPU affinity and memory policy, for any number of CPUs.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_ulong};
use std::io;

use rlaunch_bind::{Binding, IdSet};

const BITS: u32 = c_ulong::BITS;
const MPOL_DEFAULT: c_int = 0;
const MPOL_PREFERRED: c_int = 1;
const MPOL_PREFERRED_MANY: c_int = 5;
const MPOL_F_MEMS_ALLOWED: c_ulong = 4;
/// More than any kernel is built for.
const MAX_CPUS: u32 = 1 << 16;
const MAX_NODES: u32 = 1 << 10;

/// A binding's CPU and memory masks, computed ahead of `fork`.
#[derive(Clone, Debug)]
pub struct Pinning {
    cpus: Option<Vec<c_ulong>>,
    memory: Option<(c_int, Vec<c_ulong>)>,
}

impl Pinning {
    /// The masks for `binding`.
    pub fn new(binding: &Binding) -> Self {
        let policy =
            |nodes: &IdSet| (if nodes.len() == 1 { MPOL_PREFERRED } else { MPOL_PREFERRED_MANY }, words(nodes));
        Self { cpus: binding.cpus.as_ref().map(words), memory: binding.numa.as_ref().map(policy) }
    }

    /// Pins the calling thread. Makes only raw system calls, so it is safe between `fork` and `exec`.
    pub fn apply(&self) -> io::Result<()> {
        self.apply_to(0)?;
        if let Some((mode, nodes)) = &self.memory {
            // Linux before 5.15 cannot prefer several nodes. A refusal leaves its default, which is the node of
            // whichever CPU touches a page first. The kernel reads one bit less than it is told.
            // SAFETY: the mask has as many bits as the kernel reads.
            unsafe { libc::syscall(libc::SYS_set_mempolicy, *mode, nodes.as_ptr(), nodes.len() * BITS as usize + 1) };
        }
        Ok(())
    }

    /// Pins the process `pid` to the CPUs. Its memory policy cannot be set from outside.
    pub fn apply_to(&self, pid: u32) -> io::Result<()> {
        self.cpus.as_ref().map_or(Ok(()), |cpus| set_mask(pid, cpus))
    }
}

fn words(set: &IdSet) -> Vec<c_ulong> {
    let ids = set.iter().take_while(|&id| id < MAX_CPUS);
    let mut words = vec![0; ids.clone().last().map_or(0, |last| last / BITS + 1) as usize];
    ids.for_each(|id| words[(id / BITS) as usize] |= 1 << (id % BITS));
    words
}

fn members(words: &[c_ulong]) -> IdSet {
    let used = (0..).zip(words).filter(|(_, word)| **word != 0);
    used.flat_map(|(at, word)| (0..BITS).filter(move |bit| word >> bit & 1 == 1).map(move |bit| at * BITS + bit))
        .collect()
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn set_mask(pid: u32, mask: &[c_ulong]) -> io::Result<()> {
    // SAFETY: the kernel reads no more than the mask's size.
    checked(unsafe { libc::syscall(libc::SYS_sched_setaffinity, pid, size_of_val(mask), mask.as_ptr()) })
}

/// Lets the calling thread run on those of `cpus` that its cgroup allows.
pub fn set_affinity(cpus: &IdSet) -> io::Result<()> {
    set_mask(0, &words(cpus))
}

/// The CPUs that the process `pid` may run on, or the calling thread if that is 0. Its cgroup's limit is included.
pub fn affinity(pid: u32) -> io::Result<IdSet> {
    let mut mask = [0; (MAX_CPUS / BITS) as usize];
    // SAFETY: the kernel writes no more than the mask's size.
    checked(unsafe { libc::syscall(libc::SYS_sched_getaffinity, pid, size_of_val(&mask), mask.as_mut_ptr()) })?;
    Ok(members(&mask))
}

/// The NUMA nodes that ranks may prefer: those with memory that the cgroup allows, or none if the caller has a
/// policy of the user's choosing (from numactl, say) for the ranks to inherit.
pub fn preferable_nodes() -> io::Result<IdSet> {
    let mut mode: c_int = MPOL_DEFAULT;
    let mut mask = [0; (MAX_NODES / BITS) as usize];
    let mut ask = |flags: c_ulong| {
        // SAFETY: the kernel writes one int, and no more bits than the mask has.
        let result = unsafe {
            libc::syscall(
                libc::SYS_get_mempolicy,
                &raw mut mode,
                mask.as_mut_ptr(),
                MAX_NODES as c_ulong,
                0usize,
                flags,
            )
        };
        checked(result).map(|()| mode)
    };
    if ask(0)? != MPOL_DEFAULT {
        return Ok(IdSet::default());
    }
    ask(MPOL_F_MEMS_ALLOWED)?;
    Ok(members(&mask))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_reach_past_1024_cpus() {
        let set: IdSet = "0,63-64,1023-1025,8191".parse().unwrap();
        assert_eq!(size_of_val(&words(&set)[..]), 1024);
        assert_eq!(members(&words(&set)), set);
    }

    #[test]
    fn the_kernel_takes_a_mask_longer_than_its_own() {
        let last = affinity(0).unwrap().iter().next_back().unwrap();
        set_affinity(&[last, 8191].into_iter().collect()).unwrap();
        assert_eq!(affinity(0).unwrap(), [last].into_iter().collect());
    }
}
