"""The benchmark. `benches/run` starts it beside a real API server."""
