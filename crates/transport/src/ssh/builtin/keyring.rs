//! The user's keys, from files and agents. Each source is read once for all hosts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{self, Certificate, HashAlg, PrivateKey, PublicKey};
use russh::{AgentAuthError, Signer};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, OnceCell};

use crate::ssh::config::Profile;
use crate::ssh::memo::Memo;

/// One thing to offer a server.
pub(super) struct Credential {
    pub public: PublicKey,
    pub certificate: Option<Certificate>,
    pub holder: Holder,
}

#[derive(Clone)]
pub(super) enum Holder {
    File(Arc<PrivateKey>),
    Agent(Agent),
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

/// An `IdentityFile` and the files beside it.
struct KeyFile {
    exists: bool,
    /// Missing where it needs a passphrase or a hardware token.
    private: Option<Arc<PrivateKey>>,
    public: Option<PublicKey>,
    certificate: Option<Certificate>,
}

impl KeyFile {
    fn load(path: &Path) -> Self {
        let beside = |suffix: &str| PathBuf::from_iter([format!("{}{suffix}", path.display())]);
        let text = std::fs::read_to_string(path).ok();
        let private = text.as_ref().and_then(|text| keys::decode_secret_key(text, None).ok());
        let public = private.as_ref().map(|private| private.public_key().clone());
        let public = public
            .or_else(|| PublicKey::from_openssh(text.as_ref()?.trim()).ok())
            .or_else(|| Some(PrivateKey::from_openssh(text.as_ref()?).ok()?.public_key().clone()))
            .or_else(|| keys::load_public_key(beside(".pub")).ok());
        Self {
            exists: text.is_some(),
            private: private.filter(|private| !private.algorithm().as_str().starts_with("sk-")).map(Arc::new),
            certificate: public.as_ref().and_then(|_| keys::load_openssh_certificate(beside("-cert.pub")).ok()),
            public,
        }
    }

    fn holds(&self, key: &PublicKey) -> bool {
        self.public.as_ref().is_some_and(|public| public.key_data() == key.key_data())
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
    pub locked: bool,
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
        let in_file =
            |key: &PublicKey| files.iter().filter(|file| file.holds(key)).find_map(|file| file.private.clone());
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
                    let holder = in_file(&public).map_or_else(|| Holder::Agent(agent.clone()), Holder::File);
                    keys.push(Credential { public, certificate, holder });
                }
            }
            keys.sort_by_key(|key| !named(&key.public));
        }
        let is_plain = |key: &Credential, file: &KeyFile| key.certificate.is_none() && file.holds(&key.public);
        for file in &files {
            if let Some(private) = file.private.clone().filter(|_| !keys.iter().any(|key| is_plain(key, file))) {
                keys.push(Credential {
                    public: private.public_key().clone(),
                    certificate: None,
                    holder: Holder::File(private),
                });
            }
        }
        let mut locked = files.iter().any(|file| file.exists && !keys.iter().any(|key| file.holds(&key.public)));

        let mut usable = Vec::new();
        for certificate in certificates {
            let same_key = |key: &&Credential| key.public.key_data() == certificate.public_key();
            match keys.iter().find(same_key) {
                _ if keys
                    .iter()
                    .any(|key| key.certificate.as_ref().is_some_and(|held| held.nonce() == certificate.nonce())) => {}
                Some(Credential { public, holder, .. }) => {
                    usable.push(Credential {
                        public: public.clone(),
                        holder: holder.clone(),
                        certificate: Some(certificate),
                    });
                }
                None => locked = true,
            }
        }
        usable.extend(keys);
        Credentials { usable, locked }
    }

    async fn agent(&self, profile: &Profile) -> Option<Agent> {
        let socket = profile.agent.as_ref()?;
        self.agents.get(socket.clone(), |_| OnceCell::new()).get_or_init(|| Agent::connect(socket)).await.clone()
    }
}
