//! The times in objects and logs.

use std::time::{Duration, SystemTime};

/// Reads `2026-01-02T03:04:05Z` or `2026-01-02T05:04:05+02:00`.
/// A cluster writes UTC, and a client library may have put it into its own zone.
pub fn parse(text: &str) -> Option<SystemTime> {
    if text.ends_with('Z') {
        return humantime::parse_rfc3339(text).ok();
    }
    let (local, zone) = text.split_at_checked(text.len().checked_sub("+00:00".len())?)?;
    let local = humantime::parse_rfc3339_weak(local).ok()?;
    let (hours, minutes) = zone.strip_prefix(['+', '-'])?.split_once(':')?;
    let offset =
        Duration::from_secs(hours.parse::<u64>().ok()? * 3600 + minutes.parse::<u64>().ok()? * 60);
    if zone.starts_with('+') {
        local.checked_sub(offset)
    } else {
        local.checked_add(offset)
    }
}
