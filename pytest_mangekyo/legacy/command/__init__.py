"""gpu_benchmark's flags, suites, records and menu, all translated into pytest runs of the shipped cases."""
