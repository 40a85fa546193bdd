//! The ways in which people save one small table.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{Bytes, Cores, Sample};

const HEADER: &str = "workload,timestamp,cpu,memory\n";
const CLEAN: &str = "workload,timestamp,cpu,memory\nweb,1738332300,0.25,536870912\nweb,1738332600,1.125,1610612736\n";

#[track_caller]
fn assert_reads_as_clean(file: impl AsRef<[u8]>) {
    let samples = vec![
        Sample { time: 1_738_332_300, cpu: 0.25, memory: 536_870_912.0 },
        Sample { time: 1_738_332_600, cpu: 1.125, memory: 1_610_612_736.0 },
    ];
    let expected = [Series { id: crate::ContainerId::parse("web"), samples, ..Series::default() }];
    let outcome = read(file.as_ref()).map_err(|error| error.to_string());
    assert_eq!(outcome.as_deref(), Ok(&expected[..]), "{}", text(file.as_ref()));
}

#[track_caller]
pub fn assert_refused(file: impl AsRef<[u8]>, message: &str) {
    let error = read(file.as_ref()).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn any_encoding_reads_as_the_clean_file() {
    assert_reads_as_clean(CLEAN);
    assert_reads_as_clean(gzip(CLEAN));
    assert_reads_as_clean([gzip(CLEAN), gzip(CLEAN)].concat());
    assert_reads_as_clean(format!("\u{feff}{CLEAN}"));
    assert_reads_as_clean(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_reads_as_clean(CLEAN.replace('\n', "\r\n"));
    assert_reads_as_clean(CLEAN.replace('\n', "\r"));
    assert_reads_as_clean(CLEAN.trim_end());
}

#[test]
fn any_layout_reads_as_the_clean_file() {
    for separator in [";", "\t", "|", " , "] {
        assert_reads_as_clean(CLEAN.replace(',', separator));
    }
    assert_reads_as_clean(format!("CPU and memory, January\n,,,\n\n{CLEAN}\n,,,\n# the end\n"));
    assert_reads_as_clean(
        "Memory,Note,CPU,Time,Workload\n1610612736,\"two\nlines\",1.125,1738332600,web\n\n536870912,,.25,1738332300,\"web\"",
    );
}

#[test]
fn any_spelling_of_amounts_reads_as_the_clean_file() {
    for (titles, first, second) in [
        ("cpu;memory", "0,25;536.870.912", "1,125;1 610 612 736"),
        ("cpu;memory", "250m;512Mi", "1125m;1.5 GiB"),
        ("cpu;memory", "0,25;0,5Gi", "1,125;1,500Gi"),
        ("cpu;memory", "2.5e-1;536,870,912.0", "1125000000n;1.610612736E+09"),
        ("CPU (millicores);memory_mib", "250;512", "1125;1536"),
    ] {
        assert_reads_as_clean(format!("workload;time;{titles}\nweb;1738332300;{first}\nweb;1738332600;{second}\n"));
    }
}

#[test]
fn any_spelling_of_times_reads_as_the_clean_file() {
    for time in [
        "2025-01-31T14:05:00Z",
        "2025-01-31T15:05:00.250+01:00",
        "2025-01-31 14:05",
        "2025-01-31 14:05:00 UTC",
        "2025/1/31 14:05:00",
        "31.01.2025 14:05",
        "31/01/2025 14:05",
        "1/31/2025 2:05:00 PM",
        "31 Jan 2025 14:05",
        "1738332300000",
        "1738332300000000000",
        "1738332300.0",
    ] {
        assert_reads_as_clean(CLEAN.replace("1738332300", time));
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_refused_with_its_line() {
    for (row, message) in [
        ("web,01/02/2025 10:00,1,1Gi", "line 4: timestamp \"01/02/2025 10:00\" could be day first or month first"),
        ("web,1.73833E+09,1,1Gi", "line 4: timestamp \"1.73833E+09\" was rounded"),
        ("web,45688.5868,1,1Gi", "line 4: timestamp \"45688.5868\" looks like a spreadsheet's day number"),
        ("web,0,1,\"1,024Mi\"", "line 4: memory \"1,024Mi\" could have a decimal mark or a thousands separator"),
        ("web,0,1,512m", "line 4: memory \"512m\" means thousandths of a byte"),
        ("web,0,25%,1Gi", "line 4: cpu \"25%\" is a percentage"),
        ("web,0,2500,1Gi", "line 4: cpu \"2500\" is over 1024 cores"),
        ("web,0,-1,1Gi", "line 4: cpu \"-1\" is negative"),
        ("web,0,inf,1Gi", "line 4: cpu \"inf\" is not a number"),
        ("web,0,0,25,1Gi", "line 4: has 5 fields but the header has 4"),
        ("web,0,1", "line 4: has only 3 of the header's 4 fields"),
        (",0,1,1Gi", "line 4: the workload is empty"),
        ("web,1738332300,0.5,1Gi", "line 4: \"web\" already has other values at 2025-01-31T14:05:00Z"),
    ] {
        assert_refused(format!("{CLEAN}{row}\n"), message);
        assert_refused(format!("{CLEAN}{row}\n").replace('\n', "\r\n"), message);
    }
}

#[test]
fn a_file_that_is_not_a_trace_is_named_for_what_it_is() {
    assert_refused("", "no rows");
    assert_refused(HEADER, "no rows");
    assert_refused("workload,timestamp,disk\nweb,0,1\n", "names cpu or memory;");
    assert_refused("workload,timestamp,CPU %,memory\n", "line 1: no column is CPU use in a known unit");
    assert_refused("workload,timestamp,cpu,CPU,memory\n", "line 1: columns 3 and 4 are both cpu");
    assert_refused(format!("{HEADER}web,0,1,512\n"), "too little to be bytes");
    assert_refused(format!("{HEADER}web,0,,N/A\n"), "no rows");
    assert_refused([HEADER.as_bytes(), b"caf\xe9,0,1,1Gi\n"].concat(), "line 2: a name is not in UTF-8");
    assert_refused(b"PK\x03\x04\x14\x00\x06\x00", "save it as CSV");
    assert_refused(&gzip(CLEAN)[..40], "cut short");
    assert_refused(format!("{HEADER}{}", "x".repeat(1 << 20)), "longer than 256 KiB");
}

#[test]
fn rows_and_lines_are_counted_across_blocks() {
    let note = format!("\"{0}\n{0}\"", "x".repeat(1000));
    let rows: String = (0..3000).map(|slot| format!("w{},{},1,1Gi,{note}\n", slot % 2, slot * 300)).collect();
    let file = format!("workload,timestamp,cpu,memory,note\n{rows}");
    let counts: Vec<_> = read(file.as_bytes()).unwrap().iter().map(|series| series.samples.len()).collect();
    assert_eq!(counts, [1500, 1500]);
    assert_refused(file + "w0,soon,1,1Gi\n", "line 6002: ");
}

#[test]
fn optional_columns_name_the_container_and_give_its_latest_requests() {
    let file = "namespace,kind,workload,container,timestamp,cpu,memory,cpu_request,memory_request,replicas\n\
                shop,Deployment,web,nginx,600,,1Gi,500m,2Gi,3\n\
                Shop,deployment,web,nginx,300,1,1Gi,2,4Gi,1\n";
    let [series] = &read(file.as_bytes()).unwrap()[..] else { panic!("expected one container") };
    assert_eq!(series.id.to_string(), "shop/deployment/web/nginx");
    assert_eq!(series.present.requests.reserved(), Some(crate::Size { cpu: Cores(0.5), memory: Bytes(2 << 30) }));
    assert_eq!(series.present.replicas, Some(3));
    assert!(series.samples[1].cpu.is_nan());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_fast_number_parser_agrees_with_the_standard_one(number in r"[0-9]{1,7}(\.[0-9]{1,7})?") {
        prop_assert_eq!(number::plain(number.as_bytes()), number.parse().ok());
    }

    #[test]
    fn a_damaged_file_is_refused_or_gives_sound_samples(at in 0..CLEAN.len(), damage in "[-0-9,;.:/\"e\n\r mGé]{1,6}") {
        let file = format!("{}{damage}{}", &CLEAN[..at], &CLEAN[at..]);
        for series in read(file.as_bytes()).unwrap_or_default() {
            prop_assert!(series.samples.is_sorted_by(|a, b| a.time < b.time));
            prop_assert!(!series.samples.iter().any(|sample| sample.cpu < 0.0 || sample.memory.is_infinite()));
        }
    }
}

const SAVED: [&str; 7] = [
    CLEAN,
    "time,pod,cpu,cpu_limit\n01/02/2025 10:00,db-0,1,2\n13/02/2025 10:00,db-1,1,2\n",
    "Time,db-0,\"{pod=\"\"a\"\"}\"\n2025-01-31 14:05,1 GiB,2 MiB\n2025-01-31 14:10,,3 MiB\n",
    "Fri Jan 31 14:05:00 UTC 2025\nPOD NAME CPU(cores) MEMORY(bytes)\ndb-0 pg 5m 9Mi\n",
    r#"{"data":{"result":[{"metric":{"__name__":"cpu_seconds_total","pod":"a"},"values":[[1,"2"],[400,"9"]]}]}}"#,
    "Title\r\nNamespace;Workload;Time;CPU (m);Memory (MiB)\r\nshop;\"web\";31.01.2025 14:05;250;1.024,5\r\n",
    "workload\ttimestamp\tcpu\tmemory\na/b/c\t2025-01-31T14:05:07Z\t250m\t1.5 GiB\na/b/c\t1/31/2025 2:06 PM\t1\t512Mi\n",
];

skerry_testing::fuzz!(files, 1000, SAVED, |file: &[u8]| {
    for series in read(file).unwrap_or_default() {
        assert!(series.samples.is_sorted_by(|a, b| a.time < b.time));
        let values = Vec::from_iter(series.samples.iter().flat_map(|sample| [sample.cpu, sample.memory]));
        assert!(values.iter().all(|value| value.is_nan() || (0.0..f32::INFINITY).contains(value)), "{values:?}");
    }
});

#[test]
fn a_number_beyond_any_float_is_no_amount() {
    assert!(number::amount("1e308 GiB", number::Amount::Memory, 1.0, number::Decimal::Point).is_err());
}

skerry_testing::fuzz!(
    fields,
    2000,
    ["1 048 576,5", "1.5 GiB", "250m", "1738332300", "31 Jan 2025 14:05:01.5", "2025-01-31T14:05Z"],
    |field: &str| {
        for kind in [number::Amount::Cpu, number::Amount::Memory] {
            let value = number::amount(field, kind, 1.0, number::Decimal::Point).unwrap_or(0.0);
            assert!(value.is_nan() || (0.0..f64::INFINITY).contains(&value), "{value}");
        }
        assert!(number::plain(field.as_bytes()).is_none_or(|value| field.parse() == Ok(value)));
        assert!(time::parse(field, None).unwrap_or(0) < 4_102_444_800);
    }
);
