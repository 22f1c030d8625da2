//! PMI-1 requests, from bytes. Flux RFC 13 gives the grammar: one line a request, of `name=value` words.

use bytes::{Bytes, BytesMut};

/// The longest line that is read. A barrier may list every rank of the largest job.
const LINE_LIMIT: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Request {
    Init {
        version: u32,
    },
    Maxes,
    AppNumber,
    StoreName,
    UniverseSize,
    Put {
        key: Bytes,
        value: Bytes,
    },
    Get {
        key: Bytes,
    },
    Barrier(Barrier),
    Finalize,
    Abort {
        code: i32,
        message: Option<String>,
    },
    /// A request that is not served, with the name of its reply.
    Unserved {
        reply: &'static str,
    },
}

/// Since PMI 1.2 a barrier may be for some ranks only, with a tag to tell it from those of other threads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Barrier {
    pub(super) members: Members,
    pub(super) tag: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Members {
    #[default]
    World,
    Node,
    /// Ascending.
    Ranks(Vec<u32>),
}

impl Barrier {
    /// From `WORLD:TAG`, `NODE:TAG` or `0,2,5:TAG`.
    fn parse(group: &[u8]) -> Option<Self> {
        let (members, tag) = str::from_utf8(group).ok()?.split_once(':')?;
        let members = match members {
            "WORLD" => Members::World,
            "NODE" => Members::Node,
            list => {
                let mut ranks = list.split(',').map(|rank| rank.parse().ok()).collect::<Option<Vec<u32>>>()?;
                ranks.sort_unstable();
                Members::Ranks(ranks)
            }
        };
        Some(Self { members, tag: Some(tag.parse().ok()?) })
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Malformed {
    #[error("a line of over {LINE_LIMIT} bytes")]
    TooLong,
    #[error("{0:?}")]
    Line(String),
}

/// Cuts one rank's byte stream into requests.
#[derive(Debug, Default)]
pub(super) struct Decoder {
    buffer: BytesMut,
    /// How much of `buffer` is known to hold no newline.
    searched: usize,
    spawn: Option<Spawn>,
}

/// A spawn is the one request of many lines. It comes in a block for each program, and only the last is answered.
#[derive(Debug, Default)]
struct Spawn {
    blocks: Option<u32>,
    block: Option<u32>,
}

impl Decoder {
    pub(super) fn feed(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The next whole request, if there is one.
    pub(super) fn next(&mut self) -> Result<Option<Request>, Malformed> {
        while let Some(line) = self.line()? {
            let words = Words(line.slice_ref(line.trim_ascii()));
            match &mut self.spawn {
                _ if words.0.is_empty() => {}
                None if words.0 == "mcmd=spawn" => self.spawn = Some(Spawn::default()),
                None => return words.request().map(Some).ok_or_else(|| words.malformed()),
                Some(spawn) if words.0 == "endcmd" => {
                    let last = spawn.block >= spawn.blocks;
                    self.spawn = None;
                    if last {
                        return Ok(Some(Request::Unserved { reply: "spawn_result" }));
                    }
                }
                Some(spawn) => {
                    spawn.blocks = spawn.blocks.or(words.number("totspawns"));
                    spawn.block = spawn.block.or(words.number("spawnssofar"));
                }
            }
        }
        Ok(None)
    }

    fn line(&mut self) -> Result<Option<Bytes>, Malformed> {
        let end = memchr::memchr(b'\n', &self.buffer[self.searched..]).map(|at| self.searched + at);
        if end.unwrap_or(self.buffer.len()) > LINE_LIMIT {
            return Err(Malformed::TooLong);
        }
        self.searched = if end.is_some() { 0 } else { self.buffer.len() };
        Ok(end.map(|end| self.buffer.split_to(end + 1).freeze()))
    }
}

struct Words(Bytes);

impl Words {
    fn request(&self) -> Option<Request> {
        Some(match &self.field("cmd")?[..] {
            b"init" => Request::Init { version: self.number("pmi_version")? },
            b"get_maxes" => Request::Maxes,
            b"get_appnum" => Request::AppNumber,
            b"get_my_kvsname" => Request::StoreName,
            b"get_universe_size" => Request::UniverseSize,
            b"put" => Request::Put { key: self.field("key")?, value: self.field("value")? },
            b"get" => Request::Get { key: self.field("key")? },
            b"barrier_in" => Request::Barrier(match self.field("group") {
                Some(group) => Barrier::parse(&group)?,
                None => Barrier::default(),
            }),
            b"finalize" => Request::Finalize,
            b"abort" => Request::Abort {
                code: self.number("exitcode").unwrap_or(1),
                message: self.field("message").map(|text| String::from_utf8_lossy(&text).into_owned()),
            },
            b"publish_name" => Request::Unserved { reply: "publish_result" },
            b"unpublish_name" => Request::Unserved { reply: "unpublish_result" },
            b"lookup_name" => Request::Unserved { reply: "lookup_result" },
            _ => return None,
        })
    }

    /// A field's text, which may hold `=`. A value or a message runs to the end of the line, spaces and all.
    fn field(&self, name: &str) -> Option<Bytes> {
        let mut rest = &self.0[..];
        while !rest.is_empty() {
            let open_ended = rest.starts_with(b"value=") || rest.starts_with(b"message=");
            let end = memchr::memchr(b' ', rest).filter(|_| !open_ended).unwrap_or(rest.len());
            if let Some([b'=', text @ ..]) = rest[..end].strip_prefix(name.as_bytes()) {
                return Some(self.0.slice_ref(text));
            }
            rest = rest[end..].trim_ascii_start();
        }
        None
    }

    fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        str::from_utf8(&self.field(name)?).ok()?.parse().ok()
    }

    fn malformed(&self) -> Malformed {
        Malformed::Line(String::from_utf8_lossy(&self.0[..self.0.len().min(80)]).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// All requests up to the first fault, with the input cut at random.
    fn decode(mut input: &[u8], random: &mut Rng) -> (Vec<Request>, Option<Malformed>) {
        let (mut decoder, mut requests) = (Decoder::default(), Vec::new());
        while !input.is_empty() {
            decoder.feed(input.split_off(..random.usize(1..=input.len().min(300))).unwrap());
            loop {
                match decoder.next() {
                    Ok(Some(request)) => requests.push(request),
                    Ok(None) => break,
                    Err(fault) => return (requests, Some(fault)),
                }
            }
        }
        (requests, None)
    }

    fn word(random: &mut Rng) -> String {
        const PIECES: [&str; 10] = ["a", "7", "=", "-", "/", "#$", "é", "key=", "value=", "cmd=abort"];
        (0..random.usize(1..12)).map(|_| random.choice(PIECES).unwrap()).collect()
    }

    fn example(random: &mut Rng) -> (String, Request) {
        let (key, code) = (word(random), random.i32(..));
        let text = (0..random.usize(0..4)).map(|_| word(random)).collect::<Vec<_>>().join(" ");
        let blocks = random.u32(1..4);
        let spawn = |block| format!("mcmd=spawn\ntotspawns={blocks}\nspawnssofar={block}\narg1={text}\nendcmd\n");
        match random.u8(0..8) {
            0 => ("cmd=init pmi_version=1 pmi_subversion=1\n".into(), Request::Init { version: 1 }),
            1 => (
                format!("cmd=put kvsname=k key={key} value={text}\n"),
                Request::Put { key: key.into(), value: text.into() },
            ),
            2 => (format!("key={key}  cmd=get kvsname=k \n"), Request::Get { key: key.into() }),
            3 => (format!("cmd=abort exitcode={code} message={text}\n"), Request::Abort { code, message: Some(text) }),
            4 => ((1..=blocks).map(spawn).collect(), Request::Unserved { reply: "spawn_result" }),
            5 => ("cmd=barrier_in\n".into(), Request::Barrier(Barrier::default())),
            6 => (
                format!("cmd=barrier_in group=7,{blocks}:{code}\n"),
                Request::Barrier(Barrier { members: Members::Ranks(vec![blocks, 7]), tag: Some(code) }),
            ),
            _ => ("\ncmd=finalize\n".into(), Request::Finalize),
        }
    }

    #[test]
    fn requests_survive_any_cutting() {
        for seed in 0..500 {
            let random = &mut Rng::with_seed(seed);
            let (input, requests): (String, Vec<_>) = (0..20).map(|_| example(random)).unzip();
            assert_eq!(decode(input.as_bytes(), random), (requests, None), "seed {seed}");
        }
    }

    #[test]
    fn damaged_input_reads_the_same_however_it_is_cut() {
        let mut faults = 0;
        for seed in 0..2000 {
            let random = &mut Rng::with_seed(seed);
            let mut input = (0..6).map(|_| example(random).0).collect::<String>().into_bytes();
            for _ in 0..random.usize(1..6) {
                let (at, any) = (random.usize(..input.len()), random.u8(..));
                input[at] = random.choice([b'\n', b' ', b'=', 0, any]).unwrap();
            }
            let outcome = decode(&input, random);
            assert_eq!(outcome, decode(&input, random), "seed {seed}");
            faults += usize::from(outcome.1.is_some());
            // The store passes entries between nodes as `key value` lines.
            for request in outcome.0 {
                if let Request::Put { key, value } = request {
                    assert!(!key.contains(&b' ') && !key.contains(&b'\n') && !value.contains(&b'\n'), "seed {seed}");
                }
            }
        }
        assert!((200..1900).contains(&faults), "{faults} inputs were refused");
    }

    #[test]
    fn a_line_without_end_is_refused() {
        assert_eq!(decode(&vec![b'x'; LINE_LIMIT + 1], &mut Rng::with_seed(0)), (vec![], Some(Malformed::TooLong)));
    }
}
