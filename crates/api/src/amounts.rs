//! CPU and memory as whole numbers, which compare exactly, read from and written as Kubernetes quantities.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Index, IndexMut};

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// Counted in millicores.
    Cpu,
    /// Counted in bytes.
    Memory,
}

impl Resource {
    pub const ALL: [Self; 2] = [Self::Cpu, Self::Memory];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
        }
    }

    /// Rounds up, as Kubernetes does.
    pub fn parse(self, text: &str) -> Option<u64> {
        // A float would round a large count of millicores up by one.
        let millicores = text.strip_suffix('m').filter(|_| self == Self::Cpu);
        if let Some(whole) = millicores.and_then(|digits| digits.parse::<u64>().ok()) {
            return Some(whole);
        }
        let units = quantity(text)? * if self == Self::Cpu { 1000.0 } else { 1.0 };
        Some((units - 1e-6).ceil() as u64)
    }

    pub fn format(self, amount: u64) -> String {
        match self {
            Self::Cpu => format!("{amount}m"),
            Self::Memory if amount.is_multiple_of(MIB) => format!("{}Mi", amount / MIB),
            Self::Memory => amount.to_string(),
        }
    }
}

/// The number that a quantity stands for.
pub fn quantity(text: &str) -> Option<f64> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let power = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|index| index as i32);
    let binary = power(&BINARY).map(|index| 1024_f64.powi(index + 1));
    let factor = binary.or(power(&DECIMAL).map(|index| 1000_f64.powi(index - 3)))?;
    Some(number.parse::<f64>().ok()? * factor).filter(|value| value.is_finite())
}

/// Millicores and bytes, either of which may be unset. Other resources are left out when it is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amounts {
    pub cpu: Option<u64>,
    pub memory: Option<u64>,
}

impl Amounts {
    pub fn from_fn(amount: impl Fn(Resource) -> Option<u64>) -> Self {
        Self { cpu: amount(Resource::Cpu), memory: amount(Resource::Memory) }
    }

    /// From a list that the API server has already checked.
    pub fn read(quantities: Option<&BTreeMap<String, Quantity>>) -> Self {
        Self::from_fn(|resource| resource.parse(&quantities?.get(resource.name())?.0))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Takes from `other` what is unset here.
    pub fn or(self, other: Self) -> Self {
        Self::from_fn(|resource| self[resource].or(other[resource]))
    }

    /// The larger of each.
    pub fn at_least(self, other: Self) -> Self {
        Self::from_fn(|resource| self[resource].max(other[resource]))
    }

    fn quantities(self) -> impl Iterator<Item = (&'static str, String)> {
        Resource::ALL.into_iter().filter_map(move |resource| Some((resource.name(), resource.format(self[resource]?))))
    }
}

impl Index<Resource> for Amounts {
    type Output = Option<u64>;

    fn index(&self, resource: Resource) -> &Option<u64> {
        match resource {
            Resource::Cpu => &self.cpu,
            Resource::Memory => &self.memory,
        }
    }
}

impl IndexMut<Resource> for Amounts {
    fn index_mut(&mut self, resource: Resource) -> &mut Option<u64> {
        match resource {
            Resource::Cpu => &mut self.cpu,
            Resource::Memory => &mut self.memory,
        }
    }
}

/// As in `cpu 250m, memory 100Mi`.
impl fmt::Display for Amounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.quantities().map(|(name, text)| format!("{name} {text}")).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Amounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.quantities())
    }
}

impl<'de> Deserialize<'de> for Amounts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let quantities = BTreeMap::<String, Quantity>::deserialize(deserializer)?;
        let read = |resource: Resource| {
            let invalid = |text| serde::de::Error::custom(format!("{}: {text:?} is not a quantity", resource.name()));
            let text = quantities.get(resource.name());
            text.map(|Quantity(text)| resource.parse(text).ok_or_else(|| invalid(text))).transpose()
        };
        Ok(Self { cpu: read(Resource::Cpu)?, memory: read(Resource::Memory)? })
    }
}

impl JsonSchema for Amounts {
    fn schema_name() -> Cow<'static, str> {
        "Amounts".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "properties": {"cpu": quantity_schema(), "memory": quantity_schema()}})
    }
}

pub(crate) fn quantity_schema() -> Schema {
    json_schema!({"x-kubernetes-int-or-string": true, "pattern": crate::patterns::QUANTITY})
}

pub(crate) fn quantities_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "additionalProperties": quantity_schema()})
}

/// A container's requests and limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Allocation {
    /// What it is sure to get.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    #[schemars(schema_with = "quantities_schema")]
    pub requests: Amounts,
    /// The most that it may use.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    #[schemars(schema_with = "quantities_schema")]
    pub limits: Amounts,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_spelling_of_a_quantity_is_read_exactly() {
        for (text, millicores) in [("250m", 250), ("1.1", 1100), ("2", 2000), ("100u", 1), ("1e-1", 100), ("0", 0)] {
            assert_eq!(Resource::Cpu.parse(text), Some(millicores), "{text}");
        }
        for (text, bytes) in [("1.5Gi", 3 << 29), ("129M", 129_000_000), ("12e6", 12_000_000), ("7", 7)] {
            assert_eq!(Resource::Memory.parse(text), Some(bytes), "{text}");
        }
        for text in ["", "Gi", "1GB", "nan", "inf", "1 Gi", "1é"] {
            assert_eq!(Resource::Memory.parse(text), None, "{text}");
        }
    }

    #[test]
    fn amounts_read_back_as_they_were_written() {
        let amounts: Amounts = serde_json::from_value(json!({"cpu": 2, "memory": "1Gi", "a.io/gpu": "1"})).unwrap();
        assert_eq!(json!(amounts), json!({"cpu": "2000m", "memory": "1024Mi"}));
        assert_eq!(serde_json::from_value::<Amounts>(json!(amounts)).unwrap(), amounts);
    }

    #[test]
    fn a_number_beyond_any_float_is_no_quantity() {
        assert_eq!(["1e366", "1e308Ki"].map(|text| Resource::Memory.parse(text)), [None; 2]);
    }

    #[test]
    fn whole_millicores_are_read_exactly() {
        assert_eq!(Resource::Cpu.parse("21474810001m"), Some(21_474_810_001));
    }

    skerry_testing::fuzz!(quantities, 2000, ["250m", "1.5", "512Mi", "2Gi", "1e3", "100n", "3E"], |text: &str| {
        assert!(quantity(text).is_none_or(f64::is_finite));
        for resource in Resource::ALL {
            // An f64 holds nothing larger exactly.
            if let Some(amount) = resource.parse(text).filter(|amount| *amount < 1 << 53) {
                assert_eq!(resource.parse(&resource.format(amount)), Some(amount));
            }
        }
    });
}
