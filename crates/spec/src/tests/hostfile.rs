use super::place;
use crate::MAX_FILE_BYTES;

#[test]
fn every_dialect_is_read_unasked() {
    for (text, hosts) in [
        ("a\nb", "a b"),
        ("a slots=2\nb slots=4 max_slots=8\n", "a:2 b:4/8"),
        ("a cpu=2\nb count = 3\nc max-slots=5\nd Slots =2\ne slots= 2", "a:2 b:3 c:5/5 d:2 e:2"),
        ("me@a port=2222\nb username=you\nc:2 user=x.y\n", "me@a#2222 you@b x.y@c:2"),
        ("box port=2201\nbox port=2202\n", "box#2201 box#2202"),
        ("a # one\n// two\nb /* three\nfour */ c\nd#five", "a b c d"),
        ("a\nb\nc\n^b\nd slots=0\n", "a c"),
        ("a:2\nb\na:3\nc: 4\n", "a:5 b c:4"),
        ("a\na\nb\nA\n", "a:3 b"),
        ("a 4 b 2\nc 1\n", "a:4 b:2 c:1"),
        ("a 4 all.q@a UNDEFINED\nb 2 all.q@b.x 0,0:0,1\na 1 gpu.q@a <NULL>\nc 2 q@c 0\n", "a:5 b:2 c:2"),
        ("n[08-10] slots=2\nr[1-2]g[1,3]x\n", "n08:2 n09:2 n10:2 r1g1x r1g3x r2g1x r2g3x"),
        ("a,b, c slots=2\nd,\n", "a:2 b:2 c:2 d"),
        ("job.1-worker-0\nNode_7.Example.org\n10.0.0.2:2\n", "job.1-worker-0 Node_7.Example.org 10.0.0.2:2"),
        ("::1\n[fd00::2]:4\nfe80::1%eth0 slots=2\n", "::1 fd00::2:4 fe80::1%eth0:2"),
    ] {
        assert_eq!(place().file("f", text).hosts("-f f app"), hosts, "{text:?}");
    }
}

#[test]
fn a_file_gives_the_same_hosts_however_it_was_saved() {
    let clean = "# caf\u{e9}\na slots=2\nb:3\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect();
    let saved: [Vec<u8>; 9] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', " \t\n\n  ").into(),
        clean.replace(' ', "\u{a0}").into(),
        clean.trim_end().into(),
        format!("\u{feff}{}", clean.replace("b:", "\u{feff}b:")).into(),
        clean.chars().map(|character| character as u8).collect(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(place().file("f", &bytes).hosts("-f f app"), "a:2 b:3", "{bytes:?}");
    }
}

#[test]
fn a_bad_line_is_refused_with_its_number_and_word() {
    for (line, word, advice) in [
        ("10.0.0.2 Slave1", "`Slave1`", "its own line"),
        ("b slots=two", "`slots=two`", "whole number"),
        ("b slots=-1", "`slots=-1`", "whole number"),
        ("b slots=", "`slots=`", "whole number"),
        ("b slot=2", "`slot=2`", "slots=N"),
        ("b:2 slots=2", "`slots=2`", "keep one"),
        ("b:2 4", "`4`", "keep one"),
        ("b slots=4 max_slots=2", "`max_slots=2`", "more slots"),
        ("b port=70000", "`port=70000`", "65535"),
        ("b:2222", "`b:2222`", "port=N"),
        ("b:x", "`b:x`", "NAME:SLOTS"),
        ("b,4", "`4`", "NAME:SLOTS"),
        ("b 4 gpus", "`gpus`", "slots=N"),
        ("b;c", "`b;c`", "letters, digits"),
        ("-oProxyCommand", "`-oProxyCommand`", "starts with"),
        ("-o@b", "`-o`", "user name"),
        ("ssh://b", "`ssh://b`", "NAME:SLOTS"),
        ("b\u{1b}[2J]", "`b\\u{1b}[2J]`", "numbers"),
        ("b:2 ifhn=b-ib", "`ifhn=b-ib`", "--iface"),
        ("b:2 binding=user:0", "`binding=user:0`", "--bind-to"),
        ("+n3", "`+n3`", "host's name"),
        ("n[3-1]", "`n[3-1]`", "smaller number"),
        ("n[1-03]", "`n[1-03]`", "same width"),
        ("n[1-3", "`n[1-3`", "close"),
        ("n1-3]", "`n1-3]`", "no `[`"),
        ("a slots=2", "`a`", "twice"),
        ("you@a", "`a`", "different users"),
        ("/* b", "`/*`", "`*/`"),
    ] {
        place().file("f", format!("a\r\n\r\n{line}\r\n")).refuses("-f f app", &["f:3: ", word, advice]);
    }
}

#[test]
fn a_file_that_names_no_host_is_refused() {
    place().refuses("-f f app", &["f: cannot be read"]);
    place().file("f", "# none\n").refuses("-f f app", &["f: no hosts"]);
    place().file("f", b"a\0b\0").refuses("-f f app", &["f: ", "UTF-8"]);
    place().file("f", b"a\nn\xe9\n").refuses("-f f app", &["f:2: ", "UTF-8"]);
}

#[test]
fn limits_are_exact() {
    assert_eq!(place().file("f", "n[1-100000]").job("-f f app").hosts.len(), 100_000);
    for text in ["n[1-100000]\nx", "n[0-100000]", "a[1-999]b[1-999]c[1-999]", "n[0-18446744073709551615]"] {
        place().file("f", text).refuses("-f f app", &["f:", "100,000 hosts"]);
    }
    assert_eq!(place().file("f", "a slots=1048576").hosts("-f f app"), "a:1048576");
    place().file("f", "a slots=1048576\nb").refuses("-f f app", &["1,048,576 ranks"]);
    place().file("f", "a".repeat(256)).refuses("-f f app", &["f:1: ", "255 characters"]);

    let mut largest = format!("a\n#{}", "x".repeat(MAX_FILE_BYTES as usize - 3));
    assert_eq!(place().file("f", &largest).hosts("-f f app"), "a");
    largest.push('x');
    place().file("f", &largest).refuses("-f f app", &["f: ", "16 MiB"]);
}
