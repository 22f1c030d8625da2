//! What PMI-1 requests mean: the store and the barrier. Knows nothing of descriptors.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;

use super::KEY_PREFIX;
use super::mapping::process_mapping;
use super::wire::Request;
use crate::{Event, World};

/// Requests and finished collectives go in; the caller drains `replies` and `events`.
#[derive(Debug)]
pub(super) struct Service {
    world: Arc<World>,
    local_size: usize,
    /// What all nodes had put by the last barrier.
    store: HashMap<Bytes, Bytes>,
    /// What this node has put since. It stays apart so that a rank which is already in a script's next program
    /// changes nothing under a slower one.
    fresh: HashMap<Bytes, Bytes>,
    waiting: BTreeSet<u32>,
    pub(super) replies: VecDeque<(u32, Vec<u8>)>,
    pub(super) events: VecDeque<Event>,
}

impl Service {
    pub(super) fn new(world: Arc<World>) -> Self {
        Self {
            local_size: world.local_ranks().count(),
            world,
            store: HashMap::new(),
            fresh: HashMap::new(),
            waiting: BTreeSet::new(),
            replies: VecDeque::new(),
            events: VecDeque::new(),
        }
    }

    pub(super) fn handle(&mut self, rank: u32, request: Request) {
        let reply = match request {
            Request::Init { version: 1 } => {
                self.events.push_back(Event::Initialized { rank });
                "response_to_init pmi_version=1 pmi_subversion=1 rc=0".into()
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
                self.fresh.insert(key, value);
                "put_result rc=0 msg=success".into()
            }
            Request::Get { key } => match self.get(&key) {
                Some(value) => return self.reply(rank, &[b"get_result rc=0 msg=success value=", &value[..]].concat()),
                None => "get_result rc=-1 msg=key_not_found value=unknown".into(),
            },
            Request::Barrier => return self.enter_barrier(rank),
            Request::Finalize => {
                self.events.push_back(Event::Finalized { rank });
                "finalize_ack".into()
            }
            // No reply: MPICH would take one as leave to carry on.
            Request::Abort { code, message } => return self.events.push_back(Event::Aborted { rank, code, message }),
            Request::Unserved { reply } => format!("{reply} rc=-1 msg=not_supported_by_rlaunch"),
        };
        self.reply(rank, reply.as_bytes());
    }

    /// Ends the barrier. `entries` are all nodes' `key value` lines; the store shares their memory.
    pub(super) fn gathered(&mut self, entries: &Bytes) {
        for line in entries.split(|&byte| byte == b'\n') {
            if let Some(space) = memchr::memchr(b' ', line) {
                self.store.insert(entries.slice_ref(&line[..space]), entries.slice_ref(&line[space + 1..]));
            }
        }
        for rank in std::mem::take(&mut self.waiting) {
            self.reply(rank, b"barrier_out");
        }
    }

    pub(super) fn fail(&mut self, rank: u32, message: String) {
        self.events.push_back(Event::Failed { rank: Some(rank), message });
    }

    fn get(&mut self, key: &Bytes) -> Option<Bytes> {
        if key == "PMI_process_mapping" && !self.store.contains_key(key) {
            self.store.insert(key.clone(), process_mapping(&self.world.node_of_rank)?.into());
        }
        self.store.get(key).or_else(|| self.fresh.get(key)).cloned()
    }

    fn enter_barrier(&mut self, rank: u32) {
        if !self.waiting.insert(rank) {
            let remedy = "a rank can run only one MPI program at a time";
            return self.fail(rank, format!("rank {rank} entered a start-up barrier twice: {remedy}"));
        }
        if self.waiting.len() == self.local_size {
            let lines = self.fresh.drain().flat_map(|(key, value)| [&key[..], b" ", &value[..], b"\n"].concat());
            self.events.push_back(Event::Gather { key: KEY_PREFIX.into(), nodes: None, data: lines.collect() });
        }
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

    fn part(service: &mut Service) -> Bytes {
        match service.events.pop_front() {
            Some(Event::Gather { data, nodes: None, .. }) => data,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_barrier_holds_every_rank_and_shares_what_was_put() {
        let (mut first, mut second) = (node(0), node(1));
        put(&mut second, 2, "-card/2", "segments=9 x");
        first.handle(0, Request::Barrier);
        assert!(first.events.is_empty());
        first.handle(1, Request::Barrier);
        second.handle(2, Request::Barrier);
        assert!(first.replies.is_empty());

        let joined = [part(&mut first), part(&mut second)].concat();
        first.gathered(&joined.into());
        assert_eq!(first.replies, [0, 1].map(|rank| (rank, b"cmd=barrier_out\n".to_vec())));
        assert_eq!(get(&mut first, 0, "-card/2"), "cmd=get_result rc=0 msg=success value=segments=9 x\n");
        assert!(get(&mut first, 0, "absent").contains("rc=-1"));
    }

    #[test]
    fn a_key_put_again_changes_at_the_next_barrier() {
        let mut service = node(0);
        service.gathered(&"card old\n".into());
        put(&mut service, 0, "card", "new");
        assert!(get(&mut service, 1, "card").ends_with("=old\n"));
        (0..2).for_each(|rank| service.handle(rank, Request::Barrier));
        let data = part(&mut service);
        service.gathered(&data);
        assert!(get(&mut service, 1, "card").ends_with("=new\n"));
    }

    #[test]
    fn misuse_fails_the_job() {
        for requests in [vec![Request::Init { version: 2 }], vec![Request::Barrier; 2]] {
            let mut service = node(0);
            requests.into_iter().for_each(|request| service.handle(1, request));
            assert!(matches!(service.events.pop_front(), Some(Event::Failed { rank: Some(1), .. })));
        }
    }
}
