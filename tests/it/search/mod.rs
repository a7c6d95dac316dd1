//! Search and task-aware delivery.
