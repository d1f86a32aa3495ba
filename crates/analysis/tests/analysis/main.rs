//! The interpreter and the checks, on captures that are built to show one thing each.

mod check;
mod data;
mod program;
mod refusals;
mod steps;
