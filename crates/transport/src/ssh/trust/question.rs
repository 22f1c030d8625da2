//! The one question about all unknown host keys.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use russh::keys::HashAlg;

use super::Stranger;
use crate::terminal;

pub(super) async fn ask(strangers: &[Arc<Stranger>]) -> bool {
    let mut question = wording(strangers);
    loop {
        match terminal::ask(&question).await.unwrap_or_default().to_lowercase().trim() {
            "yes" | "y" => return true,
            "no" | "n" | "" => return false,
            _ => question = "Please type yes or no: ".to_owned(),
        }
    }
}

/// Lists each key once, with the hosts that presented it.
fn wording(strangers: &[Arc<Stranger>]) -> String {
    let (mut lines, mut line_of, mut seen) = (Vec::<String>::new(), HashMap::new(), HashSet::new());
    for stranger in strangers {
        let key = format!("  {} {} ", stranger.key.algorithm(), stranger.key.fingerprint(HashAlg::Sha256));
        if seen.insert((key.clone(), &stranger.name)) {
            let index = *line_of.entry(key).or_insert_with_key(|key| {
                lines.push(key.clone());
                lines.len() - 1
            });
            lines[index] += &format!(" {}", stranger.name);
        }
    }
    format!(
        "rlaunch: these host keys are not known yet:\n{}\nTrust them and go on connecting (yes/no)? ",
        lines.join("\n")
    )
}
