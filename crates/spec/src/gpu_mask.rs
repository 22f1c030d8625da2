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
    if let Some(mask) = masks.iter().find(|mask| Some(mask.layer) == settings.gpus_layer && !is_inherited(mask))
        && value::indexes(&mask.value.to_string_lossy()).ok() != policy.gpus
    {
        return Err(Problem::Conflict("this mask and --gpus name different GPUs; keep one of them").at(&mask.origin));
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
    if let Some(indexes) = indexes(&masks, scheduled, is_inherited)? {
        policy.gpus = Some(indexes);
    }
    Ok(())
}

/// The GPUs that `masks` leave, if any of them lists indexes.
fn indexes(
    masks: &[&Export],
    scheduled: bool,
    is_inherited: impl Fn(&Export) -> bool,
) -> Result<Option<Vec<u32>>, SpecError> {
    let disagree = |mask: &Export| {
        Problem::Conflict("another GPU mask names different GPUs; unset one, or use --gpus").at(&mask.origin)
    };
    let (mut outer, mut inner) = (None, None);
    for &mask in masks {
        let indexes = match value::indexes(&mask.value.to_string_lossy()) {
            Ok(_) if scheduled => {
                let advice = "the scheduler sets each node's GPU mask; choose among the granted GPUs with --gpus";
                return Err(Problem::Conflict(advice).at(&mask.origin));
            }
            Ok(indexes) => indexes,
            // UUIDs and the like describe this machine alone, whose agent inherits them.
            Err(_) if is_inherited(mask) => continue,
            Err(problem) => return Err(problem.at(&mask.origin)),
        };
        match &inner {
            _ if mask.name == "ROCR_VISIBLE_DEVICES" => outer = Some(indexes),
            Some((known, _)) if *known != indexes => return Err(disagree(mask)),
            _ => inner = Some((indexes, mask)),
        }
    }
    match (outer, inner) {
        // HIP counts among the GPUs that ROCr shows it, but a script that sets every mask alike means those GPUs.
        (Some(outer), Some((inner, mask))) if outer != inner => {
            let nested = inner.iter().map(|index| outer.get(*index as usize).copied()).collect::<Option<_>>();
            nested.map(Some).ok_or_else(|| disagree(mask))
        }
        (outer, inner) => Ok(outer.or(inner.map(|(indexes, _)| indexes))),
    }
}

fn hides_all(mask: &Export) -> bool {
    match mask.value.to_string_lossy().trim() {
        // Level Zero takes an empty mask to be no mask.
        "" => mask.name != "ZE_AFFINITY_MASK",
        value => value.starts_with('-') || value == "NoDevFiles",
    }
}
