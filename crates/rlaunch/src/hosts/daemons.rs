//! Calls the user's daemons.

use std::time::Duration;

use rlaunch_agent::daemon::state::{Contact, Folder};
use rlaunch_secure::Key;
use rlaunch_spec::Host;
use rlaunch_transport::bootstrap::build_id;
use rlaunch_transport::{Link, Target};
use tokio::net::TcpStream;

/// How long a daemon may take to answer before SSH is used instead.
pub const PATIENCE: Duration = Duration::from_secs(2);

const START: &str = "run `rlaunch daemon start` with these hosts";

/// `host` as the transports name it.
pub fn target(host: &Host) -> Target {
    Target { name: host.name.clone(), user: host.user.clone(), port: host.port }
}

/// What a contact is filed under. Another user or SSH port may mean another daemon.
pub fn label(Target { name, user, port }: &Target) -> String {
    let user = user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
    format!("{user}{name}{}", port.map(|port| format!(" port {port}")).unwrap_or_default())
}

/// The user's key and contacts.
#[derive(Debug)]
pub struct Book {
    pub folder: Folder,
    pub key: Key,
}

impl Book {
    /// Opens them, or tells why no daemon can be used.
    pub fn open() -> Result<Self, String> {
        let folder = Folder::of_user().map_err(|error| error.to_string())?;
        let key = folder.key().map_err(|error| error.to_string())?;
        Ok(Self { key: key.ok_or_else(|| format!("no daemon is known there; {START}"))?, folder })
    }

    /// Calls the daemon of `target`, if one of this build is known.
    pub fn call(
        &self,
        target: &Target,
        ssh_options: &[String],
        patience: Duration,
    ) -> Result<impl Future<Output = Result<Link, String>> + use<>, String> {
        let label = label(target);
        // A daemon that shares this home folder has announced itself there.
        let announced = || {
            let daemon = self.folder.daemon(&label)?;
            Ok(daemon.map(|daemon| Contact { address: target.name.clone(), ssh_options: Vec::new(), daemon }))
        };
        let current = |contact: &Contact| contact.daemon.build == build_id();
        let contact = match self.folder.contact(&label) {
            Ok(Some(contact)) if !current(&contact) => announced().map(|newer| newer.or(Some(contact))),
            Ok(None) => announced(),
            known => known,
        };
        match contact.map_err(|error| error.to_string())? {
            None => Err(format!("no daemon has been reached there; {START}")),
            Some(contact) if contact.ssh_options != ssh_options => {
                Err(format!("its daemon was started with other SSH options; {START}"))
            }
            Some(contact) if !current(&contact) => Err(format!("its daemon is another build of rlaunch; {START}")),
            Some(contact) => Ok(dial(self.key.clone(), contact, patience)),
        }
    }
}

/// Makes a link to a daemon.
pub async fn dial(key: Key, Contact { address, daemon, .. }: Contact, patience: Duration) -> Result<Link, String> {
    let port = daemon.port;
    let link = async {
        let stream = TcpStream::connect((address, port))
            .await
            .map_err(|error| format!("its daemon does not answer: {}; {START}", error.kind()))?;
        let halves =
            rlaunch_secure::call(stream, &key, &daemon.purpose(), 0).await.and_then(|session| session.into_halves());
        let (reader, writer) =
            halves.map_err(|_| format!("its daemon has another key or is another build; {START}"))?;
        Ok(Link { reader: Box::new(reader), writer: Box::new(writer) })
    };
    let late = |_| {
        Err(format!(
            "its daemon does not answer within {patience:?}; {START}, and a --port that the firewall lets through"
        ))
    };
    tokio::time::timeout(patience, link).await.unwrap_or_else(late)
}
