//! A valid PowerProfile, and the settings that it means for one policy.

use skerry_api::field::FieldErrors;
use skerry_api::power::PowerProfileSpec;

use crate::machine::PERFORMANCE;
use crate::{Findings, Kilohertz, ObjectRef, Policy, Range, Scaling};

const POWERSAVE: &str = "powersave";
const GOVERNORS: [&str; 6] = [PERFORMANCE, POWERSAVE, "schedutil", "ondemand", "conservative", "userspace"];
/// Those with which the kernel follows the load, best first.
const DYNAMIC_GOVERNORS: [&str; 3] = ["schedutil", "ondemand", "conservative"];

/// The width of a range that follows from a preference alone.
const DERIVED_WIDTH: Kilohertz = Kilohertz::from_mhz(200);

/// An energy-performance preference, least demanding first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Preference {
    Power,
    BalancePower,
    BalancePerformance,
    Performance,
}

impl Preference {
    const ALL: [Self; 4] = [Self::Performance, Self::BalancePerformance, Self::BalancePower, Self::Power];

    /// Reads the kernel's spelling, or that of the default profiles' names, which has hyphens.
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|preference| preference.as_str() == text.replace('-', "_"))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Performance => PERFORMANCE,
            Self::BalancePerformance => "balance_performance",
            Self::BalancePower => "balance_power",
            Self::Power => "power",
        }
    }

    /// Where in the hardware's range the derived maximum lies.
    fn max_percent(self) -> u8 {
        match self {
            Self::Performance => 100,
            Self::BalancePerformance => 75,
            Self::BalancePower => 50,
            Self::Power => 25,
        }
    }

    fn advertised_percent(self) -> u8 {
        match self {
            Self::Performance => 40,
            Self::BalancePerformance => 60,
            Self::BalancePower => 80,
            Self::Power => 100,
        }
    }
}

/// The default profile that a PowerConfig may list under `name`.
pub fn default_profile(name: &str) -> Option<PowerProfileSpec> {
    let epp = Preference::parse(name).filter(|_| !name.contains('_'))?.as_str().into();
    Some(PowerProfileSpec { name: name.into(), epp, governor: POWERSAVE.into(), ..Default::default() })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bound {
    Fixed(Kilohertz),
    Percent(u8),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    min: Option<Bound>,
    max: Option<Bound>,
    governor: String,
    turbo: bool,
    /// Absent for a shared profile, which pods cannot request.
    advertised_percent: Option<u8>,
    pub(crate) preference: Option<Preference>,
    pub(crate) max_idle_latency: Option<u64>,
}

impl Profile {
    pub fn parse(spec: &PowerProfileSpec) -> Result<Self, FieldErrors> {
        let mut errors = FieldErrors::default();
        let min = bound("spec.min", spec.min, spec.min_percent, &mut errors);
        let max = bound("spec.max", spec.max, spec.max_percent, &mut errors);
        match (min, max) {
            (Some(Bound::Fixed(min)), Some(Bound::Fixed(max))) if max < min => {
                errors.push("spec.max", format!("{max} is below min, {min}; raise max or lower min"));
            }
            (Some(Bound::Percent(min)), Some(Bound::Percent(max))) if max < min => {
                errors
                    .push("spec.maxPercent", format!("{max} is below minPercent, {min}; raise one or lower the other"));
            }
            _ => {}
        }
        let preference = Preference::parse(&spec.epp);
        if preference.is_none() && !spec.epp.is_empty() {
            let known = Preference::ALL.map(Preference::as_str).join(", ");
            errors.push("spec.epp", format!("{:?} is not one of {known}", spec.epp));
        }
        let governor = if spec.governor.is_empty() { POWERSAVE } else { &spec.governor };
        if !GOVERNORS.contains(&governor) {
            errors.push("spec.governor", format!("{governor:?} is not one of {}", GOVERNORS.join(", ")));
        }
        let latency =
            spec.max_idle_latency_microseconds.map(|limit| u64::try_from(limit).or(Err("cannot be negative")));
        let max_idle_latency = errors.check("spec.maxIdleLatencyMicroseconds", latency.transpose()).flatten();
        let advertised = errors.check("spec.advertisedPercent", spec.advertised_percent.map(percent).transpose());
        let advertised = advertised.flatten().or(preference.map(Preference::advertised_percent)).unwrap_or(100);
        errors.or(Self {
            min,
            max,
            governor: governor.into(),
            turbo: spec.turbo.unwrap_or(true),
            advertised_percent: (!spec.shared).then_some(advertised),
            preference,
            max_idle_latency,
        })
    }

    /// How many of a node's `cpus` pods may request. A small node still offers one.
    pub(crate) fn capacity(&self, cpus: usize) -> Option<usize> {
        let percent = self.advertised_percent.filter(|&percent| percent > 0)?;
        Some((cpus * usize::from(percent) / 100).max(1))
    }

    /// The settings for `policy`, or nothing if it lacks the governor.
    pub(crate) fn resolve(&self, policy: &Policy, source: &ObjectRef, findings: &mut Findings) -> Option<Scaling> {
        let offers = |governor: &&str| policy.governors.iter().any(|offered| offered == governor);
        // The schema stores `powersave` in every profile that names no governor, so it has to mean the same under each
        // driver: a frequency that follows the load. The kernel's own `powersave` would hold the minimum.
        let is_translated = self.governor == POWERSAVE && !policy.powersave_is_dynamic();
        let candidates = if is_translated {
            [&DYNAMIC_GOVERNORS[..], &[PERFORMANCE]].concat()
        } else {
            vec![self.governor.as_str()]
        };
        let Some(governor) = candidates.into_iter().find(offers) else {
            let (driver, offered) = (&policy.driver, policy.governors.join(", "));
            let message = if is_translated {
                format!("{driver} has no governor that follows the load; load the kernel module cpufreq_ondemand")
            } else {
                format!("{driver} has no governor {}; use one of {offered}", self.governor)
            };
            findings.at(source, "spec.governor").on(&policy.cpus).refuse(message);
            return None;
        };
        let mut warn = |field: &str, message: String| findings.at(source, field).on(&policy.cpus).warn(message);
        let range = self.range(policy, &mut warn);
        if is_translated && governor == PERFORMANCE && range.min < range.max {
            let held =
                format!("{} has no governor that follows the load, so the CPUs run at {}", policy.driver, range.max);
            warn("spec.governor", format!("{held}; load the kernel module cpufreq_ondemand"));
        }
        Some(Scaling { governor: governor.into(), epp: self.epp(policy, &mut warn), range })
    }

    fn range(&self, policy: &Policy, warn: &mut impl FnMut(&str, String)) -> Range {
        let hardware = policy.hardware;
        let mut place = |field, bound| match bound {
            Bound::Percent(percent) => hardware.at_percent(percent),
            Bound::Fixed(asked) => {
                let allowed = hardware.clamp(asked);
                if allowed != asked {
                    warn(field, format!("{asked} is outside the hardware's {hardware}, so {allowed} is used"));
                }
                allowed
            }
        };
        let min = self.min.map(|bound| place("spec.min", bound));
        let max = self.max.map(|bound| place("spec.max", bound));
        let derived = self.preference.filter(|_| min.is_none() && max.is_none());
        let mut max = derived.map(|derived| hardware.at_percent(derived.max_percent())).or(max).unwrap_or(hardware.max);
        match policy.base {
            _ if self.turbo => {}
            Some(base) => max = max.min(hardware.clamp(base)),
            None => warn("spec.turbo", "the kernel reports no base frequency to stop at; set max instead".into()),
        }
        let derived_min = derived.map(|_| hardware.clamp(Kilohertz(max.0.saturating_sub(DERIVED_WIDTH.0))));
        let min = derived_min.or(min).unwrap_or(hardware.min);
        if min > max {
            warn("spec.min", format!("{min} is above the maximum there, so {max} is used"));
        }
        Range { min: min.min(max), max }
    }

    fn epp(&self, policy: &Policy, warn: &mut impl FnMut(&str, String)) -> Option<String> {
        if policy.scaling.epp.is_none() {
            if self.preference.is_some() && (self.min.is_some() || self.max.is_some()) {
                warn("spec.epp", format!("{} takes no energy-performance preference", policy.driver));
            }
            return None;
        }
        if self.governor != PERFORMANCE {
            return self.preference.map(|preference| preference.as_str().into());
        }
        if self.preference.is_some_and(|preference| preference != Preference::Performance) {
            warn("spec.epp", "the performance governor allows no other preference; use powersave".into());
        }
        Some(PERFORMANCE.into())
    }
}

/// As in Kubernetes Power Manager, 0 MHz means no bound.
fn bound(field: &str, mhz: Option<i64>, share: Option<i64>, errors: &mut FieldErrors) -> Option<Bound> {
    match (mhz.filter(|&mhz| mhz != 0), share) {
        (None, None) => None,
        (Some(mhz), None) => {
            let mhz = errors.check(field, u64::try_from(mhz).or(Err("cannot be negative")))?;
            Some(Bound::Fixed(Kilohertz::from_mhz(mhz)))
        }
        (None, Some(share)) => errors.check(format!("{field}Percent"), percent(share)).map(Bound::Percent),
        (Some(_), Some(_)) => {
            errors.push(field, format!("{field}Percent is set too; keep one of them"));
            None
        }
    }
}

fn percent(value: i64) -> Result<u8, String> {
    u8::try_from(value).ok().filter(|&value| value <= 100).ok_or_else(|| format!("{value} is not from 0 to 100"))
}

#[cfg(test)]
mod tests {
    use skerry_api::power::Kind;

    use super::*;

    #[test]
    fn the_default_governor_never_holds_the_minimum() {
        let profile = Profile::parse(&PowerProfileSpec::default()).unwrap();
        let source = ObjectRef { kind: Kind::PowerProfile, name: "p".into() };
        let hardware = Range { min: Kilohertz::from_mhz(338), max: Kilohertz::from_mhz(2808) };
        for (driver, offered, expected, is_reported) in [
            ("intel_pstate", "performance powersave", Some("powersave"), false),
            ("amd-pstate-epp", "performance powersave", Some("powersave"), false),
            ("amd-pstate", "ondemand powersave performance schedutil", Some("schedutil"), false),
            ("intel_cpufreq", "performance schedutil", Some("schedutil"), false),
            ("acpi-cpufreq", "conservative ondemand powersave performance", Some("ondemand"), false),
            ("cppc_cpufreq", "conservative powersave performance", Some("conservative"), false),
            ("cpufreq-dt", "powersave performance", Some("performance"), true),
            ("cpufreq-dt", "powersave userspace", None, true),
        ] {
            let policy = Policy {
                id: 0,
                cpus: "0".parse().unwrap(),
                folder: String::new(),
                driver: driver.into(),
                governors: offered.split(' ').map(Into::into).collect(),
                hardware,
                base: None,
                scaling: Scaling { governor: POWERSAVE.into(), epp: None, range: hardware },
            };
            let mut findings = Findings::default();
            let chosen = profile.resolve(&policy, &source, &mut findings).map(|scaling| scaling.governor);
            assert_eq!((chosen.as_deref(), findings != Findings::default()), (expected, is_reported), "{offered}");
        }
    }
}
