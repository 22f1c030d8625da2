//! What PMI-1 requests mean: the store and the barrier. Knows nothing of descriptors.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;

use super::KEY_KIND;
use super::mapping::process_mapping;
use super::wire::{Barrier, Members, Request};
use crate::world::collective_key;
use crate::{Event, World};

/// Requests and finished collectives go in; the caller drains `replies` and `events`.
#[derive(Debug)]
pub(super) struct Service {
    world: Arc<World>,
    local: Vec<u32>,
    /// What has come through barriers.
    store: HashMap<Bytes, Bytes>,
    /// What local ranks have put since, and which. It stays apart so that a rank that is already in a script's next
    /// program changes nothing under a slower one.
    fresh: HashMap<Bytes, (u32, Bytes)>,
    barriers: HashMap<Bytes, OpenBarrier>,
    pub(super) replies: VecDeque<(u32, Vec<u8>)>,
    pub(super) events: VecDeque<Event>,
}

#[derive(Debug)]
struct OpenBarrier {
    tag: Option<i32>,
    /// How many of its members are local.
    expected: usize,
    entered: BTreeSet<u32>,
}

impl Service {
    pub(super) fn new(world: Arc<World>) -> Self {
        Self {
            local: world.local_ranks().collect(),
            world,
            store: HashMap::new(),
            fresh: HashMap::new(),
            barriers: HashMap::new(),
            replies: VecDeque::new(),
            events: VecDeque::new(),
        }
    }

    pub(super) fn handle(&mut self, rank: u32, request: Request) {
        let reply = match request {
            Request::Init { version: 1 } => {
                self.events.push_back(Event::Initialized { rank });
                "response_to_init pmi_version=1 pmi_subversion=2 rc=0".into()
            }
            Request::Init { version } => {
                let remedy = "rlaunch serves PMI-1 and PMIx; set the MPI library to use one of them";
                return self.fail(rank, format!("rank {rank} asked for PMI-{version}: {remedy}"));
            }
            // Larger values overrun buffers in MPICH.
            Request::Maxes => "maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024".into(),
            Request::AppNumber => format!("appnum rc=0 appnum={}", self.world.app_of(rank)),
            Request::StoreName => format!("my_kvsname rc=0 kvsname={}", self.world.namespace),
            Request::UniverseSize => format!("universe_size rc=0 size={}", self.world.universe),
            Request::Put { key, value } => {
                self.fresh.insert(key, (rank, value));
                "put_result rc=0 msg=success".into()
            }
            Request::Get { key } => match self.get(&key) {
                Some(value) => return self.reply(rank, &[b"get_result rc=0 msg=success value=", &value[..]].concat()),
                None => "get_result rc=-1 msg=key_not_found value=unknown".into(),
            },
            Request::Barrier(barrier) => return self.enter_barrier(rank, barrier),
            Request::Finalize => {
                self.events.push_back(Event::Finalized { rank });
                "finalize_ack".into()
            }
            // This has no reply. MPICH's message is a placeholder.
            Request::Abort { code, message } => {
                let message = message.filter(|text| text != "abort");
                return self.events.push_back(Event::Aborted { rank, code, message });
            }
            Request::Unserved { reply } => format!("{reply} rc=-1 msg=not_supported_by_rlaunch"),
        };
        self.reply(rank, reply.as_bytes());
    }

    /// Ends a barrier. `entries` are its nodes' `key value` lines; the store shares their memory.
    pub(super) fn gathered(&mut self, key: &[u8], entries: &Bytes) {
        let Some(OpenBarrier { tag, entered, .. }) = self.barriers.remove(key) else { return };
        for line in entries.split(|&byte| byte == b'\n') {
            if let Some(space) = memchr::memchr(b' ', line) {
                self.store.insert(entries.slice_ref(&line[..space]), entries.slice_ref(&line[space + 1..]));
            }
        }
        let reply = tag.map_or("barrier_out".into(), |tag| format!("barrier_out tag={tag}"));
        entered.into_iter().for_each(|rank| self.reply(rank, reply.as_bytes()));
    }

    pub(super) fn fail(&mut self, rank: u32, message: String) {
        self.events.push_back(Event::Failed { rank: Some(rank), message });
    }

    fn get(&mut self, key: &Bytes) -> Option<Bytes> {
        if key == "PMI_process_mapping" && !self.store.contains_key(key) {
            self.store.insert(key.clone(), process_mapping(&self.world.node_of_rank)?.into());
        }
        self.store.get(key).or_else(|| self.fresh.get(key).map(|(_, value)| value)).cloned()
    }

    fn enter_barrier(&mut self, rank: u32, Barrier { members, tag }: Barrier) {
        let listed = match members {
            Members::World => None,
            Members::Node => Some(self.local.clone()),
            Members::Ranks(ranks) => Some(ranks),
        };
        let key = collective_key(KEY_KIND, &tag.unwrap_or(0).to_string(), listed.as_deref().unwrap_or_default());
        let is_member = |rank: &u32| listed.as_ref().is_none_or(|ranks| ranks.binary_search(rank).is_ok());
        let barrier = self.barriers.entry(key.clone()).or_insert_with(|| OpenBarrier {
            tag,
            expected: self.local.iter().copied().filter(is_member).count(),
            entered: BTreeSet::new(),
        });
        if !is_member(&rank) || !barrier.entered.insert(rank) {
            let remedy = "a rank can run only one MPI program at a time";
            return self.fail(rank, format!("rank {rank} entered a start-up barrier out of turn: {remedy}"));
        }
        if barrier.entered.len() < barrier.expected {
            return;
        }
        let nodes = listed.as_deref().and_then(|ranks| self.world.nodes_of(ranks));
        let mut data = Vec::new();
        self.fresh.retain(|key, (owner, value)| {
            if is_member(owner) {
                [&key[..], b" ", &value[..], b"\n"].iter().for_each(|piece| data.extend_from_slice(piece));
            }
            // An entry is sent again until every node has it.
            !is_member(owner) || nodes.is_some()
        });
        self.events.push_back(Event::Gather { key, nodes, data: data.into() });
    }

    fn reply(&mut self, rank: u32, text: &[u8]) {
        self.replies.push_back((rank, [b"cmd=", text, b"\n"].concat()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(index: u32) -> Service {
        Service::new(Arc::new(World::example(&[0, 0, 1], index)))
    }

    fn put(service: &mut Service, rank: u32, key: &'static str, value: &'static str) {
        service.handle(rank, Request::Put { key: key.into(), value: value.into() });
        service.replies.clear();
    }

    fn get(service: &mut Service, rank: u32, key: &'static str) -> String {
        service.handle(rank, Request::Get { key: key.into() });
        String::from_utf8(service.replies.pop_back().unwrap().1).unwrap()
    }

    fn barrier(members: Members, tag: Option<i32>) -> Request {
        Request::Barrier(Barrier { members, tag })
    }

    /// Plays the launcher for one collective of these nodes, and returns how they named its nodes.
    fn gather(services: &mut [&mut Service]) -> Option<Vec<u32>> {
        let (mut collective, mut joined) = (None, Vec::new());
        for service in services.iter_mut() {
            let Some(Event::Gather { key, nodes, data }) = service.events.pop_front() else { panic!("no part") };
            assert_eq!(*collective.get_or_insert((key.clone(), nodes.clone())), (key, nodes));
            joined.extend(data);
        }
        let (key, nodes) = collective.unwrap();
        services.iter_mut().for_each(|service| service.gathered(&key, &joined.clone().into()));
        nodes
    }

    #[test]
    fn a_barrier_holds_every_rank_and_shares_what_was_put() {
        let (mut first, mut second) = (node(0), node(1));
        put(&mut second, 2, "-card/2", "segments=9 x");
        first.handle(0, barrier(Members::World, None));
        assert!(first.events.is_empty());
        first.handle(1, barrier(Members::World, None));
        second.handle(2, barrier(Members::World, None));
        assert!(first.replies.is_empty());

        assert_eq!(gather(&mut [&mut first, &mut second]), None);
        assert_eq!(first.replies, [0, 1].map(|rank| (rank, b"cmd=barrier_out\n".to_vec())));
        assert_eq!(get(&mut first, 0, "-card/2"), "cmd=get_result rc=0 msg=success value=segments=9 x\n");
        assert!(get(&mut first, 0, "absent").contains("rc=-1"));
    }

    #[test]
    fn a_groups_barrier_needs_only_its_members_and_loses_no_entry() {
        let (mut first, mut second) = (node(0), node(1));
        put(&mut first, 1, "card", "one");
        (0..2).for_each(|rank| first.handle(rank, barrier(Members::Node, Some(4))));
        assert_eq!(gather(&mut [&mut first]), Some(vec![0]));
        first.replies.clear();

        first.handle(1, barrier(Members::Ranks(vec![1, 2]), Some(9)));
        second.handle(2, barrier(Members::Ranks(vec![1, 2]), Some(9)));

        assert_eq!(gather(&mut [&mut first, &mut second]), None);
        assert_eq!(first.replies, [(1, b"cmd=barrier_out tag=9\n".to_vec())]);
        assert!(get(&mut second, 2, "card").ends_with("=one\n"));
    }

    #[test]
    fn a_key_put_again_changes_at_the_next_barrier() {
        let mut service = node(0);
        for (before, value) in [("=old\n", "old"), ("=old\n", "new")] {
            put(&mut service, 0, "card", value);
            assert!(get(&mut service, 1, "card").ends_with(before));
            (0..2).for_each(|rank| service.handle(rank, barrier(Members::World, None)));
            gather(&mut [&mut service]);
        }
        assert!(get(&mut service, 1, "card").ends_with("=new\n"));
    }

    #[test]
    fn misuse_fails_the_job() {
        let twice = vec![barrier(Members::World, None); 2];
        for requests in [vec![Request::Init { version: 2 }], twice, vec![barrier(Members::Ranks(vec![0]), None)]] {
            let mut service = node(0);
            requests.into_iter().for_each(|request| service.handle(1, request));
            assert!(matches!(service.events.pop_front(), Some(Event::Failed { rank: Some(1), .. })));
        }
    }
}
