//! A topic and its consumers. Messages are spread evenly over the partitions, and each partition has one consumer.

/// Seconds. It is also the HPA's period.
pub const TICK: u32 = 15;
pub const PARTITIONS: u32 = 60;
/// The messages that one replica consumes in a second.
pub const CAPACITY: f32 = 100.0;
const START_UP: u32 = 60;

pub struct Queue {
    pub now: u32,
    /// The rates in the last tick.
    pub arrivals: f32,
    pub served: f32,
    lags: [f32; PARTITIONS as usize],
    /// When each replica is ready, oldest first.
    ready_at: Vec<u32>,
}

impl Queue {
    pub fn new(now: u32) -> Self {
        Self { now, arrivals: 0.0, served: 0.0, lags: [0.0; PARTITIONS as usize], ready_at: vec![now] }
    }

    /// Partitions are assigned in ranges, as Kafka does by default.
    pub fn tick(&mut self, arrivals: f32) {
        let (ready, seconds) = (self.ready(), TICK as f32);
        self.lags.iter_mut().for_each(|lag| *lag += arrivals * seconds / PARTITIONS as f32);
        let (mut unassigned, mut consumed) = (&mut self.lags[..], 0.0);
        for replica in 0..ready {
            let count = PARTITIONS / ready + u32::from(replica < PARTITIONS % ready);
            let (own, rest) = unassigned.split_at_mut(count as usize);
            let waiting: f32 = own.iter().sum();
            let done = waiting.min(CAPACITY * seconds);
            let left = if done < waiting { 1.0 - done / waiting } else { 0.0 };
            own.iter_mut().for_each(|lag| *lag *= left);
            (unassigned, consumed) = (rest, consumed + done);
        }
        (self.now, self.arrivals, self.served) = (self.now + TICK, arrivals, consumed / seconds);
    }

    /// The newest replicas go first, and at once.
    pub fn scale(&mut self, replicas: u32) {
        self.ready_at.resize(replicas as usize, self.now + START_UP);
    }

    pub fn replicas(&self) -> u32 {
        self.ready_at.len() as u32
    }

    pub fn ready(&self) -> u32 {
        self.ready_at.partition_point(|&time| time <= self.now) as u32
    }

    pub fn lag(&self) -> f32 {
        self.lags.iter().sum()
    }

    /// The partitions with over a tenth of the largest lag, as Skerry asks Prometheus to count them.
    pub fn lagging(&self) -> u32 {
        let largest = self.lags.iter().copied().fold(0.0, f32::max);
        self.lags.iter().filter(|&&lag| lag > largest / 10.0).count() as u32
    }
}
