//! An `IdentityFile` and the files beside it. A passphrase is asked for once, however many hosts need the key.

use std::path::{Path, PathBuf};

use russh::keys::{self, Certificate, PrivateKey, PublicKey};
use tokio::sync::OnceCell;

use super::keyring::Holder;
use crate::terminal;

const PASSPHRASE_TRIES: usize = 3;

pub(super) struct KeyFile {
    path: PathBuf,
    text: Option<String>,
    pub public: Option<PublicKey>,
    pub certificate: Option<Certificate>,
    /// Unset while it waits for a passphrase. Empty if only an agent or the system's client can sign with it.
    private: OnceCell<Option<Holder>>,
}

impl KeyFile {
    pub(super) fn load(path: &Path) -> Self {
        let beside = |suffix: &str| format!("{}{suffix}", path.display());
        let text = std::fs::read_to_string(path).ok();
        let decoded = text.as_ref().map(|text| keys::decode_secret_key(text, None));
        let encrypted = matches!(decoded, Some(Err(keys::Error::KeyIsEncrypted)));
        let private = decoded.and_then(Result::ok);
        let public = (private.as_ref().map(|private| private.public_key().clone()))
            .or_else(|| PublicKey::from_openssh(text.as_ref()?.trim()).ok())
            .or_else(|| Some(PrivateKey::from_openssh(text.as_ref()?).ok()?.public_key().clone()))
            .or_else(|| keys::load_public_key(beside(".pub")).ok());
        let in_software = public.as_ref().is_some_and(|public| !public.algorithm().as_str().starts_with("sk-"));
        let private = private.filter(|_| in_software).map(Holder::from);
        Self {
            path: path.to_owned(),
            certificate: public.as_ref().and_then(|_| keys::load_openssh_certificate(beside("-cert.pub")).ok()),
            private: if encrypted && in_software { OnceCell::new() } else { OnceCell::from(private) },
            public,
            text,
        }
    }

    pub(super) fn exists(&self) -> bool {
        self.text.is_some()
    }

    pub(super) fn holds(&self, key: &PublicKey) -> bool {
        self.public.as_ref().is_some_and(|public| public.key_data() == key.key_data())
    }

    pub(super) fn private(&self) -> Option<Holder> {
        self.private.get()?.clone()
    }

    pub(super) fn needs_passphrase(&self) -> bool {
        !self.private.initialized()
    }

    /// Asks for the passphrase, unless another login has, and says whether the key can now be used.
    pub(super) async fn unlock(&self) -> bool {
        self.private.get_or_init(|| self.ask()).await.is_some()
    }

    async fn ask(&self) -> Option<Holder> {
        let question = format!("rlaunch: passphrase for {}: ", self.path.display());
        for _ in 0..PASSPHRASE_TRIES {
            let passphrase = terminal::ask_secret(&question).await.ok().filter(|typed| !typed.is_empty())?;
            if let Ok(key) = keys::decode_secret_key(self.text.as_ref()?, Some(&passphrase)) {
                return Some(key.into());
            }
        }
        None
    }
}
