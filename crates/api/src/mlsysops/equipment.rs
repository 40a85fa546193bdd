//! The rest of a node's equipment. Apart from the FPGA it is only stored, and reported as ignored.

use super::declare::{limited, one_of, records};

pub(super) const CALLS: &str = "calc_optical_flow image_inference";
const LINKS: &str = "4g 5g wifi bluetooth lora zigbee ethernet";
/// The first is upstream's spelling.
const RELATIONS: &str = "lower_or_qqual lower_or_equal greater_or_equal equal lower_than greater_than";
const ENERGY: &[(&str, &str)] = &[("measurement_unit", "wh kwh Mwh")];

records! {
    Fpga {
        "Its model." model: Option<String> = one_of("zcu102"),
        "Its memory, in GiB." memory: Option<i64>,
        "Its score in a benchmark of your choice." performance_indicator: Option<f64>,
    }
    NodeMcu {
        "Its architecture." architecture: Option<String> = one_of("arm-M4"),
        "Its flash memory." flash: Option<String>,
        "How many cores it has." cores: Option<i64>,
        "Its frequency." frequency: Option<f64>,
        "Its score in a benchmark." performance_indicator: Option<f64>,
    }
    StorageService {
        "Whether it takes part." member: Option<bool>,
        "The space that it offers." available_space: Option<f64>,
    }
    AccelerationApi {
        required "The call." call_name: String = one_of(CALLS),
        required "What can run it." supported_platforms: Vec<AccelerationPlatform>,
    }
    AccelerationPlatform {
        "The sort of device." name: Option<String> = one_of("cpu gpu fpga tpu"),
        "Its frameworks." suported_frameworks: Vec<String> = one_of("pytorch tensorflow opencl"),
    }
    NetworkResources {
        "Its usual link." basic_interface: Option<BasicInterface>,
        "Links that traffic could be moved to." redirection_interface: Vec<RedirectionInterface>,
    }
    BasicInterface {
        "The sort of link." name: Option<String> = one_of(LINKS),
        "How far it reaches." range: Option<f64>,
        "The interface." interface_name: Option<String>,
        "Whether apps may use it." application_traffic_permission: Option<bool>,
    }
    RedirectionInterface {
        required "The sort of link." connection_type: String = one_of(LINKS),
        "How far it reaches." range: Option<f64>,
        "The interface." interface_name: Option<String>,
        "Whether it needs an access point." mode: Option<String> = one_of("infrastructure adhoc"),
        "Its MAC address." hardware_address: Option<String>,
        "How to join it." pairing_info: Option<Pairing>,
    }
    Pairing {
        "The address." ip_address: Option<String>,
        "The network's name." network_ssid: Option<String>,
        "The network's key. Whoever can read this object can read it." net_key: Option<String>,
    }
    PowerSupply {
        "What it should keep to." target: Option<PowerTargets>,
        "The most that it draws." max_consumption: Option<PowerDraw>,
        "Whether it is on the grid." grid: Option<bool>,
        "Its own sources." renewable: Vec<Renewable>,
        "Its battery." battery: Option<Battery>,
    }
    PowerTargets {
        "For energy." consumption: Option<PowerTarget> = limited(ENERGY),
        "For cost." cost: Option<PowerTarget> = limited(ENERGY),
        "For emissions." co2_emission: Option<PowerTarget> = limited(&[("measurement_unit", "kt/wh kt/kwh kt/Mwh")]),
    }
    PowerTarget {
        "The amount." value: Option<f64>,
        "How the measured amount should compare with it." relation: Option<String> = one_of(RELATIONS),
        "Its unit." measurement_unit: Option<String>,
    }
    PowerDraw {
        "The amount." value: Option<f64>,
        "Its unit." measurement_unit: Option<String> = one_of("w kw Mw"),
    }
    Renewable {
        "The sort of source." name: Option<String> = one_of("solar_panel"),
        "What it yields." production: Option<EnergyLevels>,
    }
    Battery {
        "What it holds." capacity: Option<EnergyLevels>,
    }
    EnergyLevels {
        "The amounts." levels: Vec<f64>,
        "Their unit." measurement_unit: Option<String> = one_of("wh"),
    }
}
