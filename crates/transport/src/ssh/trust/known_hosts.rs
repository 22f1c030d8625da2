//! The known_hosts format, as sshd(8) describes it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use data_encoding::BASE64;
use ring::hmac;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Certificate, PublicKey};

use crate::ssh::pattern::list_matches;

/// A public key in SSH's wire encoding.
type Blob = Vec<u8>;

pub(super) fn blob(key: &KeyData) -> Blob {
    PublicKey::from(key.clone()).to_bytes().unwrap_or_default()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Host,
    Authority,
    Revoked,
}

enum Names {
    Patterns(String),
    Hashed { salt: Vec<u8>, hash: Vec<u8> },
}

pub(super) struct Entry {
    pub role: Role,
    /// Such as `ssh-ed25519`.
    pub kind: String,
    key: Blob,
    names: Names,
}

impl Entry {
    /// Like OpenSSH, skips whatever it cannot read.
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let (role, names) = match words.next()? {
            "@cert-authority" => (Role::Authority, words.next()?),
            "@revoked" => (Role::Revoked, words.next()?),
            other if other.starts_with(['#', '@']) => return None,
            names => (Role::Host, names),
        };
        let decode = |text: &str| BASE64.decode(text.as_bytes()).ok();
        let names = match names.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) {
            Some((salt, hash)) => Names::Hashed { salt: decode(salt)?, hash: decode(hash)? },
            None => Names::Patterns(names.to_lowercase()),
        };
        let (kind, mut key) = (words.next()?.to_owned(), decode(words.next()?)?);
        // To revoke a certificate is to revoke the key inside it.
        if role == Role::Revoked
            && let Ok(certificate) = Certificate::from_bytes(&key)
        {
            key = blob(certificate.public_key());
        }
        Some(Self { role, names, kind, key })
    }

    fn covers(&self, name: &str) -> bool {
        match &self.names {
            Names::Patterns(patterns) => list_matches(patterns.split(','), name),
            Names::Hashed { salt, hash } => hash_name(salt, name).as_ref() == hash,
        }
    }
}

fn hash_name(salt: &[u8], name: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, salt), name.as_bytes())
}

/// The line that records a host's key, with the name hashed if there is a salt.
pub(super) fn line(name: &str, kind: &str, key: &[u8], salt: Option<[u8; 20]>) -> String {
    let hashed =
        salt.map(|salt| format!("|1|{}|{}", BASE64.encode(&salt), BASE64.encode(hash_name(&salt, name).as_ref())));
    format!("{} {kind} {}\n", hashed.as_deref().unwrap_or(name), BASE64.encode(key))
}

/// One file, indexed so that looking up each of many hosts need not go through all entries.
#[derive(Default)]
pub(super) struct KnownHosts {
    pub path: PathBuf,
    entries: Vec<Entry>,
    by_name: HashMap<String, Vec<usize>>,
    by_key: HashMap<Blob, Vec<usize>>,
    /// Entries with wildcards or markers.
    general: Vec<usize>,
    /// Hosts' entries with hashed names.
    hashed: Vec<usize>,
}

impl KnownHosts {
    pub(super) fn load(path: &Path) -> Self {
        Self::parse(path, &String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()))
    }

    pub(super) fn parse(path: &Path, text: &str) -> Self {
        let mut file = Self { path: path.to_owned(), ..Self::default() };
        for (index, entry) in text.lines().filter_map(Entry::parse).enumerate() {
            match (&entry.names, entry.role) {
                (Names::Patterns(names), Role::Host) if !names.contains(['*', '?', '!']) => {
                    names.split(',').for_each(|name| file.by_name.entry(name.to_owned()).or_default().push(index));
                }
                (Names::Hashed { .. }, Role::Host) => {
                    file.hashed.push(index);
                    file.by_key.entry(entry.key.clone()).or_default().push(index);
                }
                _ => file.general.push(index),
            }
            file.entries.push(entry);
        }
        file
    }

    pub(super) fn hashed_count(&self) -> usize {
        self.hashed.len()
    }

    /// The entries for `name`, other than hosts' entries with hashed names.
    pub(super) fn plain<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Entry> {
        self.covering(self.by_name.get(name).into_iter().flatten().chain(&self.general), name)
    }

    /// All entries for `name`, at the cost of a hash for each hashed one.
    pub(super) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Entry> {
        self.plain(name).chain(self.covering(self.hashed.iter(), name))
    }

    /// Whether `key` has `role` for `name`.
    pub(super) fn lists(&self, name: &str, role: Role, key: &[u8]) -> bool {
        let hashed = self.by_key.get(key).filter(|_| role == Role::Host).into_iter().flatten();
        self.plain(name).chain(self.covering(hashed, name)).any(|entry| entry.role == role && entry.key == key)
    }

    fn covering<'a>(
        &'a self,
        among: impl Iterator<Item = &'a usize>,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Entry> {
        among.map(|index| &self.entries[*index]).filter(move |entry| entry.covers(name))
    }
}
