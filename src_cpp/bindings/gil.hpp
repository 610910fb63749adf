// Giving up the GIL and taking it back.
//
// Before 3.14, an interpreter that is exiting ends any other thread that asks for the GIL, by
// unwinding its stack. Through a destructor or the pool's catch, that would abort the process. So
// such a thread sleeps until the process ends, as it does in later versions.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace gramian::bindings {

[[noreturn]] inline void sleep_until_exit() {
  while (true) {
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

// Makes a call to Python's C interface, which throws nothing unless it is ending this thread.
template <class Call>
auto unless_exiting(Call call) {
  try {
    return call();
  } catch (...) {
    sleep_until_exit();
  }
}

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil() {
    unless_exiting([this] { PyEval_RestoreThread(state_); });
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

class WithGil {
 public:
  WithGil() : state_(unless_exiting(acquire)) {}
  ~WithGil() { PyGILState_Release(state_); }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  static PyGILState_STATE acquire() {
    if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) {
      sleep_until_exit();  // the interpreter is already gone
    }
    return PyGILState_Ensure();
  }

  PyGILState_STATE state_;
};

// function(arguments...). Python code gives up the GIL and asks for it again as it runs.
template <class... Arguments>
pybind11::object call_python(const pybind11::object& function, const Arguments&... arguments) {
  const pybind11::tuple packed = pybind11::make_tuple(arguments...);
  PyObject* result =
      unless_exiting([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) {
    throw pybind11::error_already_set();
  }
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

}  // namespace gramian::bindings
