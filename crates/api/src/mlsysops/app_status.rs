//! Where an app runs, why there, and why nowhere else.

use super::declare::records;
use crate::condition::Condition;

records! {
    #[serde(rename_all = "camelCase")]
    AppStatus {
        "The generation that this status describes." observed_generation: Option<i64>,
        "Ready means that every copy runs as written. GoalsMet is there if it has goals." conditions: Vec<Condition>,
        "One for each cluster that has the app." copies: Vec<AppCopy>,
        "The clusters and nodes that do not qualify, each with a requirement that it fails." rejected: Vec<Rejection>,
        "How many more of those there are than are listed." more_rejected: u32,
        "Its components' goals, in each copy." goals: Vec<GoalStatus>,
        "The weighted share of goals that are met, from 0 to 1, once all are measured." satisfaction: Option<f64>,
    }
    AppCopy {
        "The cluster, as skerry --cluster takes it." cluster: String,
        "Why that cluster was chosen." why: String,
        "Whether all its components are Ready." ready: bool,
        "Whether it is taken away once the copy that replaces it is Ready." leaving: bool,
        "What it waits for, or what is wrong." message: String,
        "Its components, in the order in which they start." components: Vec<ComponentStatus>,
    }
    ComponentStatus {
        "Its name, and that of its workload." name: String,
        "Its namespace in that cluster." namespace: String,
        "The nodes that its pods are on." nodes: Vec<String>,
        "Whether its pods are up to date and available, or its Job has finished." ready: bool,
        "What it waits for, or what is wrong." message: String,
    }
    Rejection {
        "The cluster." cluster: String,
        "The node, unless the cluster fails as a whole." node: Option<String>,
        "The component that the node does not suit, unless it suits none." component: Option<String>,
        "The app's field, such as components[0].sensors[0].camera.model." requirement: String,
        "What is needed, and what is there." message: String,
    }
    GoalStatus {
        "The cluster of the copy." cluster: String,
        "The component." component: String,
        "The goal, such as latency <= 20." goal: String,
        "Whether it is met. It is absent while the metric has no value." met: Option<bool>,
    }
}
