//! When a schedule fires.

use chrono::{DateTime, Timelike, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};

use crate::error::{Error, Result, quoted};

#[derive(Debug)]
pub struct Timetable {
    cron: Cron,
    pub zone: Tz,
}

impl Timetable {
    pub const NIGHTLY: &str = "0 3 * * *";

    pub fn new(cron: &str, time_zone: &str) -> Result<Self> {
        // By this rule a time that spring skips runs right after the gap, and one that autumn repeats runs once.
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let parsed = parser.parse(&cron.chars().take(1000).collect::<String>()).map_err(|error| {
            let cure = "Write minute, hour, day, month and weekday, as in \"0 3 * * *\" for 03:00 every day.";
            Error::parameter("cron", format!("{} cannot be read ({error}). {cure}", quoted(cron)))
        })?;
        Ok(Self { cron: parsed, zone: zone(time_zone)? })
    }

    /// None if it will never fire again.
    pub fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let from = time.with_nanosecond(0)?.with_timezone(&self.zone);
        self.cron.find_next_occurrence(&from, false).ok().map(|next| next.to_utc())
    }

    pub fn in_words(&self) -> String {
        format!("{} ({})", self.cron.describe().trim_end_matches('.'), self.zone)
    }
}

fn zone(given: &str) -> Result<Tz> {
    let wanted = given.trim().chars().take(100).collect::<String>().replace(' ', "_").to_lowercase();
    let likeness = |zone: &&Tz| {
        let name = zone.name().to_lowercase();
        let city = name.rsplit('/').next().unwrap_or_default();
        (1e6 * strsim::jaro_winkler(&wanted, if wanted.contains('/') { &name } else { city })) as u32
    };
    TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(&wanted)).copied().ok_or_else(|| {
        let nearest = TZ_VARIANTS.iter().max_by_key(likeness).filter(|zone| likeness(zone) > 850_000);
        let advice = nearest.map(|zone| format!(" Did you mean \"{zone}\"?")).unwrap_or_default();
        Error::parameter("time_zone", format!("{} is not a zone such as \"Europe/Berlin\".{advice}", quoted(given)))
    })
}
