"""How a workload is described, measured and tabulated."""
