//! Says each thing once, with all the hosts of which it is true.

use std::collections::{BTreeMap, HashSet};

use rlaunch_bind::NodePlan;
use rlaunch_spec::fold_hosts;

use crate::layout::Layout;

/// Texts, each with its hosts.
#[derive(Debug, Default)]
pub struct Notes<'a>(BTreeMap<String, Vec<&'a str>>);

impl<'a> Notes<'a> {
    /// What the user should know of each node's plan.
    pub fn of_plans(layout: &'a Layout, plans: &[&NodePlan]) -> Self {
        let mut notes = Self::default();
        for (host, plan) in layout.hosts.iter().zip(plans) {
            plan.warnings.iter().for_each(|text| notes.add(host, text.clone()));
            let mut seen = HashSet::new();
            if !plan.ranks.iter().flat_map(|rank| &rank.gpus).all(|gpu| seen.insert(&gpu.key)) {
                notes.add(host, "more ranks than GPUs, so ranks share GPUs".into());
            }
        }
        notes
    }

    /// Notes that `text` is true of `host`.
    pub fn add(&mut self, host: &'a str, text: String) {
        let hosts = self.0.entry(text).or_default();
        if hosts.last() != Some(&host) {
            hosts.push(host);
        }
    }

    /// Each text with its hosts, folded into ranges.
    pub fn folded(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter().map(|(text, hosts)| (fold_hosts(&hosts), text))
    }

    /// One line for each text: `n[1-3]: text`.
    pub fn lines(self) -> impl Iterator<Item = String> {
        self.folded().map(|(hosts, text)| format!("{hosts}: {text}"))
    }
}

impl<'a> FromIterator<(&'a str, String)> for Notes<'a> {
    fn from_iter<T: IntoIterator<Item = (&'a str, String)>>(notes: T) -> Self {
        let mut all = Self::default();
        notes.into_iter().for_each(|(host, text)| all.add(host, text));
        all
    }
}
