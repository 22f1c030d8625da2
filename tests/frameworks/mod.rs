//! Tests: frameworks.
