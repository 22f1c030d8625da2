//! The `%h`, `${NAME}` and `~` of ssh_config values.

use std::path::PathBuf;

use data_encoding::HEXLOWER;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use crate::machine::{ACCOUNT, HOST_NAME, short_host_name};

/// The connection that tokens stand for.
pub(super) struct Tokens<'a> {
    pub name: &'a str,
    pub host_name: &'a str,
    pub key_alias: Option<&'a str>,
    pub user: &'a str,
    pub port: u16,
}

impl Tokens<'_> {
    pub(super) fn expand(&self, text: &str) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('%') {
            let mut after = after.chars();
            expanded += before;
            expanded += &after.next().and_then(|token| self.value(token)).ok_or(format!("a % token in '{text}'"))?;
            rest = after.as_str();
        }
        Ok(expanded + rest)
    }

    /// Expands a file's name, in which variables and `~` count too.
    pub(super) fn path(&self, text: &str) -> Result<PathBuf, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, (name, after))) = rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            expanded += &self.expand(before)?;
            expanded += &std::env::var(name).map_err(|_| format!("${{{name}}}, which is not set"))?;
            rest = after;
        }
        Ok(expand_home(&(expanded + &self.expand(rest)?)))
    }

    fn value(&self, token: char) -> Option<String> {
        Some(match token {
            '%' => "%".to_owned(),
            'C' => {
                HEXLOWER.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, self.expand("%l%h%p%r").ok()?.as_bytes()).as_ref())
            }
            'd' => ACCOUNT.home.to_string_lossy().into_owned(),
            'h' => self.host_name.to_owned(),
            'i' => ACCOUNT.uid.to_string(),
            'k' => self.key_alias.unwrap_or(self.name).to_owned(),
            'L' => short_host_name().to_owned(),
            'l' => HOST_NAME.clone(),
            'n' => self.name.to_owned(),
            'p' => self.port.to_string(),
            'r' => self.user.to_owned(),
            'u' => ACCOUNT.name.clone(),
            _ => return None,
        })
    }
}

pub(super) fn expand_home(path: &str) -> PathBuf {
    let own = path.strip_prefix('~').map(|rest| rest.strip_prefix(&ACCOUNT.name).unwrap_or(rest));
    own.and_then(|rest| rest.strip_prefix('/')).map_or_else(|| path.into(), |rest| ACCOUNT.home.join(rest))
}
