//! Signs with an RSA key through ring, off the launcher's one thread. russh's own signing takes three times as long.

use std::sync::Arc;

use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RSA_PKCS1_SHA512, RsaKeyPair};
use rsa::pkcs1::EncodeRsaPrivateKey;
use russh::keys::agent::AgentIdentity;
use russh::keys::ssh_encoding::Encode;
use russh::keys::ssh_key::Signature;
use russh::keys::{self, Algorithm, HashAlg, PrivateKey};
use russh::{AgentAuthError, Signer};

#[derive(Clone)]
pub(super) struct RsaKey(Arc<RsaKeyPair>);

impl RsaKey {
    /// Nothing unless `key` is an RSA key of a size that ring takes.
    pub(super) fn new(key: &PrivateKey) -> Option<Self> {
        let document = rsa::PrivateKey::try_from(key.key_data().rsa()?).ok()?.to_pkcs1_der().ok()?;
        RsaKeyPair::from_der(document.as_bytes()).ok().map(Arc::new).map(Self)
    }

    /// `request` followed by its signature.
    fn sign(&self, hash: Option<HashAlg>, mut request: Vec<u8>) -> Option<Vec<u8>> {
        let padding = if hash? == HashAlg::Sha256 { &RSA_PKCS1_SHA256 } else { &RSA_PKCS1_SHA512 };
        let mut signature = vec![0; self.0.public().modulus_len()];
        self.0.sign(padding, &SystemRandom::new(), &request, &mut signature).ok()?;
        Signature::new(Algorithm::Rsa { hash }, signature).ok()?.encode_prefixed(&mut request).ok()?;
        Some(request)
    }
}

impl Signer for RsaKey {
    type Error = AgentAuthError;

    async fn auth_sign(
        &mut self,
        _: &AgentIdentity,
        hash: Option<HashAlg>,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, Self::Error> {
        let key = self.clone();
        let signed = tokio::task::spawn_blocking(move || key.sign(hash, request)).await;
        Ok(signed.ok().flatten().ok_or(keys::Error::InvalidSignature)?)
    }
}
