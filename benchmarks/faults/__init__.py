"""The fault test. docs/faults.md says what it does and what it has shown."""
