//! The values that options take.

use std::num::NonZeroU32;
use std::time::Duration;

use crate::{Iface, MAX_RANKS, Problem};

pub fn number(text: &str) -> Result<u32, Problem> {
    text.parse().map_err(|_| Problem::Expected(text.into(), "a whole number"))
}

pub fn positive(text: &str) -> Result<NonZeroU32, Problem> {
    text.parse().map_err(|_| Problem::Expected(text.into(), "a whole number from 1"))
}

pub fn ranks(text: &str) -> Result<NonZeroU32, Problem> {
    let too_long = text.len() > 9 && text.bytes().all(|byte| byte.is_ascii_digit());
    match positive(text) {
        Ok(ranks) if ranks.get() <= MAX_RANKS => Ok(ranks),
        Err(problem) if !too_long => Err(problem),
        _ => Err(Problem::TooManyRanks),
    }
}

pub fn port(text: &str) -> Result<u16, Problem> {
    text.parse().ok().filter(|port| *port > 0).ok_or_else(|| Problem::Expected(text.into(), "a port from 1 to 65535"))
}

pub fn switch(text: &str) -> Result<bool, Problem> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err(Problem::Expected(text.into(), "true or false")),
    }
}

/// Distinct GPU indexes: `0,2` or `0-3`.
pub fn indexes(text: &str) -> Result<Vec<u32>, Problem> {
    let bad = || Problem::Expected(text.into(), "distinct GPU indexes below 1024, such as 0,2 or 0-3");
    let index = |text: &str| text.trim().parse().ok().filter(|index| *index < 1024_u32).ok_or_else(bad);
    let mut indexes = Vec::new();
    for item in text.strip_suffix(',').unwrap_or(text).split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let run = index(first)?..=index(last)?;
        if run.is_empty() || indexes.iter().any(|known| run.contains(known)) {
            return Err(bad());
        }
        indexes.extend(run);
    }
    Ok(indexes)
}

/// Seconds, `H:MM:SS`, or numbers with units such as `1h30m`.
pub fn duration(text: &str) -> Result<Duration, Problem> {
    /// Ten years, which leaves room to add a duration to any clock.
    const LONGEST: f64 = 3650.0 * 86400.0;
    let amount =
        |text: &str| text.parse::<f64>().ok().filter(|_| text.bytes().all(|b| b.is_ascii_digit() || b == b'.'));
    let with_units = || {
        let (mut rest, mut seconds) = (text, 0.0);
        loop {
            let (count, after) = rest.split_at(rest.find(char::is_alphabetic)?);
            let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
            let scale = match unit {
                "ms" => 0.001,
                "s" | "sec" => 1.0,
                "m" | "min" => 60.0,
                "h" => 3600.0,
                "d" => 86400.0,
                _ => return None,
            };
            (rest, seconds) = (after, seconds + amount(count.trim())? * scale);
            if rest.is_empty() {
                return Some(seconds);
            }
        }
    };
    let seconds = match text.splitn(4, ':').map(amount).collect::<Option<Vec<_>>>().as_deref() {
        Some(&[seconds]) => Some(seconds),
        Some(&[hours, minutes, seconds]) => Some(hours * 3600.0 + minutes * 60.0 + seconds),
        _ => with_units(),
    };
    let seconds = seconds.filter(|seconds| *seconds <= LONGEST);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| Problem::Expected(text.into(), "a time such as 90, 500ms, 10s or 1h30m"))
}

pub fn positive_duration(text: &str) -> Result<Duration, Problem> {
    Some(duration(text)?)
        .filter(|time| !time.is_zero())
        .ok_or_else(|| Problem::Expected(text.into(), "a time above zero"))
}

pub fn iface(text: &str) -> Result<Iface, Problem> {
    if let Ok(subnet) = text.parse::<ipnet::IpNet>() {
        return Ok(Iface::Subnet(subnet.trunc()));
    }
    let odd = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '/' | ',' | '^');
    if text.is_empty() || text.len() > 15 || text.contains(odd) || text.parse::<std::net::IpAddr>().is_ok() {
        return Err(Problem::Expected(text.into(), "one interface such as eth0, or a subnet such as 10.0.0.0/24"));
    }
    Ok(Iface::Name(text.to_owned()))
}

/// `Key=Value`, from that or from ssh's other form, `Key Value`.
pub fn ssh_option(text: &str) -> Result<String, Problem> {
    let (key, value) = text.trim().split_once(['=', ' ', '\t']).unwrap_or_default();
    let value = value.trim_start_matches(['=', ' ', '\t']);
    if key.is_empty()
        || !key.bytes().all(|byte| byte.is_ascii_alphanumeric())
        || value.is_empty()
        || value.contains('\n')
    {
        return Err(Problem::Expected(text.into(), "KEY=VALUE as in ssh_config, such as Port=2222"));
    }
    Ok(format!("{key}={value}"))
}
