//! The user's keys, from files and agents. Each source is read once for all hosts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{self, Certificate, HashAlg, PrivateKey, PublicKey};
use russh::{AgentAuthError, Signer};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, OnceCell};

use super::key_file::KeyFile;
use super::rsa_key::RsaKey;
use crate::ssh::config::Profile;
use crate::ssh::memo::Memo;
use crate::terminal;

/// One thing to offer a server.
#[derive(Clone)]
pub(super) struct Credential {
    pub public: PublicKey,
    pub certificate: Option<Certificate>,
    pub holder: Holder,
}

#[derive(Clone)]
pub(super) enum Holder {
    File(Arc<PrivateKey>),
    Rsa(RsaKey),
    Agent(Agent),
    /// A file whose passphrase is worth asking for only if a server would take the key.
    Locked(Arc<KeyFile>),
}

impl From<PrivateKey> for Holder {
    fn from(key: PrivateKey) -> Self {
        RsaKey::new(&key).map_or_else(|| Self::File(Arc::new(key)), Self::Rsa)
    }
}

/// One connection to an `ssh-agent`, which logins take turns on.
#[derive(Clone)]
pub(super) struct Agent {
    client: Arc<Mutex<AgentClient<UnixStream>>>,
    identities: Arc<[AgentIdentity]>,
}

impl Agent {
    async fn connect(socket: &Path) -> Option<Self> {
        let mut client = AgentClient::connect_uds(socket).await.ok()?;
        let identities = client.request_identities().await.ok()?.into();
        Some(Self { client: Arc::new(Mutex::new(client)), identities })
    }
}

impl Signer for Agent {
    type Error = AgentAuthError;

    async fn auth_sign(
        &mut self,
        key: &AgentIdentity,
        hash: Option<HashAlg>,
        data: Vec<u8>,
    ) -> Result<Vec<u8>, Self::Error> {
        self.client.lock().await.auth_sign(key, hash, data).await
    }
}

#[derive(Default)]
pub(super) struct Keyring {
    files: Memo<PathBuf, KeyFile>,
    certificates: Memo<PathBuf, Option<Certificate>>,
    agents: Memo<PathBuf, OnceCell<Option<Agent>>>,
}

pub(super) struct Credentials {
    /// In the order to offer them.
    pub usable: Vec<Credential>,
    /// Whether there is a key file that only the system's client can use.
    pub beyond_us: bool,
}

impl Keyring {
    /// The keys for one host, in OpenSSH's order: named keys that the agent holds, its others, then the files'.
    pub(super) async fn credentials(&self, profile: &Profile) -> Credentials {
        let files: Vec<_> = profile
            .identity_files
            .iter()
            .map(|path| self.files.get(path.clone(), |path| KeyFile::load(path)))
            .collect();
        let named = |key: &PublicKey| files.iter().any(|file| file.holds(key));
        let in_file = |key: &PublicKey| files.iter().filter(|file| file.holds(key)).find_map(|file| file.private());
        let mut certificates: Vec<_> = files.iter().filter_map(|file| file.certificate.clone()).collect();
        for path in &profile.certificate_files {
            let loaded = self.certificates.get(path.clone(), |path| keys::load_openssh_certificate(path).ok());
            certificates.extend(Option::clone(&loaded));
        }

        let mut keys: Vec<Credential> = Vec::new();
        if let Some(agent) = self.agent(profile).await {
            for identity in agent.identities.iter() {
                let public = identity.public_key().into_owned();
                let certificate = match identity {
                    AgentIdentity::Certificate { certificate, .. } => Some(certificate.clone()),
                    AgentIdentity::PublicKey { .. } => None,
                };
                if named(&public) || !profile.identities_only {
                    // Signing here spares the logins their turns at the agent.
                    let holder = in_file(&public).unwrap_or_else(|| Holder::Agent(agent.clone()));
                    keys.push(Credential { public, certificate, holder });
                }
            }
            keys.sort_by_key(|key| !named(&key.public));
        }
        let is_plain = |key: &Credential, file: &KeyFile| key.certificate.is_none() && file.holds(&key.public);
        for file in &files {
            let locked = || file.needs_passphrase() && !profile.batch_mode && terminal::can_ask();
            if let Some(public) = file.public.clone().filter(|_| !keys.iter().any(|key| is_plain(key, file)))
                && let Some(holder) = file.private().or_else(|| locked().then(|| Holder::Locked(file.clone())))
            {
                keys.push(Credential { public, certificate: None, holder });
            }
        }
        let mut beyond_us = files.iter().any(|file| file.exists() && !keys.iter().any(|key| file.holds(&key.public)));

        let in_agent: Vec<_> = keys.iter().filter_map(|key| key.certificate.as_ref().map(Certificate::nonce)).collect();
        let mut usable = Vec::new();
        for certificate in certificates.into_iter().filter(|certificate| !in_agent.contains(&certificate.nonce())) {
            match keys.iter().find(|key| key.public.key_data() == certificate.public_key()) {
                Some(key) => usable.push(Credential { certificate: Some(certificate), ..key.clone() }),
                None => beyond_us = true,
            }
        }
        usable.extend(keys);
        Credentials { usable, beyond_us }
    }

    async fn agent(&self, profile: &Profile) -> Option<Agent> {
        let socket = profile.agent.as_ref()?;
        self.agents.get(socket.clone(), |_| OnceCell::new()).get_or_init(|| Agent::connect(socket)).await.clone()
    }
}
