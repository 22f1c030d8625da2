//! Callers that a daemon must turn away.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use rlaunch_agent::daemon::state::Contact;
use rlaunch_core::wire::MAX_FRAME;
use rlaunch_secure::Key;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{STATE, footprint};
use crate::support::{Process, Running, Sandbox, wait_until};

/// A daemon in the foreground, known as the host `node`.
struct Fixture {
    _daemon: Running,
    sandbox: Sandbox,
    contact: Contact,
}

impl Fixture {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let mut running = sandbox.rlaunch("daemon run").spawn();
        running.wait_for_stderr("listens on port");
        let record = sandbox.shell(&format!("cat {STATE}/daemons/*.json")).run().json();
        let contact = Contact {
            address: "127.0.0.1".into(),
            ssh_options: Vec::new(),
            daemon: serde_json::from_value(record).unwrap(),
        };
        let fixture = Self { _daemon: running, sandbox, contact };
        fixture.point_at(fixture.contact.daemon.port);
        fixture
    }

    fn point_at(&self, port: u16) {
        let mut contact = serde_json::to_value(&self.contact).unwrap();
        (contact["version"], contact["daemon"]["port"]) = (1.into(), port.into());
        self.sandbox.write(&format!("{STATE}/hosts/node.json"), contact.to_string());
        self.sandbox.shell(&format!("chmod 600 {STATE}/hosts/node.json")).run().success();
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(("127.0.0.1", self.contact.daemon.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    }

    /// Sends `bytes`, and gives all that comes back before the daemon hangs up.
    fn answer_to(&self, bytes: &[u8]) -> Vec<u8> {
        let (mut stream, mut answer) = (self.connect(), Vec::new());
        let _ = stream.write_all(bytes);
        let _ = stream.read_to_end(&mut answer);
        answer
    }

    fn launch(&self) -> crate::support::Outcome {
        self.sandbox.rlaunch("--transport daemon -H node:1 sh -c 'echo ran >>log'").run()
    }

    /// The daemon, which must be the only process.
    fn alone(&self) -> Process {
        wait_until("the daemon to be alone", || self.sandbox.processes().len() == 1);
        self.sandbox.processes().remove(0)
    }

    /// Asserts that nothing but `earlier` jobs ran, and that the owner still gets in.
    fn assert_unharmed(&self, earlier: usize) {
        self.launch().success();
        assert_eq!(self.sandbox.read("log"), "ran\n".repeat(earlier + 1));
        assert!(footprint(&self.alone(), "RssAnon").0 < 4000);
    }
}

#[test]
fn a_wrong_key_starts_nothing() {
    let fixture = Fixture::new();
    let file = format!("{STATE}/daemon.key");
    let right = fixture.sandbox.read(&file);
    fixture.sandbox.write(&file, format!(r#"{{"version": 1, "key": "{}"}}"#, "00".repeat(32)));
    fixture.launch().status(125).stderr_has("another key");
    fixture.sandbox.write(&file, right);
    fixture.assert_unharmed(0);
}

#[test]
fn garbage_gets_no_answer() {
    let fixture = Fixture::new();
    let mut noise = vec![0; 1 << 20];
    fastrand::Rng::with_seed(5).fill(&mut noise);
    for length in [48, 49, 1000, noise.len()] {
        assert_eq!(fixture.answer_to(&noise[..length]), [0u8; 0]);
    }
    fixture.assert_unharmed(0);
}

#[test]
fn a_recorded_launch_is_unreadable_and_cannot_be_replayed() {
    let fixture = Fixture::new();
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    fixture.point_at(relay.local_addr().unwrap().port());
    let mut daemon = fixture.connect();
    let recorder = std::thread::spawn(move || {
        let mut launcher = relay.accept().unwrap().0;
        let (mut from, mut to) = (daemon.try_clone().unwrap(), launcher.try_clone().unwrap());
        std::thread::spawn(move || {
            std::io::copy(&mut from, &mut to).and_then(|_| to.shutdown(std::net::Shutdown::Write))
        });
        let (mut recording, mut block) = (Vec::new(), [0; 4096]);
        while let Ok(length @ 1..) = launcher.read(&mut block) {
            recording.extend_from_slice(&block[..length]);
            let _ = daemon.write_all(&block[..length]);
        }
        recording
    });
    fixture.launch().success();
    let recording = recorder.join().unwrap();
    assert!(recording.len() > 200 && !recording.windows(8).any(|window| window == b"echo ran"));

    assert!(fixture.answer_to(&recording).len() <= 48);
    fixture.point_at(fixture.contact.daemon.port);
    fixture.assert_unharmed(1);
}

#[tokio::test]
async fn an_oversized_frame_ends_even_the_owners_link() {
    let fixture = Fixture::new();
    let text: serde_json::Value = serde_json::from_str(&fixture.sandbox.read(&format!("{STATE}/daemon.key"))).unwrap();
    let byte = |index: usize| u8::from_str_radix(&text["key"].as_str().unwrap()[2 * index..][..2], 16).unwrap();
    let stream = tokio::net::TcpStream::connect(("127.0.0.1", fixture.contact.daemon.port)).await.unwrap();
    let session =
        rlaunch_secure::call(stream, &Key(std::array::from_fn(byte)), &fixture.contact.daemon.purpose(), 0).await;
    let (mut reader, mut writer) = session.unwrap().into_halves().unwrap();
    writer.write_u32(MAX_FRAME as u32 + 1).await.unwrap();
    writer.flush().await.unwrap();
    let answer = tokio::time::timeout(Duration::from_secs(60), reader.read(&mut [0])).await;
    assert_eq!(answer.unwrap().unwrap(), 0);
    fixture.assert_unharmed(0);
}

#[test]
fn a_thousand_idle_connections_do_not_keep_the_owner_out() {
    let fixture = Fixture::new();
    rlaunch_agent::limits::raise_open_files();
    let _idle: Vec<TcpStream> = (0..1000).map(|_| fixture.connect()).collect();
    fixture.assert_unharmed(0);
    assert!(footprint(&fixture.alone(), "RssAnon").1 < 600);
}
