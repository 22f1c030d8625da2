//! Turns GPU masks, the launcher's own or those given with `-x`, into the job's choice of GPUs.

use std::ffi::OsStr;

use rlaunch_bind::{GpusPerRank, MASK_VARIABLES};

use crate::options::value;
use crate::settings::{Export, Layer, Settings};
use crate::{Origin, Problem, SpecError, Surroundings};

pub(crate) fn is_mask(name: &OsStr) -> bool {
    MASK_VARIABLES.iter().any(|mask| name == *mask)
}

/// Moves the masks out of the variables and into the policy. They stay only in a job that sets no mask itself.
pub(crate) fn absorb(settings: &mut Settings, surroundings: &Surroundings) -> Result<(), SpecError> {
    let scheduled = settings.job.scheduler.is_some();
    let is_inherited = |mask: &Export| surroundings.variables.get(&mask.name) == Some(&mask.value);
    let inherited = MASK_VARIABLES.into_iter().filter_map(|name| {
        let value = surroundings.variables.get(OsStr::new(name))?.clone();
        Some(Export { name: name.into(), value, origin: Origin::name(name), layer: Layer::Variables })
    });
    let mut masks: Vec<Export> = inherited.collect();
    masks.extend(settings.exports.extract_if(.., |export| is_mask(&export.name)));
    // A scheduler gives each node a mask of its own, and the launcher's says nothing about the others.
    masks.retain(|mask| !(scheduled && is_inherited(mask)));
    masks.sort_by_key(|mask| mask.layer);

    let policy = &mut settings.job.policy;
    if policy.no_bind && settings.gpus_layer == Some(Layer::Flags) {
        return Err(Problem::Conflict(
            "--no-bind leaves the GPUs alone; choose them with -x CUDA_VISIBLE_DEVICES=LIST",
        )
        .at(&Origin::name("--gpus")));
    }
    if policy.no_bind || policy.gpus_per_rank == GpusPerRank::Count(0) {
        settings.exports.extend(masks);
        return Ok(());
    }
    let Some(strongest) = masks.last().map(|mask| mask.layer).filter(|layer| Some(*layer) > settings.gpus_layer) else {
        return Ok(());
    };
    let last_of = |name: &str| masks.iter().rfind(|mask| mask.name == name && mask.layer == strongest);
    let masks: Vec<&Export> = MASK_VARIABLES.into_iter().filter_map(last_of).collect();

    if masks.iter().any(|mask| hides_all(mask)) {
        (policy.gpus, policy.gpus_per_rank) = (None, GpusPerRank::Count(0));
        settings.exports.extend(masks.into_iter().cloned());
        return Ok(());
    }
    let mut chosen: Option<(Vec<u32>, &Export)> = None;
    for mask in masks {
        let indexes = match value::indexes(&mask.value.to_string_lossy()) {
            Ok(_) if scheduled => {
                return Err(Problem::Conflict(
                    "the scheduler sets each node's GPU mask; choose among the granted GPUs with --gpus",
                )
                .at(&mask.origin));
            }
            Ok(indexes) => indexes,
            // UUIDs and the like describe this machine alone, whose agent inherits them.
            Err(_) if is_inherited(mask) => continue,
            Err(problem) => return Err(problem.at(&mask.origin)),
        };
        let disagree =
            || Problem::Conflict("another GPU mask names different GPUs; unset one, or use --gpus").at(&mask.origin);
        chosen = Some(match chosen {
            Some((outer, _)) if outer == indexes => (outer, mask),
            // HIP counts among the GPUs that ROCr shows it.
            Some((outer, by)) if by.name == "ROCR_VISIBLE_DEVICES" => {
                let inner = indexes.iter().map(|index| outer.get(*index as usize).copied());
                (inner.collect::<Option<_>>().ok_or_else(disagree)?, mask)
            }
            Some(_) => return Err(disagree()),
            None => (indexes, mask),
        });
    }
    if let Some((indexes, _)) = chosen {
        policy.gpus = Some(indexes);
    }
    Ok(())
}

fn hides_all(mask: &Export) -> bool {
    match mask.value.to_string_lossy().trim() {
        // Level Zero takes an empty mask to be no mask.
        "" => mask.name != "ZE_AFFINITY_MASK",
        value => value.starts_with('-') || value == "NoDevFiles",
    }
}
