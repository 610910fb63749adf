// The contiguous array that an argument is converted to.
#pragma once

#include <pybind11/numpy.h>

namespace gramian::bindings {

template <class T>
using Array = pybind11::array_t<T, pybind11::array::c_style | pybind11::array::forcecast>;

}  // namespace gramian::bindings

namespace pybind11::detail {

// pybind11's own caster reports any error as a wrong type, even Ctrl-C or a lack of memory.
template <class T>
struct pyobject_caster<gramian::bindings::Array<T>> {
  using Array = gramian::bindings::Array<T>;
  PYBIND11_TYPE_CASTER(Array, handle_type_name<Array>::name);

  bool load(handle source, bool may_convert) {
    if (!may_convert && !Array::check_(source)) {
      return false;
    }
    try {
      value = Array(reinterpret_borrow<object>(source));
    } catch (const error_already_set& error) {
      if (error.matches(PyExc_TypeError) || error.matches(PyExc_ValueError)) {
        return false;
      }
      throw;
    }
    return true;
  }

  static handle cast(const handle& array, return_value_policy /*policy*/, handle /*parent*/) {
    return array.inc_ref();
  }
};

}  // namespace pybind11::detail
