//! `autoscaling.containers.ai`: which workloads may be changed, and what is recommended for each.

mod recommendation;
pub mod rules;
mod scaler;

pub use recommendation::{
    AlamedaRecommendation, AlamedaRecommendationSpec, AlamedaRecommendationStatus, Alert, AlertKind, Band, Bands,
    Confidence, ContainerSize, ContainerStatus, Execution, ExecutionState, Kill, Mode, MonthlyCost, ReplicaPlan,
    Startup,
};
pub use scaler::{
    AlamedaScaler, AlamedaScalerSpec, AlamedaScalerStatus, Bounds, ConsumerGroup, Controller, ControllerType, Generic,
    HpaParameters, Kafka, Policy, Scaling, Target, TargetKind,
};

crate::condition::conditioned!(AlamedaScaler, AlamedaRecommendation);
