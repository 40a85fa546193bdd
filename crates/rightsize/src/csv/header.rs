//! Finds a table's header, and from it the separator, the columns and their units.

use super::{
    DateOrder, Error, Hints,
    blocks::for_each_record,
    identity::{self, CLUSTER, CONTAINER, Fields, POD, WORKLOAD},
    long,
    number::{self, Amount, Decimal},
    text, wide,
};

pub const SEARCH_LINES: usize = 20;
const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

// Titles are compared as `identity::plain` spells them.
const TIME: &[&str] = &["timestamp", "time", "datetime", "date", "ts"];
const TIME_SUFFIXES: &[&str] = &["", "utc", "unix", "epoch", "s", "ms", "seconds"];
const CPU: &[&str] = &["cpu", "cpuusage", "cpuused"];
const MEMORY: &[&str] = &["memory", "memoryusage", "memoryused", "memoryworkingset", "mem", "memusage"];
/// What Grafana calls the amounts and the legend in a table of one resource.
const VALUE: &[&str] = &["value", "valuea"];
const LEGEND: &[&str] = &["series", "metric"];
const CPU_REQUEST: &[&str] = &["cpurequest", "cpurequests", "requestcpu", "requestscpu", "cpureq"];
const MEMORY_REQUEST: &[&str] =
    &["memoryrequest", "memoryrequests", "requestmemory", "requestsmemory", "memrequest", "memoryreq", "memreq"];
const CPU_LIMIT: &[&str] = &["cpulimit", "cpulimits", "limitcpu", "limitscpu", "cpulim"];
const MEMORY_LIMIT: &[&str] =
    &["memorylimit", "memorylimits", "limitmemory", "limitsmemory", "memlimit", "memorylim", "memlim"];

/// How the rows of one file are written.
#[derive(Debug)]
pub struct Layout {
    pub separator: u8,
    pub decimal: Decimal,
    /// The header's fields, by which a repeat of it is known.
    pub titles: Vec<Vec<u8>>,
    pub least_fields: usize,
    pub time: usize,
    /// The column with the time of day, where `time` has only the date.
    pub clock: Option<usize>,
    pub date_order: Option<DateOrder>,
    pub table: Table,
}

#[derive(Debug)]
pub enum Table {
    Long(Box<long::Columns>),
    Wide(Vec<wide::Series>),
}

/// A column of amounts.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub index: usize,
    pub amount: Amount,
    /// The cores or bytes in one, for a value without a unit of its own.
    pub unit: f64,
}

impl Layout {
    /// Takes the header, and anything above it, off the front of the first block. Returns how many lines that was.
    pub fn detect(block: &mut Vec<u8>, hints: &Hints) -> Result<(Self, usize), Error> {
        if block.trim_ascii().is_empty() {
            return Err(Error::Empty);
        }
        let (mut candidates, mut end) = (Vec::new(), 0);
        for (index, line) in block.split_inclusive(|&byte| byte == b'\n').take(SEARCH_LINES).enumerate() {
            end += line.len();
            for separator in SEPARATORS {
                let titles = |fields: &[&[u8]]| Titles::new(fields, separator, index + 1, &block[end..]);
                candidates.extend(for_each_record(line, separator, |_, fields| Err(titles(fields))).err());
            }
        }
        let long = candidates.iter().find(|titles| titles.missing().is_empty() && !titles.is_wide());
        let (titles, table) = match (long, candidates.iter().find(|titles| titles.is_wide())) {
            (Some(titles), _) => (titles, Table::Long(Box::new(titles.long(hints)?))),
            (None, Some(titles)) => (titles, Table::Wide(titles.wide(hints)?)),
            (None, None) => {
                let missing = candidates.iter().map(Titles::missing).min_by_key(Vec::len).unwrap_or_default();
                return Err(Error::NoHeader { missing: missing.join(", ") });
            }
        };
        let (layout, line, start) = (titles.layout(table, hints)?, titles.line, block.len() - titles.below.len());
        block.drain(..start);
        Ok((layout, line))
    }

    /// What to call the cluster, should the file hold several.
    pub fn cluster_title(&self) -> String {
        match &self.table {
            Table::Long(columns) => columns.identity[CLUSTER].map(|column| text(&self.titles[column]).into()),
            Table::Wide(_) => None,
        }
        .unwrap_or_else(|| "cluster".into())
    }
}

/// The fields of a line that may be the header.
struct Titles<'a> {
    written: Vec<Vec<u8>>,
    plain: Vec<String>,
    separator: u8,
    line: usize,
    /// The rest of the first block.
    below: &'a [u8],
}

impl<'a> Titles<'a> {
    fn new(fields: &[&[u8]], separator: u8, line: usize, below: &'a [u8]) -> Self {
        let plain = fields.iter().map(|field| identity::plain(&text(field))).collect();
        Self { written: fields.iter().map(|field| field.to_vec()).collect(), plain, separator, line, below }
    }

    fn missing(&self) -> Vec<&'static str> {
        let has = |names: &[&str]| self.plain.iter().any(|title| names.iter().any(|name| title.starts_with(name)));
        let required = [
            ("workload", has(identity::NAMES[WORKLOAD]) || has(identity::NAMES[POD]) || self.has_legend()),
            ("timestamp", has(TIME)),
            ("cpu or memory", has(CPU) || has(MEMORY) || self.has(VALUE)),
        ];
        required.into_iter().filter(|(_, is_there)| !is_there).map(|(column, _)| column).collect()
    }

    fn has(&self, names: &[&str]) -> bool {
        self.plain.iter().any(|title| names.contains(&title.as_str()))
    }

    fn has_legend(&self) -> bool {
        self.has(LEGEND) && self.has(VALUE)
    }

    /// Whether it has a time, and numbers below some other title, but no title that a long table would have.
    fn is_wide(&self) -> bool {
        let is_found = |names, amount| !matches!(self.amounts(names, amount), Ok(None));
        let names_its_rows =
            [WORKLOAD, POD].iter().any(|&field| !matches!(self.named(identity::NAMES[field]), Ok(None)));
        matches!(self.time(), Ok((time, clock)) if !self.numeric_columns(time, clock).is_empty())
            && !(is_found(CPU, Amount::Cpu) || is_found(MEMORY, Amount::Memory))
            // Any other column beside a lone value may tell rows apart.
            && !(self.has(VALUE) && self.plain.len() > 2)
            && (!names_its_rows || self.first_row_is_numeric())
    }

    /// So a title such as `app` is the name of a pod, and not of a column of names.
    fn first_row_is_numeric(&self) -> bool {
        let is_number = |field: &&[u8]| field.first().is_none_or(u8::is_ascii_digit);
        self.search(|fields| fields.iter().any(|it| !it.is_empty()).then(|| fields.iter().all(is_number))) == Some(true)
    }

    /// Those besides the time's, unless the first block has only text in them, as it has in a column of notes.
    fn numeric_columns(&self, time: usize, clock: Option<usize>) -> Vec<usize> {
        let mut seen = vec![(false, false); self.written.len()];
        self.search(|fields| {
            for ((has_number, has_text), field) in seen.iter_mut().zip(fields) {
                *has_number |= field.first().is_some_and(u8::is_ascii_digit);
                *has_text |= !*has_number && !number::is_missing(&text(field));
            }
            None::<()>
        });
        let is_numeric = |&at: &usize| at != time && Some(at) != clock && (seen[at].0 || !seen[at].1);
        (0..seen.len()).filter(is_numeric).collect()
    }

    fn layout(&self, table: Table, hints: &Hints) -> Result<Layout, Error> {
        let (time, clock) = self.time()?;
        let usage: Vec<_> = match &table {
            Table::Long(columns) => columns.usage.iter().flatten().collect(),
            Table::Wide(series) => series.iter().map(|series| &series.column).collect(),
        };
        // A comma in a plain number of cores can only be a decimal one, which settles it for the other columns.
        let in_cores = || usage.iter().filter(|column| column.amount == Amount::Cpu && column.unit == 1.0);
        let has_comma = |field: &&[u8]| field.contains(&b',') && field.last().is_some_and(u8::is_ascii_digit);
        let decimal = self
            .search(|fields| in_cores().filter_map(|it| fields.get(it.index)).any(has_comma).then_some(Decimal::Comma));
        let last_needed = usage.iter().map(|column| column.index).filter(|_| matches!(table, Table::Long(_))).max();
        Ok(Layout {
            separator: self.separator,
            decimal: decimal.unwrap_or(Decimal::Point),
            titles: self.written.clone(),
            least_fields: last_needed.unwrap_or(0).max(time) + 1,
            time,
            clock,
            date_order: hints.date_order,
            table,
        })
    }

    fn time(&self) -> Result<(usize, Option<usize>), Error> {
        let find =
            |names| self.find(names, |rest| TIME_SUFFIXES.contains(&rest).then_some(())).map(|it| it.map(|it| it.0));
        let time = find(TIME)?.ok_or_else(|| self.problem("no column is named timestamp"))?;
        let is_clock = |field: &&[u8]| field.iter().take(3).any(|&byte| byte == b':');
        let has_only_clocks =
            || self.search(|fields| fields.get(time).filter(|it| !it.is_empty()).map(is_clock)) == Some(true);
        Ok(find(&["date"])?
            .filter(|&date| date != time && has_only_clocks())
            .map_or((time, None), |date| (date, Some(time))))
    }

    fn long(&self, hints: &Hints) -> Result<long::Columns, Error> {
        let mut identity = Fields::default();
        for (field, names) in identity.iter_mut().zip(identity::NAMES) {
            *field = self.named(names)?;
        }
        // In `kubectl top`, NAME is the pod, or with --containers the container.
        if self.written.iter().any(|title| title == b"CPU(cores)")
            && identity[WORKLOAD].is_some_and(|it| self.plain[it] == "name")
        {
            let meant = if identity[POD].is_none() { POD } else { CONTAINER };
            identity[meant] = identity[meant].or(identity[WORKLOAD].take());
        }
        if identity[POD].is_none() {
            identity[POD] = self.named(if identity[WORKLOAD].is_some() { identity::REPLICA_NAMES } else { LEGEND })?;
        }
        if identity[WORKLOAD].or(identity[POD]).is_none() {
            return Err(self.problem("no column is named workload or pod"));
        }
        let both =
            |cpu, memory| Ok::<_, Error>([self.amounts(cpu, Amount::Cpu)?, self.amounts(memory, Amount::Memory)?]);
        let (requests, limits) = (both(CPU_REQUEST, MEMORY_REQUEST)?, both(CPU_LIMIT, MEMORY_LIMIT)?);
        let mut usage = both(CPU, MEMORY)?;
        let is_taken = |index| requests.iter().chain(&limits).flatten().any(|column| column.index == index);
        for (column, start, problem) in [
            (usage[0], "cpu", "no column is CPU use in a known unit; name it cpu (in cores) or cpu_millicores"),
            (usage[1], "mem", "no column is memory use in a known unit; name it memory (in bytes) or memory_mib"),
        ] {
            if column.is_none() && self.plain.iter().enumerate().any(|(at, it)| it.starts_with(start) && !is_taken(at))
            {
                return Err(self.problem(problem));
            }
        }
        if let [None, None] = usage {
            let index = self.named(VALUE)?.ok_or_else(|| self.problem("no column is CPU or memory use"))?;
            let amount = self.resource(&[index], hints)?;
            usage[amount as usize] = Some(Column { index, amount, unit: 1.0 });
        }
        let filter = |(name, value): &(String, String)| {
            let column = self.named(&[&identity::plain(name)])?;
            Ok((column.ok_or_else(|| self.problem(&format!("no column is named {name}")))?, value.clone().into_bytes()))
        };
        let filters = hints.labels.iter().map(filter).collect::<Result<_, Error>>()?;
        Ok(long::Columns { identity, usage, requests, limits, replicas: self.named(&["replicas"])?, filters })
    }

    fn wide(&self, hints: &Hints) -> Result<Vec<wide::Series>, Error> {
        let mut series = Vec::new();
        let mut unnamed = None;
        let (time, clock) = self.time()?;
        let columns = self.numeric_columns(time, clock);
        for (index, title) in columns.iter().map(|&index| (index, text(&self.written[index]))) {
            let Some(identity) = wide::legend(&title, &hints.labels) else { continue };
            let named = title.split_once('{').and_then(|(metric, _)| Amount::named_in(metric));
            if title.contains("_seconds_total{") && !title.contains(['(', ':']) {
                return Err(self.problem("its columns count CPU seconds; export their rate() instead"));
            }
            let amount = match named.or(unnamed) {
                Some(amount) => amount,
                None => *unnamed.insert(self.resource(&columns, hints)?),
            };
            series.push(wide::Series { identity, column: Column { index, amount, unit: 1.0 } });
        }
        Ok(series)
    }

    /// What these columns measure, by the units of their values.
    fn resource(&self, columns: &[usize], hints: &Hints) -> Result<Amount, Error> {
        let of_row = |fields: &[&[u8]]| columns.iter().find_map(|&at| Amount::by_unit(&text(fields.get(at)?)));
        self.search(of_row).or(hints.resource).ok_or(Error::UnknownResource)
    }

    /// The first thing that `test` finds in the rows of the first block.
    fn search<T>(&self, mut test: impl FnMut(&[&[u8]]) -> Option<T>) -> Option<T> {
        for_each_record(self.below, self.separator, |_, fields| test(fields).map_or(Ok(()), Err)).err()
    }

    fn named(&self, names: &[&str]) -> Result<Option<usize>, Error> {
        Ok(self.find(names, |rest| rest.is_empty().then_some(()))?.map(|(index, ())| index))
    }

    fn amounts(&self, names: &[&str], amount: Amount) -> Result<Option<Column>, Error> {
        let found = self.find(names, |unit| number::unit_in_title(unit, amount))?;
        Ok(found.map(|(index, unit)| Column { index, amount, unit }))
    }

    /// The column with the first of `names` that any has, followed by something that `suffix` accepts.
    fn find<T>(&self, names: &[&str], suffix: impl Fn(&str) -> Option<T>) -> Result<Option<(usize, T)>, Error> {
        for name in names {
            let titles = self.plain.iter().enumerate();
            let mut found = titles.filter_map(|(index, title)| Some((index, suffix(title.strip_prefix(name)?)?)));
            match (found.next(), found.next()) {
                (Some((a, _)), Some((b, _))) => {
                    return Err(self.problem(&format!(
                        "columns {} and {} are both {name}; remove or rename one",
                        a + 1,
                        b + 1
                    )));
                }
                (Some(column), None) => return Ok(Some(column)),
                (None, _) => {}
            }
        }
        Ok(None)
    }

    fn problem(&self, problem: &str) -> Error {
        Error::Line { line: self.line, problem: problem.into() }
    }
}
