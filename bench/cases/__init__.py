"""The workloads, by subject. A job imports its own library, and no other."""
