#include "runtime/buffer.hpp"

#include <cerrno>
#include <new>
#include <system_error>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace gramian {
namespace {

constexpr std::align_val_t kCacheLine{64};

// Faulting in 4 KB pages one by one costs more than computing the kernel values that fill them.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  if (bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

std::shared_ptr<void> hold_address_space([[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category());
  }
  return {pages, [bytes](void* held) { munmap(held, bytes); }};
#else
  return nullptr;
#endif
}

void* AlignedMemory::allocate(std::size_t bytes) {
  void* memory = ::operator new(bytes, kCacheLine);
  prefer_huge_pages(memory, bytes);
  return memory;
}

void AlignedMemory::operator()(void* memory) const { ::operator delete(memory, kCacheLine); }

}  // namespace gramian
