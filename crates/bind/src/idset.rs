//! Sets of CPU and NUMA node numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A set of OS numbers, shown in Linux list form (`0-3,8`).
// Held as inclusive runs that ascend and do not touch, so equal sets compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IdSet(Vec<(u32, u32)>);

/// Text that is not in Linux list form.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a list of numbers such as 0-3,8")]
pub struct NotAList;

impl IdSet {
    fn from_runs(mut runs: Vec<(u32, u32)>) -> Self {
        runs.sort_unstable();
        runs.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(runs)
    }

    /// Everything that is in any of `sets`.
    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::from_runs(sets.into_iter().flat_map(|set| set.0.iter().copied()).collect())
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u32> + Clone + '_ {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    /// How many members it has.
    pub fn len(&self) -> usize {
        self.0.iter().map(|&(first, last)| (last - first) as usize + 1).sum()
    }

    /// Whether it has no member.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `id` is a member.
    pub fn contains(&self, id: u32) -> bool {
        self.0.get(self.0.partition_point(|run| run.1 < id)).is_some_and(|run| run.0 <= id)
    }

    /// Whether it has a member in common with `other`.
    pub fn intersects(&self, other: &Self) -> bool {
        self.iter().any(|id| other.contains(id))
    }

    /// The members that are also in `other`.
    pub fn intersection(&self, other: &Self) -> Self {
        self.iter().filter(|&id| other.contains(id)).collect()
    }

    /// The members that are not in `other`.
    pub fn difference(&self, other: &Self) -> Self {
        self.iter().filter(|&id| !other.contains(id)).collect()
    }
}

impl FromIterator<u32> for IdSet {
    fn from_iter<I: IntoIterator<Item = u32>>(ids: I) -> Self {
        Self::from_runs(ids.into_iter().map(|id| (id, id)).collect())
    }
}

impl FromStr for IdSet {
    type Err = NotAList;

    fn from_str(text: &str) -> Result<Self, NotAList> {
        let run = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last)
        };
        text.trim().split_terminator(',').map(run).collect::<Option<_>>().map(Self::from_runs).ok_or(NotAList)
    }
}

impl fmt::Display for IdSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, &(first, last)) in self.0.iter().enumerate() {
            write!(f, "{}{first}", if position == 0 { "" } else { "," })?;
            if last > first {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_form_is_canonical() {
        let set: IdSet = "8,2-3,0-2,4096\n".parse().unwrap();
        assert_eq!(set.to_string(), "0-3,8,4096");
        assert_eq!(set, [4096, 3, 2, 1, 0, 8, 8].into_iter().collect());
        assert_eq!((set.len(), set.contains(8), set.contains(7)), (6, true, false));
        assert_eq!("".parse(), Ok(IdSet::default()));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["3-1", "a", "1,,2", "-1"] {
            assert_eq!(text.parse::<IdSet>(), Err(NotAList), "{text}");
        }
    }
}
