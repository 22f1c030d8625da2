//! The help, the man page and completions.

use rlaunch_spec::options;

use crate::support::Sandbox;

#[test]
fn help_man_page_and_completions_name_every_option() {
    let sandbox = Sandbox::new();
    for script in [
        "rlaunch --help",
        "rlaunch doctor -h",
        "rlaunch completions bash",
        "rlaunch completions zsh",
        "rlaunch completions man | tr -d '\\\\'",
    ] {
        let outcome = sandbox.shell(script).run();
        for option in options::all() {
            outcome.success().stderr_is("").stdout_has(&format!("--{}", option.long));
        }
    }
}

#[test]
fn help_opens_with_examples() {
    let outcome = Sandbox::new().rlaunch("-n 2 -help").run();
    let first_screen = outcome.success().stdout.lines().take(24).collect::<Vec<_>>().join("\n");
    assert!(first_screen.contains("Usage: rlaunch") && first_screen.contains("--hostfile hosts ./app"), "{outcome}");
}

#[test]
fn the_version_is_printed() {
    Sandbox::new().rlaunch("--version").run().success().stdout_is(concat!("rlaunch ", env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn bash_completes_options_and_their_values() {
    let script = r#"
        source <(rlaunch completions bash)
        offer() { COMP_WORDS=(rlaunch "$@"); COMP_CWORD=$#; _rlaunch rlaunch "${!#}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"; }
        offer --overs; offer --bind-to f; offer doc"#;
    Sandbox::new().shell(script).run().success().stdout_is("--oversubscribe\nfill\ndoctor\n");
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let sandbox = Sandbox::new();
    for line in ["rlaunch --help", "rlaunch bind --help", "rlaunch --bad"] {
        let on_terminal = || sandbox.command("script -qc").args([line, "/dev/null"]).env("TERM", "xterm");
        assert!(on_terminal().run().stdout.contains("\x1b["), "{line}");
        for plain in [
            on_terminal().env("NO_COLOR", "1").run(),
            sandbox.shell(&format!("{line} 2>&1")).env("TERM", "xterm").run(),
        ] {
            assert!(plain.stdout.contains("rlaunch") && !plain.stdout.contains('\x1b'), "{plain}");
        }
    }
}
