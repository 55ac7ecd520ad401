"""Deep zooms by perturbation in float64: gates, navigation probes and a workload."""
