"""The benchmark of gramian beside its peers. docs/benchmark-method.md describes it.

Each part imports only those above it:

    harness/               data, timing, child processes and tables; it knows no workload
    cases/                 a module for each subject: its workloads, timed jobs and tables
    runner, report, plot   one run over all the subjects
    conftest, checks/      the command line, and what must hold of the results
"""
