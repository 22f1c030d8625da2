//! A PMIx client's first message, the only part of the protocol that is read here. Its form has held since PMIx 2.1.

use std::fmt;

/// The length of the header, whose third word is the length of the body.
pub(super) const HEADER: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(u32, u32);

impl Version {
    /// The first version number in a text such as `OpenPMIx 4.2.2rc2 (PMIx Standard: 4.1)`.
    pub(super) fn find(text: &str) -> Self {
        let mut numbers = text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        Self(numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
    }

    /// Whether a server of this version knows the wire format that `client` chooses from those offered.
    pub(super) fn serves(self, client: Self) -> bool {
        self >= client.min(Self(4, 1))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Hello {
    pub(super) namespace: String,
    pub(super) rank: u32,
    pub(super) version: Version,
}

/// `None` if it is longer than any real one.
pub(super) fn body_length(header: &[u8]) -> Option<usize> {
    Some(u32::from_ne_bytes(*header.get(8..)?.first_chunk()?) as usize).filter(|&length| length <= 4096)
}

/// Reads a rank's hello, and makes it claim `user` and `group`. A rank in a user namespace knows itself by other
/// numbers, which the library would refuse.
pub(super) fn vouch_for(mut body: &mut [u8], user: u32, group: u32) -> Option<Hello> {
    const RANK_OF_A_JOB: u8 = 0;
    let security = string(&mut body)?;
    let length = number(&mut body)?;
    let credential = body.split_off_mut(..length as usize)?;
    if security == "native" && length == 8 {
        credential.copy_from_slice(&[user.to_ne_bytes(), group.to_ne_bytes()].concat());
    }
    body.split_off_first_mut().filter(|kind| **kind == RANK_OF_A_JOB)?;
    Some(Hello { namespace: string(&mut body)?, rank: number(&mut body)?, version: Version::find(&string(&mut body)?) })
}

fn string(body: &mut &mut [u8]) -> Option<String> {
    let end = memchr::memchr(0, body)?;
    Some(String::from_utf8_lossy(&body.split_off_mut(..=end)?[..end]).into_owned())
}

fn number(body: &mut &mut [u8]) -> Option<u32> {
    Some(u32::from_be_bytes(*body.split_off_mut(..4)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &[u8] = b"native\0\0\0\0\x08uuuugggg\0job\0\0\0\x01\x025.0.8\0v41\0\x01hash\0";

    #[test]
    fn a_hello_is_read_and_only_its_credential_changes() {
        let mut body = BODY.to_vec();
        let hello = Hello { namespace: "job".into(), rank: 258, version: Version(5, 0) };
        assert_eq!(vouch_for(&mut body, 7, 9), Some(hello));
        assert_eq!(body, [&BODY[..11], &7u32.to_ne_bytes(), &9u32.to_ne_bytes(), &BODY[19..]].concat());
    }

    #[test]
    fn a_hello_cut_short_is_refused() {
        for length in 0..34 {
            assert_eq!(vouch_for(&mut BODY[..length].to_vec(), 0, 0), None, "{length}");
        }
    }

    #[test]
    fn a_server_needs_the_clients_wire_format() {
        let [three, four, five] = ["3.2.5", "OpenPMIx 4.2.2rc2 (PMIx Standard: 4.1)", "5.0.8"].map(Version::find);
        assert!(three.serves(three) && four.serves(five) && five.serves(three));
        assert!(!three.serves(four));
    }
}
