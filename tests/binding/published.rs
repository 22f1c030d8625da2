//! The binder on recordings of real machines, which their publishers own and this repository does not hold.
//!
//! They are read from `../shared/topologies`, with hwloc's own answers in `locality.json`.

use std::path::PathBuf;

use rlaunch_bind::{IdSet, Policy, Topology};
use serde_json::Value;

use super::{cpus, gpus, plan, properties, value};
use crate::support::repository;

fn recording(file: &str) -> PathBuf {
    let path = repository("../shared/topologies").join(file);
    assert!(path.exists(), "{} is absent: run scripts/test, which then leaves these tests out", path.display());
    path
}

fn load(name: &str) -> Topology {
    rlaunch_probe::load(&recording(&format!("{name}.xml"))).unwrap()
}

fn set(list: &Value) -> IdSet {
    list.as_str().unwrap().parse().unwrap()
}

#[test]
fn every_recording_agrees_with_hwloc_and_has_the_properties() {
    let answers: Value = serde_json::from_slice(&std::fs::read(recording("locality.json")).unwrap()).unwrap();
    for (file, answer) in answers.as_object().unwrap() {
        let node = load(file.trim_end_matches(".xml"));
        assert_eq!(node.cpus(), set(&answer["allowed_cpuset"]), "{file}");
        assert_eq!(node.cores.len(), answer["cores"].as_array().unwrap().len(), "{file}");
        let with_cpus = answer["numa_nodes"].as_array().unwrap().iter().filter(|node| node["cpuset"] != "");
        assert_eq!(node.memory, with_cpus.map(|node| node["os_index"].as_u64().unwrap() as u32).collect(), "{file}");

        let cards = answer["gpus"].as_array().unwrap();
        for card in cards.iter().filter(|card| card["vendor"] == cards[0]["vendor"]) {
            assert!(node.gpus.iter().any(|gpu| card["bus_id"] == gpu.bus_id.as_deref().unwrap()), "{file}: {card}");
        }
        for rank in &plan(&node, &Policy::default(), node.gpus.len() as u32).ranks {
            let card = cards.iter().find(|card| card["bus_id"] == rank.gpus[0].bus_id.as_deref().unwrap()).unwrap();
            assert!(rank.cpus.as_ref().unwrap().intersects(&set(&card["cpuset"])), "{file}: {rank:?}");
            let nearest = card["nearest_fabric_nics"].as_array().unwrap();
            if node.nics.iter().any(|nic| nic.up && nearest.contains(&nic.name.as_str().into())) {
                assert!(nearest.contains(&rank.nic.as_deref().into()), "{file}: {rank:?}");
            }
        }
        properties::check(file, &node);
    }
}

#[test]
fn tioga_gets_frontiers_published_table() {
    let node = load("tioga-8xmi250x");
    let plan = plan(&node, &Policy::default(), 8);
    let table =
        [48, 56, 16, 24, 0, 8, 32, 40].map(|first| format!("{first}-{},{}-{}", first + 7, first + 64, first + 71));
    assert_eq!(cpus(&plan), table);
    assert_eq!(value(&plan.ranks[5].variables, "ROCR_VISIBLE_DEVICES"), Some("5"));
}

#[test]
fn juwels_booster_ranks_get_twelve_cores_around_their_numa_node() {
    let node = load("juwels-booster-4xa100-nps4");
    let plan = plan(&node, &Policy::default(), 4);
    assert_eq!(cpus(&plan), ["12-23,60-71", "0-11,48-59", "36-47,84-95", "24-35,72-83"]);
    let nodes: Vec<_> = plan.ranks.iter().map(|rank| rank.numa.as_ref().unwrap().to_string()).collect();
    assert_eq!(nodes, ["2-3", "0-1", "6-7", "4-5"]);
}

#[test]
fn corona_is_numbered_in_rocms_order() {
    let mut node = load("corona-8xmi50");
    node.gpus.sort_by_key(|gpu| gpu.bus_id.clone());
    assert_eq!(node.gpus.iter().map(|gpu| gpu.entry.as_str()).collect::<String>(), "23106754");
}

#[test]
fn two_ranks_take_an_nvlink_pair_unless_a_switch_links_all() {
    for (name, chosen) in [("power8-4xp100-nvlink-pairs", ["0", "1"]), ("dgx2h-16xv100-nvswitch", ["0", "8"])] {
        let node = load(name);
        assert_eq!(gpus(&plan(&node, &Policy::default(), 2)), chosen);
    }
}

#[test]
fn partitions_and_tiles_are_devices_and_whole_cards_go_first() {
    for (name, chosen) in
        [("tuolumne-4xmi300a-cpx", ["0", "6", "12", "18"]), ("aurora-4xpvc-reduced", ["0", "2", "4", "6"])]
    {
        let node = load(name);
        assert_eq!(gpus(&plan(&node, &Policy::default(), 4)), chosen);
    }
}
