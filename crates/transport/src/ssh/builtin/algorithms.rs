//! The algorithms to offer: the fastest first, of those that the configuration allows.

use russh::keys::{Algorithm, EcdsaCurve, HashAlg};
use russh::{Preferred, cipher, kex, mac};

use crate::ssh::config::{AlgorithmList, Profile};
use crate::ssh::trust::Expected;

const KEY_EXCHANGES: [kex::Name; 9] = [
    kex::MLKEM768X25519_SHA256,
    kex::CURVE25519,
    kex::CURVE25519_PRE_RFC_8731,
    kex::ECDH_SHA2_NISTP256,
    kex::ECDH_SHA2_NISTP384,
    kex::ECDH_SHA2_NISTP521,
    kex::DH_G14_SHA256,
    kex::DH_GEX_SHA256,
    kex::DH_G16_SHA512,
];
const EXTENSIONS: [kex::Name; 2] = [kex::EXTENSION_SUPPORT_AS_CLIENT, kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT];
const CIPHERS: [cipher::Name; 6] = [
    cipher::AES_128_GCM,
    cipher::AES_256_GCM,
    cipher::CHACHA20_POLY1305,
    cipher::AES_128_CTR,
    cipher::AES_192_CTR,
    cipher::AES_256_CTR,
];
const MACS: [mac::Name; 4] = [mac::HMAC_SHA256_ETM, mac::HMAC_SHA512_ETM, mac::HMAC_SHA256, mac::HMAC_SHA512];
const HOST_KEYS: [Algorithm; 6] = [
    Algorithm::Ed25519,
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 },
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP384 },
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP521 },
    Algorithm::Rsa { hash: Some(HashAlg::Sha512) },
    Algorithm::Rsa { hash: Some(HashAlg::Sha256) },
];

fn allowed<T: AsRef<str>>(names: impl IntoIterator<Item = T>, list: &AlgorithmList) -> Vec<T> {
    names.into_iter().filter(|name| list.allows(name.as_ref())).collect()
}

/// What to offer, or the keyword whose list holds nothing that this client has.
pub(super) fn offer(profile: &Profile, expected: &Expected) -> Result<Preferred, &'static str> {
    let key_exchanges = allowed(KEY_EXCHANGES, &profile.key_exchanges);
    let (ciphers, macs) = (allowed(CIPHERS, &profile.ciphers), allowed(MACS, &profile.macs));
    let mut keys = allowed(HOST_KEYS, &profile.host_key_algorithms);
    keys.sort_by_key(|algorithm| {
        let kind = if algorithm.clone().is_rsa() { "ssh-rsa" } else { algorithm.as_str() };
        !expected.kinds.iter().any(|on_file| on_file == kind)
    });
    let certified =
        |key: &Algorithm| expected.certificates && profile.host_key_algorithms.allows(&key.to_certificate_type());
    let certificates: Vec<_> = HOST_KEYS.into_iter().filter(certified).collect();

    let sizes = [
        ("this KexAlgorithms list", key_exchanges.len()),
        ("this Ciphers list", ciphers.len()),
        ("this MACs list", macs.len()),
        ("this HostKeyAlgorithms list", keys.len() + certificates.len()),
    ];
    if let Some((keyword, _)) = sizes.into_iter().find(|(_, size)| *size == 0) {
        return Err(keyword);
    }
    Ok(Preferred {
        kex: key_exchanges.into_iter().chain(EXTENSIONS).collect(),
        key: keys.into(),
        host_key_certificates: certificates.into(),
        cipher: ciphers.into(),
        mac: macs.into(),
        ..Preferred::DEFAULT
    })
}
