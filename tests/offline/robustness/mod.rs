//! opless under real files, bad input and faults, and the design's promises over every built-in
//! pack.

mod faults;
mod forms;
mod leaks;
mod limits;
mod memory;
mod neighbours;
mod promises;
mod sample;
mod secrets;
mod shop;
