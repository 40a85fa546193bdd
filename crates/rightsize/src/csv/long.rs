//! Tables with a row for each container and time.

use super::{
    header::{Column, Layout},
    identity::Fields,
    number,
    rows::{self, Declared, Row, Rows},
};
use crate::{Bytes, Cores, Sample, UnixTime, present::Resources};

#[derive(Debug)]
pub struct Columns {
    pub identity: Fields<Option<usize>>,
    /// CPU and memory, here and below.
    pub usage: [Option<Column>; 2],
    pub requests: [Option<Column>; 2],
    pub limits: [Option<Column>; 2],
    pub replicas: Option<usize>,
    /// The value that each of these columns must have for a row to count.
    pub filters: Vec<(usize, Vec<u8>)>,
}

pub fn parse(block: &[u8], layout: &Layout, columns: &Columns) -> Rows {
    let amounts = || columns.requests.iter().chain(&columns.limits);
    let (declares, is_complete) =
        (columns.replicas.is_some() || amounts().any(Option::is_some), amounts().all(Option::is_some));
    rows::parse(block, layout, |rows, line, row| {
        if columns.filters.iter().any(|(column, value)| row.field(*column) != value) {
            return Ok(());
        }
        let [cpu, memory] = columns.usage;
        let sample = Sample { time: row.time()?, cpu: row.amount(cpu)? as f32, memory: row.amount(memory)? as f32 };
        let declared = if declares { declared(row, columns, sample.time, is_complete)? } else { None };
        rows.push(line, columns.identity.map(|it| it.map_or(&[][..], |column| row.field(column))), sample, declared);
        Ok(())
    })
}

fn declared(row: Row, columns: &Columns, time: UnixTime, is_complete: bool) -> Result<Option<Declared>, String> {
    // Exports write 0 for a request or a limit that is not set.
    let optional = |column| row.amount(column).map(|value| Some(value).filter(|value| *value > 0.0));
    let resources = |[cpu, memory]: [Option<Column>; 2]| {
        Ok::<_, String>(Resources {
            cpu: optional(cpu)?.map(Cores),
            memory: optional(memory)?.map(|bytes| Bytes(bytes as u64)),
        })
    };
    let limits = resources(columns.limits)?;
    let requests = resources(columns.requests)?;
    let replicas =
        columns.replicas.filter(|&column| !number::is_missing(&super::text(row.field(column)))).map(|column| {
            let count = number::plain(row.field(column)).filter(|count| count.fract() == 0.0 && *count <= 1e6);
            count.map(|count| count as u32).ok_or_else(|| row.complain(column, "is not a count"))
        });
    let replicas = replicas.transpose()?;
    let says_anything = requests.or(limits).reserved().is_some() || replicas.is_some();
    // A pod gets its limit as its request where it is given none.
    let requests = if is_complete { requests.or(limits) } else { requests };
    Ok(says_anything.then_some(Declared { time, requests, limits, is_complete, replicas }))
}
