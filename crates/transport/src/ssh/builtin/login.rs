//! Logs in with keys.

use std::sync::Arc;

use russh::client::{AuthResult, Handle};
use russh::keys::agent::AgentIdentity;
use russh::keys::{Algorithm, Certificate, HashAlg, PrivateKeyWithHashAlg, PublicKey};

use super::handshake::Handler;
use super::key_file::KeyFile;
use super::keyring::{Credential, Holder, Keyring};
use crate::ConnectError;
use crate::ssh::Setback;
use crate::ssh::config::Profile;

pub(super) enum Login {
    Done,
    /// The server would take this key. The connection cannot wait for a person, so unlock it and start again.
    NeedsPassphrase(Arc<KeyFile>),
}

/// Offers each key in turn. A refusal goes to the system's client only if that has something more to try.
pub(super) async fn authenticate(
    handle: &mut Handle<Handler>,
    profile: &Profile,
    keyring: &Keyring,
) -> Result<Login, Setback> {
    let credentials = keyring.credentials(profile).await;
    let (mut more_to_try, mut offered, mut refusal) = (credentials.beyond_us, 0, None);
    let mut wanted = None;
    for credential in credentials.usable {
        match offer(handle, profile, credential, &mut wanted).await {
            Some(AuthResult::Success) => return Ok(Login::Done),
            Some(AuthResult::Failure { remaining_methods, .. }) => {
                offered += 1;
                let wants_keys = remaining_methods.contains(&russh::MethodKind::PublicKey);
                refusal = Some(remaining_methods);
                if !wants_keys {
                    break;
                }
            }
            None => more_to_try = true,
        }
    }
    if let Some(file) = wanted {
        return Ok(Login::NeedsPassphrase(file));
    }
    let methods = match refusal {
        Some(methods) => methods,
        None => match handle.authenticate_none(&profile.user).await? {
            AuthResult::Success => return Ok(Login::Done),
            AuthResult::Failure { remaining_methods, .. } => remaining_methods,
        },
    };
    more_to_try |= methods.iter().any(|method| profile.other_methods.contains(&method.into()));
    let detail = match offered {
        0 => "there is no key to offer that needs no passphrase".to_owned(),
        1 => "the one key on offer was not enough".to_owned(),
        _ => format!("none of {offered} keys was enough"),
    };
    let error = ConnectError::Denied { user: profile.user.clone(), detail };
    Err(if more_to_try { Setback::TrySystem(error) } else { Setback::Final(error) })
}

/// The server's answer, or nothing if the key could not be offered. A locked key that it would take goes to `wanted`.
async fn offer(
    handle: &mut Handle<Handler>,
    profile: &Profile,
    credential: Credential,
    wanted: &mut Option<Arc<KeyFile>>,
) -> Option<AuthResult> {
    let Credential { public, certificate, holder } = credential;
    let (mut algorithm, mut hash) = (public.algorithm(), None);
    if algorithm.clone().is_rsa() {
        hash = Some(handle.best_supported_rsa_hash().await.ok()?.unwrap_or(Some(HashAlg::Sha512))?);
        algorithm = Algorithm::Rsa { hash };
    }
    let name = if certificate.is_some() { algorithm.to_certificate_type() } else { algorithm.to_string() };
    if !profile.user_key_algorithms.allows(&name) {
        return None;
    }
    let user = &profile.user;
    match (holder, certificate) {
        // Signing straight away saves a round trip, where a signature in vain costs next to nothing.
        (Holder::File(key), None) if algorithm == Algorithm::Ed25519 => {
            handle.authenticate_publickey_direct(user, PrivateKeyWithHashAlg::new(key, hash)).await.ok()
        }
        (Holder::File(key), None) => {
            handle.authenticate_publickey(user, PrivateKeyWithHashAlg::new(key, hash)).await.ok()
        }
        (Holder::File(key), Some(certificate)) => {
            handle.authenticate_openssh_cert(user, PrivateKeyWithHashAlg::new(key, hash), certificate).await.ok()
        }
        (Holder::Rsa(key), certificate) => offer_with(handle, user, public, certificate, hash, key).await,
        (Holder::Agent(agent), certificate) => offer_with(handle, user, public, certificate, hash, agent).await,
        (Holder::Locked(file), certificate) => {
            offer_with(handle, user, public, certificate, hash, Probe { file, wanted }).await
        }
    }
}

async fn offer_with(
    handle: &mut Handle<Handler>,
    user: &str,
    public: PublicKey,
    certificate: Option<Certificate>,
    hash: Option<HashAlg>,
    mut signer: impl russh::Signer,
) -> Option<AuthResult> {
    match certificate {
        None => handle.authenticate_publickey_with(user, public, hash, &mut signer).await.ok(),
        Some(certificate) => handle.authenticate_certificate_with(user, certificate, hash, &mut signer).await.ok(),
    }
}

/// Signs nothing, and notes that it was asked to. A server asks only for keys that it would take.
struct Probe<'a> {
    file: Arc<KeyFile>,
    wanted: &'a mut Option<Arc<KeyFile>>,
}

impl russh::Signer for Probe<'_> {
    type Error = russh::AgentAuthError;

    async fn auth_sign(&mut self, _: &AgentIdentity, _: Option<HashAlg>, _: Vec<u8>) -> Result<Vec<u8>, Self::Error> {
        self.wanted.get_or_insert_with(|| self.file.clone());
        Err(russh::keys::Error::KeyIsEncrypted.into())
    }
}
