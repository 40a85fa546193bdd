//! The settings that a service's `env` carries. The operator checks them, and the programs read them, with this.

use std::collections::BTreeMap;
use std::time::Duration;

use super::install::Role::{self, Executor, Optimizer, Preloader};
use crate::autoscaling::Policy;
use crate::field::FieldErrors;

pub const PROMETHEUS_URL: &str = "SKERRY_PROMETHEUS_URL";
pub const PRELOAD_CONFIG_MAP: &str = "SKERRY_PRELOAD_CONFIGMAP";
pub const PRELOAD_CSV: &str = "SKERRY_PRELOAD_CSV";

/// Every setting, with the programs that read it.
const NAMES: [(&str, &[Role]); 20] = [
    (PROMETHEUS_URL, &[Optimizer, Preloader]),
    ("SKERRY_PROMETHEUS_TOKEN", &[Optimizer, Preloader]),
    ("SKERRY_PROMETHEUS_USER", &[Optimizer, Preloader]),
    ("SKERRY_PROMETHEUS_PASSWORD", &[Optimizer, Preloader]),
    ("SKERRY_PROMETHEUS_HEADERS", &[Optimizer, Preloader]),
    ("SKERRY_PROMETHEUS_LABELS", &[Optimizer, Preloader]),
    ("SKERRY_PROMETHEUS_CA", &[Optimizer, Preloader]),
    (PRELOAD_CONFIG_MAP, &[Preloader]),
    (PRELOAD_CSV, &[Preloader]),
    ("SKERRY_PRELOAD_DAYS", &[Preloader]),
    ("SKERRY_INTERVAL", &Role::ALL),
    ("SKERRY_STALE_AFTER", &[Optimizer]),
    ("SKERRY_KUBELET_INSECURE_TLS", &[Optimizer, Executor]),
    ("SKERRY_POLICY", &[Optimizer]),
    ("SKERRY_MIN_HOURS", &[Optimizer]),
    ("SKERRY_PRICE_CORE_HOUR", &[Optimizer]),
    ("SKERRY_PRICE_GIB_HOUR", &[Optimizer]),
    ("SKERRY_PRICE_CURRENCY", &[Optimizer]),
    ("SKERRY_ALERT_AFTER", &[Optimizer]),
    ("SKERRY_ALERT_WEBHOOK", &[Optimizer]),
];
/// Read by the HTTP client.
const PROXY_NAMES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

/// Whether a variable means anything to a program.
pub fn is_read_by(name: &str, role: Role) -> bool {
    NAMES.iter().any(|(known, roles)| *known == name && roles.contains(&role))
        || (role != Executor && PROXY_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

/// It is not `Debug`, as it holds secrets.
#[derive(Clone)]
pub struct Settings {
    pub prometheus: Option<Prometheus>,
    pub preload_config_map: Option<String>,
    pub preload_csv: Option<String>,
    pub preload_days: u32,
    /// How often usage is read, and the longest wait before a retry.
    pub interval: Duration,
    pub stale_after: Duration,
    pub kubelet_insecure_tls: bool,
    pub policy: Policy,
    pub min_hours: Option<u32>,
    pub core_hour: Option<f64>,
    pub gib_hour: Option<f64>,
    currency: Option<String>,
    pub alert_after: Duration,
    pub alert_webhook: Option<String>,
}

#[derive(Clone)]
pub struct Prometheus {
    pub url: String,
    pub token: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub headers: Vec<(String, String)>,
    pub labels: Vec<(String, String)>,
    pub ca: Option<String>,
}

impl Settings {
    /// An error's path is the variable's name. It never repeats a value that may be secret.
    pub fn parse(variables: &BTreeMap<String, String>) -> Result<Self, FieldErrors> {
        let mut env = Reader { variables, errors: FieldErrors::default() };
        let text = |text: &str| Ok(text.to_owned());
        let prometheus = Prometheus {
            url: env.read(PROMETHEUS_URL, url).unwrap_or_default(),
            token: env.read("SKERRY_PROMETHEUS_TOKEN", text),
            user: env.read("SKERRY_PROMETHEUS_USER", text),
            password: env.read("SKERRY_PROMETHEUS_PASSWORD", text),
            headers: env.read("SKERRY_PROMETHEUS_HEADERS", |text| pairs(text, '\n', ':')).unwrap_or_default(),
            labels: env.read("SKERRY_PROMETHEUS_LABELS", |text| pairs(text, ',', '=')).unwrap_or_default(),
            ca: env.read("SKERRY_PROMETHEUS_CA", text),
        };
        if prometheus.token.is_some() && prometheus.user.is_some() {
            env.errors.push("SKERRY_PROMETHEUS_USER", "give a token or a user, not both");
        }
        let interval = env.read("SKERRY_INTERVAL", |text| duration(text, 1..=300)).unwrap_or(Duration::from_secs(60));
        let settings = Self {
            prometheus: (!prometheus.url.is_empty()).then_some(prometheus),
            preload_config_map: env.read(PRELOAD_CONFIG_MAP, text),
            preload_csv: env.read(PRELOAD_CSV, url),
            preload_days: env.read("SKERRY_PRELOAD_DAYS", |text| count(text, 14)).unwrap_or(14),
            interval,
            stale_after: env.read("SKERRY_STALE_AFTER", |text| duration(text, 1..=86_400)).unwrap_or(3 * interval),
            kubelet_insecure_tls: env.read("SKERRY_KUBELET_INSECURE_TLS", boolean).unwrap_or(false),
            policy: env.read("SKERRY_POLICY", policy).unwrap_or_default(),
            min_hours: env.read("SKERRY_MIN_HOURS", |text| count(text, 336)),
            core_hour: env.read("SKERRY_PRICE_CORE_HOUR", price),
            gib_hour: env.read("SKERRY_PRICE_GIB_HOUR", price),
            currency: env.read("SKERRY_PRICE_CURRENCY", currency),
            alert_after: (env.read("SKERRY_ALERT_AFTER", |text| duration(text, 1..=86_400)))
                .unwrap_or(Duration::from_secs(900)),
            alert_webhook: env.read("SKERRY_ALERT_WEBHOOK", url),
        };
        env.errors.or(settings)
    }

    /// The default prices are in US dollars. Those of the user are in an unknown currency until it is named.
    pub fn currency(&self) -> Option<&str> {
        let has_own_prices = self.core_hour.is_some() || self.gib_hour.is_some();
        self.currency.as_deref().or((!has_own_prices).then_some("USD"))
    }
}

struct Reader<'a> {
    variables: &'a BTreeMap<String, String>,
    errors: FieldErrors,
}

impl Reader<'_> {
    /// A value that came from a file may carry its editor's byte-order mark and line ending. An empty one is unset.
    fn read<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        debug_assert!(NAMES.iter().any(|(known, _)| *known == name), "{name} is missing from NAMES");
        let text = self.variables.get(name)?.trim_start_matches('\u{feff}').trim();
        if text.is_empty() { None } else { self.errors.check(name, parse(text)) }
    }
}

fn url(text: &str) -> Result<String, String> {
    let rest = text.strip_prefix("http://").or(text.strip_prefix("https://"));
    let is_url = rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_whitespace));
    if is_url { Ok(text.into()) } else { Err("is not a URL that starts with http:// or https://".into()) }
}

fn pairs(text: &str, between: char, within: char) -> Result<Vec<(String, String)>, String> {
    let pair = |entry: &str| entry.split_once(within).map(|(name, value)| (name.trim().into(), value.trim().into()));
    let pairs: Option<_> = text.split(between).filter(|entry| !entry.trim().is_empty()).map(pair).collect();
    pairs.ok_or_else(|| format!("write each as NAME{within}VALUE, with {between:?} between them"))
}

fn duration(text: &str, seconds: std::ops::RangeInclusive<u64>) -> Result<Duration, String> {
    let duration = crate::duration::parse(text)?.unsigned_abs();
    let range = || format!("must be from {} to {} seconds", seconds.start(), seconds.end());
    if seconds.contains(&duration.as_secs()) { Ok(duration) } else { Err(range()) }
}

fn count(text: &str, most: u32) -> Result<u32, String> {
    let count = text.parse().ok().filter(|count| (1..=most).contains(count));
    count.ok_or_else(|| format!("{text:?} is not a whole number from 1 to {most}"))
}

fn boolean(text: &str) -> Result<bool, String> {
    text.to_lowercase().parse().map_err(|_| format!("{text:?} is neither true nor false"))
}

fn policy(text: &str) -> Result<Policy, String> {
    serde_json::from_value(text.to_lowercase().into()).map_err(|_| format!("{text:?} is neither balanced nor cautious"))
}

fn price(text: &str) -> Result<f64, String> {
    let price = text.parse().ok().filter(|price| (0.0..1e9).contains(price));
    price.ok_or_else(|| format!("{text:?} is not a price, such as 0.03"))
}

fn currency(text: &str) -> Result<String, String> {
    let is_short = text.chars().count() <= 12 && !text.contains(char::is_control);
    if is_short { Ok(text.into()) } else { Err("give a name of up to 12 characters, such as EUR".into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(variables: &[(&str, &str)]) -> Result<Settings, FieldErrors> {
        Settings::parse(&variables.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn values_from_files_saved_on_windows_read_like_clean_ones() {
        let url = (PROMETHEUS_URL, "\u{feff}http://prometheus:9090\r\n");
        let headers = ("SKERRY_PROMETHEUS_HEADERS", "A: 1\r\n\r\nB: x:y\r\n");
        let prometheus = parse(&[url, headers]).unwrap().prometheus.unwrap();
        assert_eq!(prometheus.url, "http://prometheus:9090");
        assert_eq!(prometheus.headers, [("A".into(), "1".into()), ("B".into(), "x:y".into())]);
    }

    #[test]
    fn only_the_default_prices_are_known_to_be_dollars() {
        let (price, euros) = (("SKERRY_PRICE_GIB_HOUR", "1"), ("SKERRY_PRICE_CURRENCY", "EUR"));
        for (variables, currency) in [(&[][..], Some("USD")), (&[price], None), (&[price, euros], Some("EUR"))] {
            assert_eq!(parse(variables).unwrap().currency(), currency);
        }
    }

    #[test]
    fn every_bad_value_is_named_and_no_secret_is_repeated() {
        let bad = [
            ("SKERRY_PROMETHEUS_HEADERS", "s3cret"),
            ("SKERRY_INTERVAL", "1h"),
            ("SKERRY_POLICY", "bold"),
            ("SKERRY_PRICE_GIB_HOUR", "-1"),
            ("SKERRY_ALERT_WEBHOOK", "hooks/s3cret"),
        ];
        let errors = parse(&bad).err().unwrap();
        assert_eq!(errors.0.iter().map(|error| &*error.path).collect::<Vec<_>>(), bad.map(|(name, _)| name));
        assert!(!errors.to_string().contains("s3cret"));
    }
}
