#include "failing_allocation.hpp"

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

#ifdef _WIN32
#include <malloc.h>
#endif

namespace {

std::atomic<std::int64_t> countdown{-1};
std::atomic<std::int64_t> live{0};

void* allocate(std::size_t bytes, std::size_t alignment) {
  if (countdown-- == 0) {
    throw std::bad_alloc();
  }
  void* memory = nullptr;
#ifdef _WIN32
  memory = _aligned_malloc(bytes, alignment);
#else
  if (posix_memalign(&memory, alignment, bytes) != 0) {
    throw std::bad_alloc();
  }
#endif
  ++live;
  return memory;
}

void release(void* memory) {
  live -= memory != nullptr ? 1 : 0;
#ifdef _WIN32
  _aligned_free(memory);
#else
  std::free(memory);
#endif
}

}  // namespace

std::int64_t gramian::test::fail_allocation_after(std::int64_t count) {
  return countdown.exchange(count);
}

std::int64_t gramian::test::live_allocations() { return live; }

void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}

// The standard library's sorts ask in this way, and do without what they are refused.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return operator new(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { release(memory); }

void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  release(memory);
}
