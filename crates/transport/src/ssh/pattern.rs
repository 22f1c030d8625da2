//! OpenSSH's patterns: `*` and `?`, in lists where `!` excludes.

fn matches(pattern: &[u8], text: &[u8]) -> bool {
    let (mut p, mut t) = (0, 0);
    // Where to resume should the latest `*` have to take one more character.
    let mut retry = None;
    while t < text.len() {
        match (pattern.get(p), retry) {
            (Some(b'*'), _) => {
                p += 1;
                retry = Some((p, t + 1));
            }
            (Some(&wanted), _) if wanted == b'?' || wanted == text[t] => (p, t) = (p + 1, t + 1),
            (_, Some(resume)) => {
                (p, t) = resume;
                retry = Some((p, t + 1));
            }
            (_, None) => return false,
        }
    }
    pattern[p..].iter().all(|&rest| rest == b'*')
}

/// Whether some pattern matches `text` and no negated one does.
pub(super) fn list_matches<'a>(patterns: impl IntoIterator<Item = &'a str>, text: &str) -> bool {
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(negated) if matches(negated.as_bytes(), text.as_bytes()) => return false,
            Some(_) => {}
            None => found |= matches(pattern.as_bytes(), text.as_bytes()),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_match_as_in_openssh() {
        for (list, text, expected) in [
            ("*", "", true),
            ("n?", "n1", true),
            ("n?", "n12", false),
            ("*.a.*b", "x.a.a.bb", true),
            ("*a", "ab", false),
            ("n*,!n2", "n2", false),
            ("!n2", "n1", false),
            ("[n*]:22?2", "[n1]:2222", true),
        ] {
            assert_eq!(list_matches(list.split(','), text), expected, "{list} {text}");
        }
    }
}
