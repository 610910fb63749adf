// Which builds of the engine are safe to run here. Only code built for the baseline may ask.
#pragma once

#include <string_view>
#include <vector>

#ifdef _M_X64
#include <intrin.h>
#endif

namespace gramian {

// Weakest first. A set needs the processor, and an operating system that saves its registers.
inline std::vector<std::string_view> supported_instruction_sets() {
  bool avx2 = false;
  bool avx512 = false;
#ifdef _M_X64
  const auto has = [](unsigned long long bits, unsigned long long all) {
    return (bits & all) == all;
  };
  int basic[4];
  int extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  if (has(basic[2], 0x18001000)) {  // AVX, OSXSAVE, FMA
    const unsigned long long saved = _xgetbv(0);
    avx2 = has(saved, 0x6) && has(extended[1], 0x128);          // AVX2, BMI1, BMI2
    avx512 = has(saved, 0xE6) && has(extended[1], 0xD0030000);  // F, DQ, CD, BW, VL
  }
#elif defined(__x86_64__)
  // These builtins ask the operating system too.
  avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw");
#endif
  std::vector<std::string_view> names{"baseline"};
  if (avx2) {
    names.emplace_back("avx2");
  }
  if (avx2 && avx512) {
    names.emplace_back("avx512");
  }
  return names;
}

}  // namespace gramian
