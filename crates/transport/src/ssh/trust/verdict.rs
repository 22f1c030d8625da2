//! Judges the key that a server presents, by the rules of OpenSSH's client.

use std::path::PathBuf;
use std::sync::Arc;

use russh::keys::ssh_key::certificate::CertType;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKeyOrCertificate};

use super::known_hosts::{KnownHosts, Role, blob};
use crate::ssh::config::AlgorithmList;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Trusted,
    Unknown,
    /// This file has another key for the host.
    Changed(PathBuf),
    Revoked,
}

/// What is on file about one host.
pub(super) struct Record {
    pub files: Vec<Arc<KnownHosts>>,
    /// The name that a certificate must hold.
    pub principal: String,
    /// The name that keys are filed under: the principal, with the port if that is not 22.
    pub name: String,
    pub authority_algorithms: AlgorithmList,
}

impl Record {
    /// `now` is in seconds since 1970.
    pub(super) fn judge(&self, presented: &PublicKeyOrCertificate, now: u64) -> Verdict {
        let key = blob(presented.public_key().key_data());
        let certificate = presented.certificate().map(|certificate| (certificate, blob(certificate.signature_key())));
        let listed = |name, role, key: &[u8]| self.files.iter().any(|file| file.lists(name, role, key));
        let revoked = |key: &[u8]| self.names().any(|name| listed(name, Role::Revoked, key));
        if revoked(&key) || certificate.as_ref().is_some_and(|(_, authority)| revoked(authority)) {
            return Verdict::Revoked;
        }
        if let Some((certificate, authority)) = &certificate
            && self.names().any(|name| listed(name, Role::Authority, authority))
            && self.is_valid(certificate, now)
        {
            return Verdict::Trusted;
        }
        // A certificate that does not hold leaves the plain key inside it.
        if listed(&self.name, Role::Host, &key) {
            return Verdict::Trusted;
        }
        match self.files.iter().find(|file| file.all(&self.name).any(|entry| entry.role == Role::Host)) {
            Some(file) => Verdict::Changed(file.path.clone()),
            None if listed(&self.principal, Role::Host, &key) => Verdict::Trusted,
            None => Verdict::Unknown,
        }
    }

    /// Entries without a port count for a host on any port.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.name.as_str()).chain((self.name != self.principal).then_some(self.principal.as_str()))
    }

    fn is_valid(&self, certificate: &Certificate, now: u64) -> bool {
        let (principals, signed_with) = (certificate.valid_principals(), certificate.signature().algorithm());
        certificate.cert_type() == CertType::Host
            && certificate.critical_options().is_empty()
            && (principals.is_empty() || principals.contains(&self.principal))
            && !matches!(signed_with, Algorithm::Rsa { hash: None } | Algorithm::Dsa)
            && self.authority_algorithms.allows(signed_with.as_str())
            && certificate.validate_at(now, [&certificate.signature_key().fingerprint(HashAlg::Sha256)]).is_ok()
    }
}
