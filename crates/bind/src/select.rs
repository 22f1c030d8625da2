//! Chooses which GPUs a job takes when it needs fewer than it may use.
//!
//! The least busy come first. Among equals, the best-linked set wins where links are uneven. Otherwise ranks
//! are spread over the machine, and the GPUs of one rank are kept together.

use crate::Gpu;

/// Up to this many candidates, every set is tried.
const EXHAUSTIVE: usize = 16;

/// What it costs a job to hold two GPUs. Each term outweighs any sum of those below it.
#[derive(Clone, Copy)]
struct Pair {
    /// They are parts of one card.
    card: i128,
    /// The bandwidth between them, which is a gain.
    link: i128,
    /// They have a package, a NUMA node or PCI bridges in common.
    near: i128,
}

impl Pair {
    fn of(a: &Gpu, b: &Gpu) -> Self {
        let bandwidth = |from: &Gpu, to: &Gpu| {
            from.links.iter().find(|(peer, _)| Some(peer) == to.bus_id.as_ref()).map_or(0, |link| link.1)
        };
        let card = a.bus_id.is_some() && a.bus_id == b.bus_id;
        let link = if card { 0 } else { bandwidth(a, b).max(bandwidth(b, a)) };
        let near = (i128::from(a.place.packages == b.place.packages) << 40)
            + (i128::from(a.place.numa == b.place.numa) << 22)
            + a.place.shared_depth(&b.place) as i128;
        Self { card: i128::from(card) << 108, link: i128::from(link) << 58, near }
    }

    fn apart(self) -> i128 {
        self.card - self.link + self.near
    }

    fn together(self) -> i128 {
        -self.card - self.link - self.near
    }
}

/// Picks `count` of `gpus` for ranks that take `per_rank` each, and gives their positions, ascending.
///
/// `load` is how many other jobs use each GPU.
pub fn select(gpus: &[&Gpu], load: &[u32], count: usize, per_rank: usize) -> Vec<usize> {
    let mut loads = load.to_vec();
    loads.sort_unstable();
    let Some(&limit) = count.checked_sub(1).and_then(|last| loads.get(last)) else {
        return (0..count.min(gpus.len())).collect();
    };
    let certain: Vec<_> = (0..gpus.len()).filter(|&gpu| load[gpu] < limit).collect();
    let open: Vec<_> = (0..gpus.len()).filter(|&gpu| load[gpu] == limit).collect();
    let mut chosen = if certain.len() + open.len() == count {
        [certain, open].concat()
    } else {
        let pairs = gpus.iter().map(|a| gpus.iter().map(|b| Pair::of(a, b)).collect()).collect();
        Choice { pairs, certain, open, count }.best(per_rank)
    };
    chosen.sort_unstable();
    chosen
}

struct Choice {
    pairs: Vec<Vec<Pair>>,
    /// GPUs that are taken in any case.
    certain: Vec<usize>,
    /// GPUs to choose the rest from.
    open: Vec<usize>,
    count: usize,
}

impl Choice {
    fn best(&self, per_rank: usize) -> Vec<usize> {
        if self.count == 1 || self.links_are_even() {
            return self.grow(self.certain.clone(), per_rank);
        }
        let cheapest = if self.open.len() <= EXHAUSTIVE {
            let wanted = (self.count - self.certain.len()) as u32;
            let members = |set: u32| self.open.iter().enumerate().filter(move |(bit, _)| set >> bit & 1 == 1);
            (0..1u32 << self.open.len())
                .filter(|set| set.count_ones() == wanted)
                .map(|set| self.certain.iter().chain(members(set).map(|(_, gpu)| gpu)).copied().collect::<Vec<_>>())
                .min_by_key(|set| self.cost(set))
        } else {
            let grown = self.open.iter().map(|&seed| self.grow([&self.certain[..], &[seed]].concat(), per_rank));
            grown.min_by_key(|set| self.cost(set))
        };
        cheapest.unwrap_or_default()
    }

    fn links_are_even(&self) -> bool {
        let rows = self.pairs.iter().enumerate().flat_map(|(gpu, row)| &row[..gpu]);
        let mut links = rows.filter(|pair| pair.card == 0).map(|pair| pair.link);
        links.next().is_none_or(|first| links.all(|link| link == first))
    }

    fn cost(&self, set: &[usize]) -> i128 {
        let with_earlier =
            |(at, &a): (usize, &usize)| set[..at].iter().map(|&b| self.pairs[a][b].apart()).sum::<i128>();
        set.iter().enumerate().map(with_earlier).sum()
    }

    /// Adds the cheapest GPU to `chosen` until it is full.
    fn grow(&self, mut chosen: Vec<usize>, per_rank: usize) -> Vec<usize> {
        let mut left: Vec<_> = self.open.iter().copied().filter(|gpu| !chosen.contains(gpu)).collect();
        while chosen.len() < self.count {
            let same_rank = &chosen[chosen.len() - chosen.len() % per_rank..];
            let cost = |gpu: usize| match same_rank {
                [] => chosen.iter().map(|&other| self.pairs[gpu][other].apart()).sum::<i128>(),
                _ => same_rank.iter().map(|&other| self.pairs[gpu][other].together()).sum(),
            };
            let Some(next) = (0..left.len()).min_by_key(|&at| cost(left[at])) else { break };
            chosen.push(left.remove(next));
        }
        chosen
    }
}
