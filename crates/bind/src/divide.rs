//! Cuts a row of cores or GPUs into even runs.

use crate::Core;

/// Cuts `items` into `parts` runs whose lengths differ by at most one.
///
/// Of the ways to do that, takes the one whose cuts are worth most, where `seam` gives the worth of a cut
/// between two neighbours. Ties go to the way that puts the longer runs first.
pub fn divide(items: &[usize], parts: usize, seam: impl Fn(usize, usize) -> u32) -> Vec<&[usize]> {
    if parts == 0 {
        return Vec::new();
    }
    let (short, spare) = (items.len() / parts, items.len() % parts);
    if short == 0 || spare == 0 {
        let start = |part: usize| part * short + part.min(spare);
        return (0..parts).map(|part| &items[start(part)..start(part + 1)]).collect();
    }
    let mut cuts: Vec<u32> = vec![0; items.len() + 1];
    for (position, pair) in items.windows(2).enumerate() {
        cuts[position + 1] = seam(pair[0], pair[1]);
    }
    // The worth of the remaining cuts once `part` runs are made, `long` of them long, if the rest can follow.
    let at = |part: usize, long: usize| part * (spare + 2) + long;
    let mut worth = vec![None; at(parts + 1, 0)];
    worth[at(parts, spare)] = Some(0);
    for part in (0..parts).rev() {
        for long in spare.saturating_sub(parts - part)..=spare.min(part) {
            let rest = worth[at(part + 1, long)].max(worth[at(part + 1, long + 1)]);
            worth[at(part, long)] = rest.map(|rest| rest + cuts[part * short + long]);
        }
    }
    let mut long = 0;
    (0..parts)
        .map(|part| {
            let start = part * short + long;
            long += usize::from(worth[at(part + 1, long + 1)] >= worth[at(part + 1, long)]);
            &items[start..(part + 1) * short + long]
        })
        .collect()
}

/// Cuts `row`, which holds positions in `cores`, between packages, NUMA nodes and L3 caches where it can.
pub fn divide_cores<'a>(cores: &[Core], row: &'a [usize], parts: usize) -> Vec<&'a [usize]> {
    divide(row, parts, |left, right| {
        let (left, right) = (&cores[left], &cores[right]);
        u32::from(left.package != right.package) * 256
            + u32::from(left.numa != right.numa) * 16
            + u32::from(left.l3 != right.l3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths(items: usize, parts: usize, cache: usize) -> Vec<usize> {
        let row: Vec<_> = (0..items).collect();
        let runs = divide(&row, parts, |left, right| u32::from(left / cache != right / cache));
        assert_eq!(runs.concat(), row);
        runs.iter().map(|run| run.len()).collect()
    }

    #[test]
    fn cuts_fall_on_seams_when_runs_stay_even() {
        assert_eq!(lengths(44, 6, 22), [8, 7, 7, 8, 7, 7]);
        assert_eq!(lengths(44, 6, 44), [8, 8, 7, 7, 7, 7]);
        assert_eq!(lengths(12, 2, 8), [6, 6]);
    }

    #[test]
    fn too_few_items_leave_the_last_runs_empty() {
        assert_eq!(lengths(2, 4, 1), [1, 1, 0, 0]);
    }
}
