//! A component's containers, and what they need of a node.

use super::declare::{one_of, records};
use super::equipment::CALLS;
use super::node::{ARCHITECTURES, GPUS};

records! {
    AppContainer {
        "Its image." image: Option<String>,
        "Its entry point and arguments." command: Vec<String>,
        "When to pull the image." image_pull_policy: Option<String> = one_of("Always Never IfNotPresent"),
        "Calls to accelerate. It has no effect." acceleration_api: Vec<AccelerationCall>,
        "What it needs of a node." platform_requirements: PlatformNeeds,
        "The ports that it listens on. The component's Service has them all." ports: Vec<AppPort>,
        "Its environment variables." env: Vec<AppVariable>,
    }
    AccelerationCall {
        required "The call." call_name: String = one_of(CALLS),
        "Its framework." required_framework: Option<String> = one_of("pytorch tensorflow opencl *"),
    }
    AppPort {
        "The port in the container." container_port: Option<i64>,
        "The node's address to bind host_port to." host_ip: Option<String>,
        "A port of the node that leads to it." host_port: Option<i64>,
        "Its name." name: Option<String>,
        "The default is TCP." protocol: Option<String> = one_of("UDP TCP SCTP"),
    }
    AppVariable {
        "Its name." name: Option<String>,
        "Where its value comes from, in place of value." value_from: VariableSource,
        "Its value, in which $(NAME) stands for an earlier variable." value: Option<String>,
    }
    VariableSource {
        "A field of the pod." field_ref: PodField,
    }
    PodField {
        "Its path, such as status.hostIP." field_path: Option<String>,
    }
    PlatformNeeds {
        "Of the processor." cpu: CpuNeed,
        "Of memory." memory: MemoryNeed,
        "Of a microcontroller. It has no effect." mcu: Option<McuNeed>,
        "The smallest disk in GiB, as a number in a string." disk: Option<String>,
        "Of GPUs. The node must have one." gpu: Option<GpuNeed>,
        "Of an FPGA. The node must have one." fpga: Option<FpgaNeed>,
    }
    CpuNeed {
        "The container's CPU request." requests: Option<String>,
        "Its CPU limit." limits: Option<String>,
        "The architectures that will do." architecture: Vec<String> = one_of(ARCHITECTURES),
        "A frequency that the node must reach." frequency: Option<f64>,
        "A score that the node must reach." performance_indicator: Option<f64>,
    }
    MemoryNeed {
        "The container's memory request." requests: Option<String>,
        "Its memory limit." limits: Option<String>,
    }
    McuNeed {
        "The least of it." requests: Option<String>,
        "The most of it." limits: Option<String>,
        "The architectures that will do." architecture: Vec<String> = one_of("arm-m4"),
        "The least flash memory." flash: Option<String>,
        "The lowest frequency." frequency: Option<f64>,
        "The lowest score." performance_indicator: Option<f64>,
    }
    GpuNeed {
        "How many nvidia.com/gpu the container gets." requests: Option<i64>,
        "The same. Kubernetes needs the two to be equal." limits: Option<i64>,
        "Their model." model: Option<String> = one_of(GPUS),
        "The least memory, in GiB." memory: Option<i64>,
        "A share of one. It has no effect." utilization_request: Option<String>,
        "A score that they must reach." performance_indicator: Option<f64>,
    }
    FpgaNeed {
        "Its model." model: Option<String> = one_of("zcu102"),
        "The least memory, in GiB." memory: Option<i64>,
        "A share of it. It has no effect." utilization_request: Option<String>,
        "A score that it must reach." performance_indicator: Option<f64>,
    }
}
