"""Real servers, clients and network faults, shared by the tests and the benchmarks."""
