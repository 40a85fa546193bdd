//! Finds a component's sensors among a node's.

use skerry_api::mlsysops::{Camera, CameraNeed, Gauge, Sensor, SensorNeed};

use super::compare::{Path, Unmet};
use crate::design::Part;
use crate::facts::Facts;

/// Each `endpoint_variable` with its value, if the node has every sensor.
pub fn endpoints(part: &Part, node: &Facts) -> Result<Vec<(String, String)>, Unmet> {
    let mut variables = vec![];
    for (index, need) in part.spec.sensors.iter().enumerate() {
        let at = Path::new(&part.path).field(&format!("sensors[{index}]"));
        let mut found = vec![];
        if let Some(wanted) = &need.camera {
            let check = |at: &Path, it: &Sensor| it.camera.as_ref().map(|has| camera(at, wanted, has));
            found.push(find(&at, "camera", need, None, node, check)?);
        }
        for (sort, wanted, of) in gauges(need) {
            let Some(wanted) = wanted else { continue };
            let check = |at: &Path, it: &Sensor| of(it).map(|has| gauge(at, wanted, has));
            found.push(find(&at, sort, need, wanted.instances, node, check)?);
        }
        if found.is_empty() {
            found.push(find(&at, "sensor", need, None, node, |_, _| Some(Ok(None)))?);
        }
        variables.extend(need.endpoint_variable.clone().zip(found.first().and_then(|sensor| sensor.endpoint.clone())));
    }
    Ok(variables)
}

type GaugeOf = fn(&Sensor) -> Option<&Gauge>;
/// With how many of it there are, if that is said.
type Match = Result<Option<i64>, Unmet>;

fn gauges(need: &SensorNeed) -> [(&'static str, &Option<Gauge>, GaugeOf); 4] {
    [
        ("temperature", &need.temperature, |it| it.temperature.as_ref()),
        ("accelerometer", &need.accelerometer, |it| it.accelerometer.as_ref()),
        ("barometer", &need.barometer, |it| it.barometer.as_ref()),
        ("air_quality", &need.air_quality, |it| it.air_quality.as_ref()),
    ]
}

/// The first sensor that will do, if there are enough. `check` gives `None` for one of another sort.
fn find<'a>(
    at: &Path,
    sort: &str,
    need: &SensorNeed,
    fewest: Option<i64>,
    node: &Facts<'a>,
    check: impl Fn(&Path, &Sensor) -> Option<Match>,
) -> Result<&'a Sensor, Unmet> {
    let (mut first, mut failure, mut count) = (None, None, 0.0);
    for sensor in node.sensors {
        let Some(checked) = check(&at.field(sort), sensor) else { continue };
        let is_readable = need.endpoint_variable.is_none() || sensor.endpoint.is_some();
        let checked = checked.and_then(|instances| {
            at.any_of("protocol", &need.protocol, &sensor.protocol)?;
            at.require("endpoint_variable", is_readable, || "the node's sensor has no endpoint".into())?;
            Ok(instances.map(|it| it as f64).into_iter().chain(sensor.instances).reduce(f64::min).unwrap_or(1.0))
        });
        match checked {
            Ok(instances) => (first, count) = (first.or(Some(sensor)), count + instances),
            Err(unmet) => failure = failure.or(Some(unmet)),
        }
    }
    let first = first.ok_or_else(|| failure.unwrap_or_else(|| at.unmet(sort, "the node has no such sensor".into())))?;
    at.at_least("instances", need.instances.or(Some(1.0)), Some(count))?;
    at.field(sort).at_least("instances", fewest.map(|it| it as f64), Some(count))?;
    Ok(first)
}

fn camera(at: &Path, wanted: &CameraNeed, has: &Camera) -> Match {
    at.any_of("model", &wanted.model, &has.model)?;
    at.any_of("camera_type", &wanted.camera_type, &has.camera_type)?;
    at.at_least("minimum_framerate", wanted.minimum_framerate.map(|it| it as f64), has.framerate.map(|it| it as f64))?;
    at.any_of("resolution", &wanted.resolution, &has.supported_resolutions)?;
    Ok(has.instances)
}

fn gauge(at: &Path, wanted: &Gauge, has: &Gauge) -> Match {
    at.any_of("model", &wanted.model, &has.model)?;
    at.any_of("measurement_unit", &wanted.measurement_unit, &has.measurement_unit)?;
    at.at_most("measurement_min", wanted.measurement_min, has.measurement_min)?;
    at.at_least("measurement_max", wanted.measurement_max, has.measurement_max)?;
    at.at_least("accuracy", wanted.accuracy, has.accuracy)?;
    at.at_least("sampling_frequency", wanted.sampling_frequency, has.sampling_frequency)?;
    Ok(has.instances)
}
