//! The sensors that a node has, and those that a component needs.

use schemars::Schema;

use super::declare::{limited, one_of, records};

const CAMERAS: &str = "imx415 imx219 d455 imx477 picamera-v2";
const RESOLUTIONS: &str = "1024x768 4056x3040";
const PROTOCOLS: &str = "MQTT RTSP";

fn temperature(schema: &mut Schema) {
    limited(&[("model", "sdc30 ds18b20"), ("measurement_unit", "celsius fahrenheit")])(schema);
}

fn accelerometer(schema: &mut Schema) {
    limited(&[("model", "3038-smt"), ("measurement_unit", "m/s^2")])(schema);
}

fn barometer(schema: &mut Schema) {
    limited(&[("model", "sb-100"), ("measurement_unit", "pa")])(schema);
}

fn air_quality(schema: &mut Schema) {
    limited(&[("model", "mq-135"), ("measurement_unit", "ug/m^3")])(schema);
}

records! {
    Sensor {
        "A camera." camera: Option<Camera>,
        "A thermometer." temperature: Option<Gauge> = temperature,
        "An accelerometer." accelerometer: Option<Gauge> = accelerometer,
        "A barometer." barometer: Option<Gauge> = barometer,
        "An air-quality sensor." air_quality: Option<Gauge> = air_quality,
        "A hygrometer. No app can ask for one." humidity: Option<OtherGauge>,
        "A microphone. No app can ask for one." sound: Option<OtherGauge>,
        "A CO2 sensor. No app can ask for one." co2: Option<OtherGauge>,
        "How many the node has. The default is 1." instances: Option<f64>,
        "How it is read." protocol: Option<String> = one_of(PROTOCOLS),
        "Where it is read. A component gets this in its endpoint_variable." endpoint: Option<String>,
    }
    SensorNeed {
        "A camera." camera: Option<CameraNeed>,
        "A thermometer." temperature: Option<Gauge> = temperature,
        "An accelerometer." accelerometer: Option<Gauge> = accelerometer,
        "A barometer." barometer: Option<Gauge> = barometer,
        "An air-quality sensor." air_quality: Option<Gauge> = air_quality,
        "The environment variable that gets the sensor's endpoint." endpoint_variable: Option<String>,
        "How the component reads it." protocol: Option<String> = one_of(PROTOCOLS),
        "The fewest that the node must have." instances: Option<f64>,
    }
    Camera {
        "How many the node has." instances: Option<i64>,
        "Its model." model: Option<String> = one_of(CAMERAS),
        "What it sees, such as rgb." camera_type: Option<String>,
        "Its most frames a second." framerate: Option<i64>,
        "The sizes of its pictures." supported_resolutions: Vec<String> = one_of(RESOLUTIONS),
    }
    CameraNeed {
        "Its model." model: Option<String> = one_of(CAMERAS),
        "What it must see." camera_type: Option<String> = one_of("rgb nir thermal monocular"),
        "The fewest frames a second." minimum_framerate: Option<i64>,
        "A size of picture that it must offer." resolution: Option<String> = one_of(RESOLUTIONS),
    }
    /// A node's must cover the range that a component names, and reach its other numbers.
    Gauge {
        "How many." instances: Option<i64>,
        "Its model." model: Option<String>,
        "The low end of its range." measurement_min: Option<f64>,
        "The high end of its range." measurement_max: Option<f64>,
        "The unit of that range." measurement_unit: Option<String>,
        "Its accuracy; more is better." accuracy: Option<f64>,
        "Readings a second." sampling_frequency: Option<f64>,
    }
    OtherGauge {
        "Its model." model: Option<String>,
        "The low end of its range." measurement_min: Option<f64>,
        "The high end of its range." measurement_max: Option<f64>,
        "The unit of that range." measurement_unit: Option<String>,
        "Its accuracy." accuracy: Option<f64>,
        "Readings a second." sampling_frequency: Option<Span>,
    }
    Span {
        "The fewest." min: Option<f64>,
        "The most." max: Option<f64>,
    }
}
