// Uninitialised storage on a cache-line boundary. Its pages cost nothing until they are written.
#pragma once

#include <cstddef>
#include <memory>

#include "runtime/index.hpp"

namespace gramian {

struct AlignedMemory {
  static void* allocate(std::size_t bytes);
  void operator()(void* memory) const;
};

// On Linux, pages that go back to the system, and not to the heap: that is where glibc looks
// for a new thread's memory. Throws std::system_error without them.
std::shared_ptr<void> hold_address_space(std::size_t bytes);

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size)
      : data_(static_cast<T*>(AlignedMemory::allocate(size * sizeof(T)))), size_(size) {}

  static Buffer zeros(Index size) {
    Buffer buffer(size);
    std::fill_n(buffer.data(), size, T{0});
    return buffer;
  }

  Index size() const { return size_; }
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }

 private:
  std::unique_ptr<T, AlignedMemory> data_;
  Index size_ = 0;
};

}  // namespace gramian
