mod properties;
mod sleep;
mod tables;
mod world;
