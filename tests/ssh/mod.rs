//! Reaching nodes: logins, ssh_config, host keys, self-copy and login shells, against real sshd.

mod bench;
mod config;
mod host_keys;
mod logins;
mod self_copy;
mod shells;
mod system_client;
