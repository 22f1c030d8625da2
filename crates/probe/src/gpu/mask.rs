//! Reads the GPU masks that a node inherits, each as its runtime would, and withholds what they hide.

use std::collections::HashSet;

use rlaunch_bind::{Gpu, Withheld};

use super::cards;
use crate::ProbeError;
use crate::environment::Environment;

pub const CUDA: &str = "CUDA_VISIBLE_DEVICES";
const ROCR: &str = "ROCR_VISIBLE_DEVICES";
const LEVEL_ZERO: &str = "ZE_AFFINITY_MASK";

/// The entries of `mask`, up to the first that is written to end it.
pub fn entries(mask: &str) -> impl Iterator<Item = &str> {
    mask.split(',').map(str::trim).take_while(|entry| !matches!(*entry, "" | "-1" | "NoDevFiles" | "none" | "void"))
}

/// Whether `mask` is a way to say "no GPU".
pub fn hides_all(mask: &str) -> bool {
    entries(mask).next().is_none()
}

/// The devices that the mask `name` lists, in its order. `resolve` gives those of one entry.
fn listed(
    name: &str,
    mask: &str,
    warnings: &mut Vec<String>,
    resolve: impl Fn(&str) -> Option<Vec<usize>>,
) -> Vec<usize> {
    let mut listed = Vec::new();
    for entry in entries(mask) {
        let Some(devices) = resolve(entry) else {
            warnings.push(format!("{name}={mask}: \"{entry}\" names no single GPU here, so the list ends before it"));
            break;
        };
        listed.extend(devices);
    }
    listed
}

fn withhold_others(gpus: &mut [Gpu], shown: &[usize]) {
    for (_, gpu) in gpus.iter_mut().enumerate().filter(|(position, _)| !shown.contains(position)) {
        gpu.withheld = Some(Withheld::Masked);
    }
}

/// The position of the only one of `uuids` that starts with `entry`.
fn by_uuid<'a>(uuids: impl Iterator<Item = Option<&'a str>>, entry: &str) -> Option<usize> {
    let entry = entry.to_ascii_lowercase();
    let is_match = |uuid: &str| entry.len() > "GPU-".len() && uuid.to_ascii_lowercase().starts_with(&entry);
    let mut matches = uuids.enumerate().filter(|(_, uuid)| uuid.is_some_and(is_match));
    matches.next().filter(|_| matches.next().is_none()).map(|(position, _)| position)
}

/// Applies CUDA's mask. `card_uuids` has the UUID of each card, which stands for all of its MIG instances.
pub fn apply_cuda(
    environment: &Environment,
    card_uuids: &[&str],
    gpus: &mut [Gpu],
    warnings: &mut Vec<String>,
) -> Result<(), ProbeError> {
    let Some(mask) = environment.get(CUDA).filter(|_| !gpus.is_empty()) else { return Ok(()) };
    let cards = cards(gpus);
    let shown = listed(CUDA, mask, warnings, |entry| {
        let card = entry.parse().ok().or_else(|| by_uuid(card_uuids.iter().map(|&uuid| Some(uuid)), entry));
        let instance = || by_uuid(gpus.iter().map(|gpu| gpu.uuid.as_deref()), entry).map(|gpu| vec![gpu]);
        card.and_then(|card| cards.get(card).cloned()).or_else(instance)
    });
    if shown.iter().collect::<HashSet<_>>().len() < shown.len() {
        let problem = "names a GPU twice, which CUDA refuses; list each one once";
        return Err(ProbeError::Mask { name: CUDA, value: mask.to_owned(), problem });
    }
    // CUDA's own order is fastest first, which only CUDA knows. A scheduler's numbers are NVML's.
    let is_ambiguous = environment.get("CUDA_DEVICE_ORDER") != Some("PCI_BUS_ID")
        && !environment.is_scheduled()
        && gpus.iter().any(|gpu| gpu.model != gpus[0].model)
        && entries(mask).any(|entry| entry.parse::<u32>().is_ok());
    if is_ambiguous && shown.len() < gpus.len() {
        warnings.push(format!("the GPUs differ in model, and {CUDA}={mask} is read in nvidia-smi's order; set CUDA_DEVICE_ORDER=PCI_BUS_ID to confirm that"));
    }
    withhold_others(gpus, &shown);
    Ok(())
}

/// Applies ROCm's mask, and then HIP's, whose numbers count what the first has left.
pub fn apply_rocm(environment: &Environment, gpus: &mut [Gpu], warnings: &mut Vec<String>) {
    let mut shown: Vec<_> = (0..gpus.len()).collect();
    let first = environment.get(ROCR).map(|mask| (ROCR, mask));
    let second = ["HIP_VISIBLE_DEVICES", CUDA, "GPU_DEVICE_ORDINAL"]
        .into_iter()
        .find_map(|name| Some((name, environment.get(name)?)));
    // Slurm writes one list into all of them, and means it once.
    let second = second.filter(|&(_, mask)| Some(mask) != environment.get(ROCR));
    for (name, mask) in first.into_iter().chain(second) {
        shown = listed(name, mask, warnings, |entry| {
            let position =
                entry.parse().ok().or_else(|| by_uuid(shown.iter().map(|&gpu| gpus[gpu].uuid.as_deref()), entry));
            Some(vec![*shown.get(position?)?])
        });
    }
    withhold_others(gpus, &shown);
}

/// Applies Level Zero's mask, whose numbers are tiles, or cards in the composite hierarchy.
pub fn apply_level_zero(environment: &Environment, gpus: &mut [Gpu], warnings: &mut Vec<String>) {
    let Some(mask) = environment.get(LEVEL_ZERO).filter(|mask| !mask.is_empty()) else { return };
    let cards = cards(gpus);
    let card = |number: &str| cards.get(number.parse::<usize>().ok()?);
    let shown = listed(LEVEL_ZERO, mask, warnings, |entry| match entry.split_once('.') {
        Some((number, tile)) => Some(vec![*card(number)?.get(tile.parse::<usize>().ok()?)?]),
        None if environment.get("ZE_FLAT_DEVICE_HIERARCHY") == Some("COMPOSITE") => card(entry).cloned(),
        None => Some(vec![entry.parse().ok().filter(|&tile| tile < gpus.len())?]),
    });
    withhold_others(gpus, &shown);
}

/// The GPUs that Slurm granted on a node that cannot describe any: the entries of its mask, at no known place.
pub fn granted_by_slurm(environment: &Environment) -> Vec<Gpu> {
    let mask = environment.get("SLURM_JOB_ID").and(environment.get(CUDA)).unwrap_or_default();
    let is_name = |entry: &&str| entry.chars().all(|letter| letter.is_ascii_alphanumeric() || "-/".contains(letter));
    let entries: Vec<_> = entries(mask).take_while(is_name).collect();
    let numbers: Option<Vec<u32>> = entries.iter().map(|entry| entry.parse().ok()).collect();
    let indexes = numbers.unwrap_or_else(|| (0..entries.len() as u32).collect());
    let gpu = |(index, entry): (u32, &str)| {
        let key = format!("slurm-{}", entry.replace('/', "-"));
        Gpu { index: Some(index), entry: entry.to_owned(), key, ..Gpu::default() }
    };
    let mut gpus: Vec<_> = indexes.into_iter().zip(entries).map(gpu).collect();
    gpus.sort_by_key(|gpu| gpu.index);
    gpus.dedup_by_key(|gpu| gpu.index);
    gpus
}
