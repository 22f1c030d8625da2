//! What each ssh_config keyword means to the built-in client.

/// Keywords that the built-in client follows.
const FOLLOWED: &str = "addressfamily batchmode casignaturealgorithms certificatefile challengeresponseauthentication \
    ciphers connectionattempts connecttimeout controlpath forwardagent globalknownhostsfile gssapiauthentication \
    hashknownhosts hostbasedauthentication hostkeyalgorithms hostkeyalias hostname identitiesonly identityagent \
    identityfile kbdinteractiveauthentication kexalgorithms macs passwordauthentication pkcs11provider port \
    preferredauthentications proxycommand proxyjump pubkeyacceptedalgorithms pubkeyacceptedkeytypes \
    pubkeyauthentication requiredrsasize setenv stricthostkeychecking user userknownhostsfile";

/// Keywords with no bearing on a launch: they concern interactive sessions, forwarding, logging, or methods that only
/// the system's client tries.
const IRRELEVANT: &str = "addkeystoagent canonicaldomains canonicalizefallbacklocal canonicalizemaxdots \
    canonicalizepermittedcnames clearallforwardings compression controlmaster controlpersist dynamicforward \
    enableescapecommandline enablesshkeysign escapechar exitonforwardfailure fingerprinthash forwardx11 \
    forwardx11timeout forwardx11trusted gatewayports gssapidelegatecredentials gssapikexalgorithms \
    gssapirenewalforcesrekey gssapitrustdns hostbasedacceptedalgorithms hostbasedkeytypes ignoreunknown ipqos \
    localcommand localforward loglevel numberofpasswordprompts obscurekeystroketiming permitlocalcommand protocol \
    rekeylimit remotecommand remoteforward requesttty securitykeyprovider sendenv serveralivecountmax \
    serveraliveinterval streamlocalbindunlink tcpkeepalive updatehostkeys usekeychain useroaming visualhostkey \
    warnweakcrypto xauthlocation";

/// Keywords that only the system's client can follow, once they are turned on.
pub(super) const SYSTEM_ONLY: [&str; 9] = [
    "BindAddress",
    "BindInterface",
    "CheckHostIP",
    "GSSAPIKeyExchange",
    "KnownHostsCommand",
    "NoHostAuthenticationForLocalhost",
    "ProxyUseFdpass",
    "RevokedHostKeys",
    "VerifyHostKeyDNS",
];

/// Whether a keyword, in lower case, is one of the above.
pub(super) fn is_known(keyword: &str) -> bool {
    FOLLOWED.split(' ').chain(IRRELEVANT.split(' ')).chain(SYSTEM_ONLY).any(|known| known.eq_ignore_ascii_case(keyword))
}

/// Whether a value turns its keyword off.
pub(super) fn is_off(value: &str) -> bool {
    ["no", "false", "none", "off"].iter().any(|off| off.eq_ignore_ascii_case(value))
}
