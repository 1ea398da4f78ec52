"""What the integration tests and the benchmark share: interpreters, targets and profiles."""
