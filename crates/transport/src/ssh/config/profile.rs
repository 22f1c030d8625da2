//! What the configuration asks of the connection to one host.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::files::Directive;
use super::keywords::{SYSTEM_ONLY, is_off};
use super::tokens::Tokens;
use crate::machine::ACCOUNT;
use crate::ssh::pattern::list_matches;

const DEFAULT_KEYS: [&str; 5] =
    ["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk"];
const USER_KNOWN_HOSTS: [&str; 2] = ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"];
const GLOBAL_KNOWN_HOSTS: [&str; 2] = ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"];

/// The directives that apply to a host. Of most keywords the first counts.
#[derive(Default)]
pub(super) struct Options<'a>(Vec<&'a Directive>);

impl<'a> FromIterator<&'a Directive> for Options<'a> {
    fn from_iter<T: IntoIterator<Item = &'a Directive>>(directives: T) -> Self {
        Self(directives.into_iter().collect())
    }
}

impl<'a> Options<'a> {
    pub(super) fn push(&mut self, directive: &'a Directive) {
        if !self.0.iter().any(|present| std::ptr::eq(*present, directive)) {
            self.0.push(directive);
        }
    }

    pub(super) fn user(&self) -> &str {
        self.word("user").unwrap_or(&ACCOUNT.name)
    }

    pub(super) fn host_name(&self, name: &str) -> Result<String, String> {
        let tokens = Tokens { name, host_name: name, key_alias: None, user: "", port: 0 };
        Ok(tokens.expand(self.word("hostname").unwrap_or("%h"))?.to_lowercase())
    }

    fn all(&self, keyword: &str) -> impl Iterator<Item = &'a [String]> {
        self.0.iter().filter(|directive| directive.keyword.eq_ignore_ascii_case(keyword)).map(|found| &found.words[..])
    }

    fn word(&self, keyword: &str) -> Option<&'a str> {
        Some(self.all(keyword).next()?.first()?)
    }

    /// The value, unless it turns the keyword off.
    fn enabled(&self, keyword: &str) -> Option<&'a str> {
        self.word(keyword).filter(|value| !is_off(value))
    }

    fn flag(&self, keyword: &str, default: bool) -> bool {
        self.word(keyword).map_or(default, |value| !is_off(value))
    }

    fn number<T: FromStr>(&self, keyword: &str) -> Result<Option<T>, String> {
        self.enabled(keyword).map(|value| value.parse().map_err(|_| format!("{keyword} {value}"))).transpose()
    }

    fn algorithms(&self, keyword: &str) -> AlgorithmList {
        AlgorithmList(self.word(keyword).map(str::to_owned))
    }
}

/// A list such as `Ciphers`, taken as the set that is allowed and not as an order.
#[derive(Clone, Debug, Default)]
pub(in crate::ssh) struct AlgorithmList(Option<String>);

impl AlgorithmList {
    /// Whether an algorithm that OpenSSH allows by default is allowed.
    pub fn allows(&self, name: &str) -> bool {
        match self.0.as_deref() {
            None => true,
            Some(list) if list.starts_with(['+', '^']) => true,
            Some(list) if list.starts_with('-') => !list_matches(list[1..].split(','), name),
            Some(list) => list_matches(list.split(','), name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::ssh) enum Route {
    Direct,
    /// Through these hosts, separated by commas.
    Jump(String),
    Command {
        /// As written, which is the same for all hosts behind one gateway.
        template: String,
        line: String,
    },
}

/// `StrictHostKeyChecking`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ssh) enum Strictness {
    Yes,
    Ask,
    AcceptNew,
    No,
}

#[derive(Debug)]
pub(in crate::ssh) struct Profile {
    pub host_name: String,
    pub port: u16,
    pub user: String,
    pub route: Route,
    /// `any`, `inet` or `inet6`.
    pub address_family: String,
    pub connect_timeout: Option<Duration>,
    pub connection_attempts: u32,
    /// Something asked for that the built-in client cannot do.
    pub system_only: Option<&'static str>,
    pub control_path: Option<PathBuf>,
    pub batch_mode: bool,
    pub stdin_null: bool,

    pub key_exchanges: AlgorithmList,
    pub ciphers: AlgorithmList,
    pub macs: AlgorithmList,
    pub host_key_algorithms: AlgorithmList,
    pub authority_algorithms: AlgorithmList,
    pub user_key_algorithms: AlgorithmList,
    pub least_rsa_bits: u32,

    pub key_alias: Option<String>,
    pub strictness: Strictness,
    /// New keys go to the first.
    pub user_known_hosts: Vec<PathBuf>,
    pub global_known_hosts: Vec<PathBuf>,
    pub hash_known_hosts: bool,

    pub identity_files: Vec<PathBuf>,
    pub certificate_files: Vec<PathBuf>,
    pub identities_only: bool,
    pub agent: Option<PathBuf>,
    pub forwarded_agent: Option<PathBuf>,
    /// The ways to log in, by their names in the protocol, that the system's client has and the built-in one lacks.
    pub other_methods: Vec<&'static str>,
    pub environment: Vec<(String, String)>,
}

impl Profile {
    /// Fails with the value that it cannot read.
    pub(super) fn new(name: &str, options: &Options<'_>) -> Result<Self, String> {
        let (host_name, user) = (options.host_name(name)?, options.user());
        let (port, key_alias) = (options.number("port")?.unwrap_or(22), options.word("hostkeyalias"));
        let tokens = Tokens { name, host_name: &host_name, key_alias, user, port };
        let paths = |given: Vec<&String>, defaults: &[&str]| -> Result<Vec<PathBuf>, String> {
            let words = if given.is_empty() { defaults.to_vec() } else { given.iter().map(|w| w.as_str()).collect() };
            words.into_iter().filter(|word| !word.eq_ignore_ascii_case("none")).map(|word| tokens.path(word)).collect()
        };
        let first = |keyword| options.all(keyword).take(1).flatten().collect();
        let every = |keyword| options.all(keyword).flatten().collect();
        let socket = |value: &str| match value.strip_prefix('$').filter(|name| !name.starts_with('{')) {
            Some(variable) => Ok(std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)),
            None => tokens.path(value).map(Some),
        };
        let agent = match options.word("identityagent") {
            None | Some("SSH_AUTH_SOCK") => socket("$SSH_AUTH_SOCK")?,
            Some(value) if is_off(value) => None,
            Some(value) => socket(value)?,
        };
        let forwarded_agent = match options.enabled("forwardagent") {
            None => None,
            Some(value) if value.eq_ignore_ascii_case("yes") || value == "true" => agent.clone(),
            Some(value) => socket(value)?,
        };
        let settings = options.all("setenv").flatten().filter_map(|setting| setting.split_once('='));
        Ok(Self {
            route: route(options, &tokens)?,
            address_family: options.word("addressfamily").unwrap_or("any").to_lowercase(),
            connect_timeout: options.number("connecttimeout")?.filter(|seconds| *seconds > 0).map(Duration::from_secs),
            connection_attempts: options.number("connectionattempts")?.unwrap_or(1).max(1),
            system_only: system_only(options),
            control_path: options.enabled("controlpath").map(|path| tokens.path(path)).transpose()?,
            batch_mode: options.flag("batchmode", false),
            stdin_null: options.flag("stdinnull", false),
            key_exchanges: options.algorithms("kexalgorithms"),
            ciphers: options.algorithms("ciphers"),
            macs: options.algorithms("macs"),
            host_key_algorithms: options.algorithms("hostkeyalgorithms"),
            authority_algorithms: options.algorithms("casignaturealgorithms"),
            user_key_algorithms: match options.algorithms("pubkeyacceptedalgorithms") {
                AlgorithmList(None) => options.algorithms("pubkeyacceptedkeytypes"),
                list => list,
            },
            least_rsa_bits: options.number("requiredrsasize")?.unwrap_or(1024),
            key_alias: key_alias.map(str::to_lowercase),
            strictness: strictness(options)?,
            user_known_hosts: paths(first("userknownhostsfile"), &USER_KNOWN_HOSTS)?,
            global_known_hosts: paths(first("globalknownhostsfile"), &GLOBAL_KNOWN_HOSTS)?,
            hash_known_hosts: options.flag("hashknownhosts", false),
            identity_files: paths(every("identityfile"), &DEFAULT_KEYS)?,
            certificate_files: paths(every("certificatefile"), &[])?,
            identities_only: options.flag("identitiesonly", false),
            agent,
            forwarded_agent,
            other_methods: other_methods(options),
            environment: settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            user: user.to_owned(),
            port,
            host_name,
        })
    }

    /// Names the first server that a connection loads, so that hosts behind one server can take turns.
    pub fn first_server(&self) -> String {
        match &self.route {
            Route::Direct => format!("{}:{}", self.host_name, self.port),
            Route::Jump(hosts) => hosts.split(',').next().unwrap_or_default().to_owned(),
            Route::Command { template, .. } => template.clone(),
        }
    }

    /// How long connecting and logging in may take in all.
    pub fn login_time(&self, default: Duration) -> Duration {
        let pauses = Duration::from_secs((self.connection_attempts - 1).into());
        default.max(self.connect_timeout.unwrap_or_default()).saturating_add(pauses)
    }
}

fn route(options: &Options<'_>, tokens: &Tokens<'_>) -> Result<Route, String> {
    let first = options.0.iter().find(|directive| matches!(directive.keyword.as_str(), "proxyjump" | "proxycommand"));
    Ok(match first.and_then(|directive| Some((directive.keyword.as_str(), directive.words.first()?))) {
        Some((_, value)) if value.eq_ignore_ascii_case("none") => Route::Direct,
        Some(("proxyjump", hosts)) => Route::Jump(tokens.expand(hosts)?),
        Some((_, template)) => Route::Command { template: template.clone(), line: tokens.expand(template)? },
        None => Route::Direct,
    })
}

fn strictness(options: &Options<'_>) -> Result<Strictness, String> {
    match options.word("stricthostkeychecking").unwrap_or("ask").to_lowercase().as_str() {
        "yes" | "true" => Ok(Strictness::Yes),
        "ask" => Ok(Strictness::Ask),
        "accept-new" => Ok(Strictness::AcceptNew),
        "no" | "false" | "off" => Ok(Strictness::No),
        other => Err(format!("StrictHostKeyChecking {other}")),
    }
}

fn prefers(options: &Options<'_>, method: &str) -> bool {
    options.word("preferredauthentications").is_none_or(|methods| methods.split(',').any(|listed| listed == method))
}

fn system_only(options: &Options<'_>) -> Option<&'static str> {
    let keys = options.flag("pubkeyauthentication", true) && prefers(options, "publickey");
    let asked = SYSTEM_ONLY.into_iter().find(|keyword| options.enabled(keyword).is_some());
    asked.or((!keys).then_some("logins without a key"))
}

fn other_methods(options: &Options<'_>) -> Vec<&'static str> {
    let interactive = options.flag("challengeresponseauthentication", true);
    let methods = [
        ("gssapi-with-mic", options.flag("gssapiauthentication", false)),
        ("hostbased", options.flag("hostbasedauthentication", false)),
        ("keyboard-interactive", options.flag("kbdinteractiveauthentication", interactive)),
        ("password", options.flag("passwordauthentication", true)),
        ("publickey", options.enabled("pkcs11provider").is_some()),
    ];
    methods.into_iter().filter(|(method, on)| *on && prefers(options, method)).map(|(method, _)| method).collect()
}
