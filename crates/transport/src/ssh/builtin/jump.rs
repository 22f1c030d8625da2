//! `ProxyJump`. All hosts behind a jump host share one login to it.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;

use super::session::Session;
use crate::ssh::memo::Memo;
use crate::ssh::{Setback, Ssh};
use crate::{ConnectError, Target};

const LONGEST_CHAIN: usize = 8;

/// Logins by `ProxyJump` value and depth. With the depth in the key, a chain that loops cannot wait for itself.
#[derive(Default)]
pub(super) struct Jumps(Memo<(String, usize), OnceCell<Result<Session, Setback>>>);

impl Jumps {
    /// The session with the last of `hosts`, which is reached through the others.
    pub(super) fn session<'a>(
        &'a self,
        ssh: &'a Ssh,
        hosts: &'a str,
        depth: usize,
    ) -> BoxFuture<'a, Result<Session, Setback>> {
        let shared = self.0.get((hosts.to_owned(), depth), |_| OnceCell::new());
        async move { shared.get_or_init(|| log_in(ssh, hosts, depth)).await.clone() }.boxed()
    }

    pub(super) fn forget_failed(&self) {
        self.0.retain(|login| matches!(login.get(), Some(Ok(_))));
    }
}

async fn log_in(ssh: &Ssh, hosts: &str, depth: usize) -> Result<Session, Setback> {
    if depth >= LONGEST_CHAIN {
        let advice = "ProxyJump leads in a circle; give the jump host `ProxyJump none`";
        return Err(ConnectError::Configuration(advice.to_owned()).into());
    }
    // As in OpenSSH, options from the command line do not apply to jump hosts.
    let (options, last) = match hosts.rsplit_once(',') {
        Some((earlier, last)) => (vec![format!("ProxyJump={earlier}")], last),
        None => (Vec::new(), hosts),
    };
    let login = async {
        let target = parse(last).ok_or_else(|| ConnectError::Configuration(format!("ProxyJump {hosts}")))?;
        let profile = ssh.config.resolve(&target, &options).await?;
        super::log_in(ssh, &Arc::new(profile), depth + 1).await
    };
    let blame = |cause| ConnectError::Jump { host: last.to_owned(), cause: Box::new(cause) };
    login.await.map_err(|setback| match setback {
        Setback::Unknown(_) | Setback::Final(ConnectError::Configuration(_)) => setback,
        Setback::TrySystem(cause) => Setback::TrySystem(blame(cause)),
        Setback::Final(_) | Setback::Dropped => Setback::Final(blame(setback.into_error())),
    })
}

/// Reads `[ssh://][USER@]HOST[:PORT]`.
fn parse(hop: &str) -> Option<Target> {
    let hop = hop.strip_prefix("ssh://").unwrap_or(hop);
    let (user, place) = hop.rsplit_once('@').map_or((None, hop), |(user, place)| (Some(user.to_owned()), place));
    let (name, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
        Some((name, port)) => (name, Some(port.parse().ok()?)),
        None => (place, None),
    };
    Some(Target { name: name.trim_matches(['[', ']']).to_owned(), user, port })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hops_are_read_in_every_form() {
        let read = |hop| parse(hop).map(|target| (target.user, target.name, target.port));
        assert_eq!(read("gate"), Some((None, "gate".into(), None)));
        assert_eq!(read("ssh://a@b@gate:2222"), Some((Some("a@b".into()), "gate".into(), Some(2222))));
        assert_eq!(read("[fd00::1]"), Some((None, "fd00::1".into(), None)));
        assert_eq!(read("[fd00::1]:23"), Some((None, "fd00::1".into(), Some(23))));
        assert_eq!(read("gate:x"), None);
    }
}
