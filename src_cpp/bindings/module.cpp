// The extension module _gramian_<instruction set>. The build defines GRAMIAN_ISA.
#include <Eigen/Version>
#include <system_error>

#include "bindings/common.hpp"

#define GRAMIAN_INSTRUCTION_SET PYBIND11_TOSTRING(GRAMIAN_ISA)
#define GRAMIAN_PASTE(prefix, isa) prefix##isa
#define GRAMIAN_MODULE_NAME(isa) GRAMIAN_PASTE(_gramian_, isa)
#define GRAMIAN_MODULE(name, variable) PYBIND11_MODULE(name, variable)

namespace {

// pybind11's own messages would be "std::bad_alloc" and "Resource temporarily unavailable".
void explain_exhaustion(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const std::bad_alloc&) {
    pybind11::set_error(PyExc_MemoryError,
                        "gramian ran out of memory. Free some, pass fewer rows, or lower "
                        "cache_size or n_threads.");
  } catch (const std::system_error&) {
    pybind11::set_error(PyExc_RuntimeError,
                        "gramian could not start a thread. Lower n_threads or OMP_NUM_THREADS, "
                        "or raise the limits on processes and memory.");
  }
}

}  // namespace

// threadpoolctl knows a loaded library by its file name and a symbol.
extern "C" PYBIND11_EXPORT const char* gramian_instruction_set() { return GRAMIAN_INSTRUCTION_SET; }

GRAMIAN_MODULE(GRAMIAN_MODULE_NAME(GRAMIAN_ISA), module) {
  module.attr("instruction_set") = gramian_instruction_set();
  module.attr("eigen_version") = EIGEN_VERSION_STRING;
#ifdef __clang__
  module.attr("compiler") = "Clang " __clang_version__;
#elif defined(__GNUC__)
  module.attr("compiler") = "GCC " __VERSION__;
#else
  module.attr("compiler") = "MSVC " PYBIND11_TOSTRING(_MSC_VER);
#endif
  pybind11::register_local_exception_translator(explain_exhaustion);
  gramian::bindings::bind_grams(module);
  gramian::bindings::bind_evaluation(module);
  gramian::bindings::bind_smo(module);
  gramian::bindings::bind_cholesky(module);
  gramian::bindings::bind_neighbours(module);
  gramian::bindings::bind_vecchia(module);
  gramian::bindings::bind_io(module);
}
