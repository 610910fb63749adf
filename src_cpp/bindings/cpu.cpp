// The module _cpu, built for the baseline, which says which of the other modules are safe to load.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "runtime/instruction_sets.hpp"

PYBIND11_MODULE(_cpu, module) { module.def("supported", &gramian::supported_instruction_sets); }
