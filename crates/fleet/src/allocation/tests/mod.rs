mod bookings;
mod servers;
mod sleep;
mod vms;
mod world;
