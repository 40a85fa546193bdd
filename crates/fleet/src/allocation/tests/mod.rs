mod bookings;
mod servers;
mod vms;
mod world;
