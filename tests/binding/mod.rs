//! Tests: binding.
