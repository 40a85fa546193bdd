//! Fourteen days of five-minute samples, in SQLite.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Statement, params};
use skerry_rightsize::UnixTime;

use super::{KEPT_FOR, Slot};
use crate::{HOUR, STEP};

const VERSION: u32 = MIGRATIONS.len() as u32;
/// Each leads from the version that is its index to the next.
const MIGRATIONS: [&str; 2] = [include_str!("schema.sql"), include_str!("schema-2.sql")];
const FILE: &str = "history.sqlite";
/// A pod that replaces a deleted one starts while that one may still hold the file.
const LOCK_PATIENCE: Duration = Duration::from_secs(40);
const SLOT_BYTES: usize = 12;
const SELECT_HOUR: &str = "SELECT samples FROM hours WHERE hour = ? AND series = ?";

type Hour = [Slot; (HOUR / STEP) as usize];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot open the history in {path}: {cause}; if the file is damaged, move it away to start afresh")]
    Open { path: PathBuf, cause: rusqlite::Error },
    #[error("the history in {path} has version {found}, and this Skerry knows {VERSION}; run the newer Skerry")]
    Version { path: PathBuf, found: u32 },
    #[error("the history store failed: {0}")]
    Sql(#[from] rusqlite::Error),
}

/// A container's row.
#[derive(Clone, Debug)]
pub struct Series {
    pub id: i64,
    pub preloaded_from: Option<String>,
}

pub struct Store(pub(super) Connection);

impl Store {
    /// Holds the file until it is dropped, so that there is one writer. That also lets it lie on NFS.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let open = || {
            let connection = Connection::open(&path)?;
            connection.busy_timeout(LOCK_PATIENCE)?;
            connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY")?;
            let mut version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            while let Some(migration) = MIGRATIONS.get(version as usize) {
                connection.execute_batch(&format!("BEGIN; {migration} COMMIT;"))?;
                version += 1;
            }
            if version == VERSION {
                connection.execute_batch(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8192;
                     PRAGMA journal_size_limit = 8388608",
                )?;
            }
            Ok((connection, version))
        };
        match open() {
            Ok((connection, VERSION)) => Ok(Self(connection)),
            Ok((_, found)) => Err(Error::Version { path, found }),
            Err(cause) => Err(Error::Open { path, cause }),
        }
    }

    pub fn id(&self) -> Result<String, Error> {
        Ok(self.0.query_row("SELECT id FROM store", [], |row| row.get(0))?)
    }

    /// Keeps all that `work` writes, or none of it.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let transaction = self.0.unchecked_transaction()?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }

    pub fn find(&self, path: &str) -> Result<Option<Series>, Error> {
        let mut select = self.0.prepare("SELECT id, preloaded_from FROM series WHERE path = ?")?;
        Ok(select.query_row([path], |row| Ok(Series { id: row.get(0)?, preloaded_from: row.get(1)? })).optional()?)
    }

    /// The id of a container's row, which is made if need be and kept for as long as something of `time` is.
    pub(super) fn touch(&self, path: &str, time: UnixTime) -> Result<i64, Error> {
        let Some(Series { id, .. }) = self.find(path)? else {
            let mut insert = self.0.prepare("INSERT INTO series (path, last_hour) VALUES (?, ?)")?;
            return Ok(insert.insert(params![path, time / HOUR])?);
        };
        let mut update = self.0.prepare("UPDATE series SET last_hour = ?2 WHERE id = ?1 AND last_hour < ?2")?;
        update.execute(params![id, time / HOUR])?;
        Ok(id)
    }

    /// Writes samples, which are in order of time, over those of the same times.
    pub fn replace(&self, path: &str, slots: &[Slot]) -> Result<(), Error> {
        self.write(path, slots, |_, new| Some(new)).map(drop)
    }

    /// Writes those of the samples, which are in order of time, that fall in gaps. Returns how many did.
    pub fn fill(&self, path: &str, slots: &[Slot], source: &str) -> Result<usize, Error> {
        let added = self.write(path, slots, Slot::filled_from)?;
        if added > 0 {
            self.0.prepare("UPDATE series SET preloaded_from = ? WHERE path = ?")?.execute([source, path])?;
        }
        Ok(added)
    }

    fn write(&self, path: &str, slots: &[Slot], merge: fn(Slot, Slot) -> Option<Slot>) -> Result<usize, Error> {
        let Some(last) = slots.last() else { return Ok(0) };
        let (series, mut written) = (self.touch(path, last.time)?, 0);
        let mut select = self.0.prepare(SELECT_HOUR)?;
        let mut upsert = self.0.prepare("INSERT OR REPLACE INTO hours VALUES (?, ?, ?)")?;
        for slots in slots.chunk_by(|a, b| a.time / HOUR == b.time / HOUR) {
            let hour = slots[0].time / HOUR;
            let (mut stored, before) = (read_hour(&mut select, series, hour)?, written);
            for slot in slots.iter().filter(|slot| slot.is_measured()) {
                let place = &mut stored[(slot.time % HOUR / STEP) as usize];
                if let Some(merged) = merge(*place, *slot) {
                    (*place, written) = (merged, written + 1);
                }
            }
            if written > before {
                let values = stored.iter().flat_map(|slot| [slot.cpu, slot.memory, slot.total_cpu]);
                upsert.execute(params![hour, series, values.flat_map(f32::to_le_bytes).collect::<Vec<_>>()])?;
            }
        }
        Ok(written)
    }

    /// In order of time, up to the hour of `now`.
    pub fn samples(&self, series: &Series, now: UnixTime) -> Result<Vec<Slot>, Error> {
        let (mut select, mut slots) = (self.0.prepare(SELECT_HOUR)?, Vec::new());
        for hour in now.saturating_sub(KEPT_FOR) / HOUR..=now / HOUR {
            slots.extend(read_hour(&mut select, series.id, hour)?.into_iter().filter(Slot::is_measured));
        }
        Ok(slots)
    }

    pub fn expire(&self, now: UnixTime) -> Result<(), Error> {
        let hour = now.saturating_sub(KEPT_FOR) / HOUR;
        self.0.execute("DELETE FROM hours WHERE hour < ?", [hour])?;
        self.0.execute("DELETE FROM series WHERE last_hour < ?", [hour])?;
        self.expire_events(hour * HOUR)
    }
}

fn read_hour(select: &mut Statement, series: i64, hour: u32) -> Result<Hour, Error> {
    let bytes: Vec<u8> = select.query_row(params![hour, series], |row| row.get(0)).optional()?.unwrap_or_default();
    Ok(std::array::from_fn(|index| {
        let value = |field: usize| {
            let bytes = bytes.get(index * SLOT_BYTES + 4 * field..).and_then(<[u8]>::first_chunk);
            bytes.map_or(f32::NAN, |bytes| f32::from_le_bytes(*bytes))
        };
        Slot { time: hour * HOUR + index as u32 * STEP, cpu: value(0), memory: value(1), total_cpu: value(2) }
    }))
}

#[cfg(test)]
mod tests {
    use skerry_api::amounts::Amounts;
    use skerry_rightsize::OomKill;

    use super::*;
    use crate::history::Event;

    const NOW: UnixTime = 1_800_000_000;

    fn slot(time: UnixTime, cpu: f32) -> Slot {
        Slot { time, cpu, memory: 5e8, total_cpu: 2.0 * cpu }
    }

    fn read(store: &Store, now: UnixTime) -> Vec<Slot> {
        store.samples(&store.find("a").unwrap().unwrap(), now).unwrap()
    }

    #[test]
    fn samples_and_the_id_outlive_the_process() {
        let folder = tempfile::tempdir().unwrap();
        let slots = [slot(NOW - HOUR, 1.0), slot(NOW - STEP, 2.0), slot(NOW, 3.0)];
        let first = Store::open(folder.path()).unwrap();
        first.replace("a", &slots).unwrap();
        first.replace("b", &[slot(NOW, 9.0)]).unwrap();
        let id = first.id().unwrap();
        drop(first);
        let second = Store::open(folder.path()).unwrap();
        assert_eq!((read(&second, NOW), second.id().unwrap()), (slots.to_vec(), id));
    }

    #[test]
    fn preloading_fills_gaps_and_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.replace("a", &[slot(NOW, 1.0)]).unwrap();
        assert_eq!(store.fill("a", &[slot(NOW - STEP, 7.0), slot(NOW, 7.0)], "a file").unwrap(), 1);
        assert_eq!(read(&store, NOW), [slot(NOW - STEP, 7.0), slot(NOW, 1.0)]);
        assert_eq!(store.find("a").unwrap().unwrap().preloaded_from.as_deref(), Some("a file"));
    }

    #[test]
    fn a_file_for_each_resource_fills_the_same_samples() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.fill("a", &[Slot { memory: f32::NAN, ..slot(NOW, 1.0) }], "cpu.json").unwrap();
        store.fill("a", &[slot(NOW, f32::NAN)], "memory.json").unwrap();
        assert_eq!(read(&store, NOW), [slot(NOW, 1.0)]);
    }

    fn requests(time: UnixTime, cpu: u64) -> Event {
        Event::Requests(time, Amounts { cpu: Some(cpu), memory: None })
    }

    #[test]
    fn the_requests_in_force_outlast_expiry() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let events =
            [Event::Start(NOW - HOUR), requests(NOW - 2 * HOUR, 1), requests(NOW - HOUR, 2), requests(NOW + HOUR, 3)];
        events.into_iter().for_each(|event| store.add("a", event).unwrap());
        store.expire(NOW + KEPT_FOR).unwrap();
        assert_eq!(store.events(&store.find("a").unwrap().unwrap()).unwrap(), events[2..]);
    }

    #[test]
    fn only_what_is_older_than_fourteen_days_expires() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.replace("a", &[slot(NOW - HOUR, 1.0), slot(NOW, 2.0)]).unwrap();
        store.replace("gone", &[slot(NOW - HOUR, 1.0)]).unwrap();
        store.expire(NOW + KEPT_FOR).unwrap();
        assert_eq!(read(&store, NOW), [slot(NOW, 2.0)]);
        assert!(store.find("gone").unwrap().is_none());
    }

    #[test]
    fn a_newer_or_damaged_file_is_refused_and_left_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(FILE);
        let refusal = || {
            let before = std::fs::read(&file).unwrap();
            let error = Store::open(folder.path()).err().unwrap().to_string();
            assert_eq!(std::fs::read(&file).unwrap(), before);
            error
        };
        Connection::open(&file).unwrap().execute_batch("PRAGMA user_version = 3").unwrap();
        assert!(refusal().contains("has version 3"));
        std::fs::write(&file, "x".repeat(5000)).unwrap();
        assert!(refusal().contains("not a database"));
    }

    #[test]
    fn the_stored_history_of_each_version_opens_and_takes_more() {
        let kill = Event::Kill(OomKill { time: NOW, limit: 1 << 29 });
        for (fixture, events) in
            [("history-v1", vec![kill]), ("history-v2", vec![kill, Event::Start(NOW), requests(NOW, 250)])]
        {
            let folder = skerry_testing::copy_of_fixture(fixture);
            Store::open(folder.path()).unwrap().add("shop/deployment/web/app", requests(NOW + 1, 9)).unwrap();
            let store = Store::open(folder.path()).unwrap();
            let series = store.find("shop/deployment/web/app").unwrap().unwrap();
            assert_eq!(store.samples(&series, NOW).unwrap(), [slot(NOW - HOUR, 0.25), slot(NOW, 1.5)]);
            assert_eq!(store.events(&series).unwrap(), [events, vec![requests(NOW + 1, 9)]].concat());
            assert_eq!(series.preloaded_from.as_deref(), Some("usage.csv"));
        }
    }
}
