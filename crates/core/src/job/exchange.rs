//! The one collective that MPI start-up needs: gather a part from each node, and give all of them to each.

use std::collections::{BTreeMap, HashMap};

use bytes::{Bytes, BytesMut};

use crate::wire::{CHUNK, ToAgent};

/// The collectives under way.
#[derive(Debug, Default)]
pub(super) struct Exchange(HashMap<Bytes, Collective>);

#[derive(Debug)]
struct Collective {
    /// Ascending.
    nodes: Vec<u32>,
    parts: BTreeMap<u32, Bytes>,
}

/// A complete collective.
pub(super) struct Gathered {
    pub nodes: Vec<u32>,
    key: Bytes,
    data: Bytes,
}

/// A part from a node that is not in the collective, or that has given one already.
pub(super) struct Stray;

impl Exchange {
    /// Adds the part of `node` to the collective among `nodes`, or among all `count`.
    pub fn add(
        &mut self,
        count: usize,
        node: u32,
        key: Bytes,
        nodes: Option<Vec<u32>>,
        data: Bytes,
    ) -> Result<Option<Gathered>, Stray> {
        let collective = self.0.entry(key.clone()).or_insert_with(|| {
            let mut nodes = nodes.unwrap_or_else(|| (0..count as u32).collect());
            nodes.sort_unstable();
            nodes.dedup();
            Collective { nodes, parts: BTreeMap::new() }
        });
        // A copy, so that a small part does not keep its link's whole read buffer alive.
        let data = Bytes::copy_from_slice(&data);
        if collective.nodes.binary_search(&node).is_err() || collective.parts.insert(node, data).is_some() {
            return Err(Stray);
        }
        if collective.parts.len() < collective.nodes.len() {
            return Ok(None);
        }
        Ok(self.0.remove(&key).map(|Collective { nodes, parts }| {
            let mut data = BytesMut::with_capacity(parts.values().map(Bytes::len).sum());
            data.extend(parts.into_values());
            Gathered { nodes, key, data: data.freeze() }
        }))
    }

    /// For each of `count` nodes, whether it waits in a collective. `None` if none does.
    pub fn present(&self, count: usize) -> Option<Vec<bool>> {
        let mut present = vec![false; count];
        self.0.values().flat_map(|collective| collective.parts.keys()).for_each(|&node| present[node as usize] = true);
        (!self.0.is_empty()).then_some(present)
    }
}

impl Gathered {
    /// The result in pieces, which share its bytes.
    pub fn messages(&self) -> impl Iterator<Item = ToAgent> {
        let length = self.data.len();
        (0..length.max(1)).step_by(CHUNK).map(move |start| {
            let end = length.min(start + CHUNK);
            ToAgent::Gathered { key: self.key.clone(), last: end == length, data: self.data.slice(start..end) }
        })
    }
}
