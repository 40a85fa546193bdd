//! What the store holds besides samples: kills, starts and changes of requests.

use rusqlite::{Row, params};
use skerry_api::amounts::Amounts;
use skerry_rightsize::{OomKill, UnixTime};

use super::store::{Error, Series, Store};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Kill(OomKill),
    Start(UnixTime),
    /// The largest requests of any replica, from then on.
    Requests(UnixTime, Amounts),
}

impl Store {
    pub fn add(&self, path: &str, event: Event) -> Result<(), Error> {
        let number = |amount: u64| i64::try_from(amount).unwrap_or(i64::MAX);
        let (Event::Kill(OomKill { time, .. }) | Event::Start(time) | Event::Requests(time, _)) = event;
        let series = self.touch(path, time)?;
        match event {
            Event::Kill(kill) => self
                .0
                .execute("INSERT OR IGNORE INTO kills VALUES (?, ?, ?)", params![series, time, number(kill.limit)]),
            Event::Start(_) => self.0.execute("INSERT OR IGNORE INTO starts VALUES (?, ?)", params![series, time]),
            Event::Requests(_, Amounts { cpu, memory }) => {
                let row = params![series, time, cpu.map(number), memory.map(number)];
                self.0.execute("INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?)", row)
            }
        }?;
        Ok(())
    }

    /// Those of each sort are in order of time.
    pub fn events(&self, series: &Series) -> Result<Vec<Event>, Error> {
        fn amount(row: &Row, column: usize) -> rusqlite::Result<Option<u64>> {
            Ok(row.get::<_, Option<i64>>(column)?.map(i64::unsigned_abs))
        }
        let select = |columns_from: &str, read: fn(&Row) -> rusqlite::Result<Event>| {
            let mut select = self.0.prepare(&format!("SELECT {columns_from} WHERE series = ? ORDER BY time"))?;
            select.query_map([series.id], read)?.collect::<Result<Vec<_>, _>>()
        };
        let kills = select("time, memory_limit FROM kills", |row| {
            Ok(Event::Kill(OomKill { time: row.get(0)?, limit: amount(row, 1)?.unwrap_or(0) }))
        })?;
        let starts = select("time FROM starts", |row| row.get(0).map(Event::Start))?;
        let requests = select("time, cpu, memory FROM requests", |row| {
            Ok(Event::Requests(row.get(0)?, Amounts { cpu: amount(row, 1)?, memory: amount(row, 2)? }))
        })?;
        Ok([kills, starts, requests].concat())
    }

    /// The requests that were in force at `time` stay.
    pub(super) fn expire_events(&self, time: UnixTime) -> Result<(), Error> {
        self.0.execute("DELETE FROM kills WHERE time < ?", [time])?;
        self.0.execute("DELETE FROM starts WHERE time < ?", [time])?;
        self.0.execute(
            "DELETE FROM requests WHERE series NOT IN (SELECT id FROM series) OR time <
                (SELECT max(time) FROM requests AS later WHERE later.series = requests.series AND later.time <= ?)",
            [time],
        )?;
        Ok(())
    }
}
