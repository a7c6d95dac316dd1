//! Libraries: their rules, their stores and their commands.

mod commands;
