//! Agents on this machine, which need no SSH.

use std::net::IpAddr;
use std::sync::LazyLock;

use tokio::process::Command;

use crate::bootstrap::{OWN_BINARY, await_greeting};
use crate::machine::{ACCOUNT, HOST_NAME, short_host_name};
use crate::{AGENT_FLAG, ConnectError, LOCAL_FLAG, Link, Settings, SshClient, Target, child};

static OWN_ADDRESSES: LazyLock<Vec<IpAddr>> =
    LazyLock::new(|| if_addrs::get_if_addrs().unwrap_or_default().iter().map(if_addrs::Interface::ip).collect());

/// Whether `target` is this machine and this user, so that its agent needs no SSH. No name is resolved.
pub fn is_local(target: &Target) -> bool {
    let here = match target.name.parse::<IpAddr>() {
        Ok(address) => OWN_ADDRESSES.contains(&address) || ["127.0.0.1", "::1"].contains(&target.name.as_str()),
        Err(_) => ["localhost", &HOST_NAME, short_host_name()].iter().any(|own| own.eq_ignore_ascii_case(&target.name)),
    };
    here && target.port.is_none() && target.user.as_ref().is_none_or(|user| *user == ACCOUNT.name)
}

/// Whether `target` gets a child process. Choosing an SSH client asks for SSH everywhere but on `localhost`.
pub(crate) fn serves(target: &Target, client: SshClient) -> bool {
    (client == SshClient::Auto || target.name == "localhost") && is_local(target)
}

/// Starts an agent as a child, out of reach of the terminal's signals.
pub(crate) async fn start(settings: &Settings) -> Result<Link, ConnectError> {
    let mut command = Command::new(OWN_BINARY);
    command.arg0("rlaunch").args([AGENT_FLAG, LOCAL_FLAG]).process_group(0);
    let (link, unclaimed) = child::spawn(&mut command)?;
    unclaimed.claim();
    await_greeting(link, settings).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(name: &str, user: Option<&str>, port: Option<u16>) -> Target {
        Target { name: name.into(), user: user.map(Into::into), port }
    }

    #[test]
    fn only_this_machine_and_user_are_local() {
        for name in ["localhost", "127.0.0.1", "::1", &HOST_NAME, &HOST_NAME.to_uppercase()] {
            assert!(is_local(&target(name, None, None)), "{name}");
            assert!(is_local(&target(name, Some(&ACCOUNT.name), None)), "{name}");
            assert!(!is_local(&target(name, Some("someone-else"), None)), "{name}");
            assert!(!is_local(&target(name, None, Some(22))), "{name}");
        }
        assert!(!is_local(&target("elsewhere.invalid", None, None)));
        assert!(!is_local(&target("127.0.0.2", None, None)));
    }

    #[test]
    fn a_chosen_client_is_used_for_all_but_localhost() {
        assert!(serves(&target("localhost", None, None), SshClient::System));
        assert!(!serves(&target("127.0.0.1", None, None), SshClient::BuiltIn));
    }
}
