//! `autoscaling.containers.ai`: which workloads may be changed, and what is recommended for each.

mod recommendation;
pub mod rules;
mod scaler;
mod traffic;

pub use recommendation::{
    AlamedaRecommendation, AlamedaRecommendationSpec, AlamedaRecommendationStatus, Alert, AlertKind, Band, Bands,
    Confidence, ContainerSize, ContainerStatus, Execution, ExecutionState, Kill, Mode, MonthlyCost, ReplicaPlan,
    Startup,
};
pub use scaler::{
    AlamedaScaler, AlamedaScalerSpec, AlamedaScalerStatus, Bounds, Controller, ControllerType, Generic, HpaParameters,
    Policy, Scaling, Target, TargetKind,
};
pub use traffic::{ConsumerGroup, Kafka, Nginx, NginxParameters, TrafficStatus};

crate::condition::conditioned!(AlamedaScaler, AlamedaRecommendation);
