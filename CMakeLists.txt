cmake_minimum_required(VERSION 3.26)
project(gramian LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Each module must keep its own copy of every inline function, Eigen's above all.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !(defined(_M_X64) && !defined(_M_ARM64EC))
  #error
  #endif
  int main() {}" GRAMIAN_X86_64)
if(GRAMIAN_X86_64)
  set(all_isas baseline avx2 avx512)
else()
  set(all_isas baseline)
endif()

set(GRAMIAN_ISAS "${all_isas}" CACHE STRING "The instruction sets to build a module for")
option(GRAMIAN_BUILD_MODULES "Build the Python extension modules" ON)
option(GRAMIAN_BUILD_TESTS "Build the C++ tests, which ctest runs" OFF)
option(GRAMIAN_WERROR "Treat compiler warnings as errors" OFF)
set(GRAMIAN_SANITIZE "" CACHE STRING "The value of -fsanitize, for a Debug build")

set(CMAKE_COMPILE_WARNING_AS_ERROR ${GRAMIAN_WERROR})
if(MSVC)
  add_compile_options(/W3 /utf-8 /bigobj)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
  # GCC notes that SIMD types lose an aliasing attribute as template arguments, which is harmless.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-ignored-attributes>)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)  # GCC 12 warns of its own AVX-512 intrinsics
    list(APPEND flags_avx512 -Wno-maybe-uninitialized -Wno-uninitialized)
  endif()
endif()

if(GRAMIAN_SANITIZE)
  # Watching scopes would keep every SIMD temporary in memory, and slow the tiles several times.
  add_compile_options(-fsanitize=${GRAMIAN_SANITIZE} -fno-sanitize-recover=all
                      -fno-sanitize-address-use-after-scope -O2 -g1 -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GRAMIAN_SANITIZE})
endif()

find_package(Threads REQUIRED)

# Parsing headers is half of the build's time, so each folder is compiled as one unit.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
foreach(folder runtime linalg kernels points spatial gram cache qp primal smo gp io)
  file(GLOB sources CONFIGURE_DEPENDS src_cpp/${folder}/*.cpp)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
  list(APPEND engine_sources ${sources})
endforeach()

foreach(isa IN LISTS GRAMIAN_ISAS)
  if(NOT isa IN_LIST all_isas)
    message(FATAL_ERROR "GRAMIAN_ISAS names ${isa}, but this target has only: ${all_isas}")
  endif()
  add_library(engine_${isa} STATIC ${engine_sources})
  set_target_properties(engine_${isa} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_include_directories(engine_${isa} PUBLIC src_cpp)
  target_include_directories(engine_${isa} SYSTEM PUBLIC src_cpp/third_party/eigen)
  target_compile_options(engine_${isa} PUBLIC ${flags_${isa}})
  target_link_libraries(engine_${isa} PUBLIC Threads::Threads)
endforeach()

if(GRAMIAN_BUILD_MODULES)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)

  pybind11_add_module(_cpu NO_EXTRAS src_cpp/bindings/cpu.cpp)
  target_include_directories(_cpu PRIVATE src_cpp)
  install(TARGETS _cpu DESTINATION gramian)

  file(GLOB binding_sources CONFIGURE_DEPENDS src_cpp/bindings/*.cpp)
  list(FILTER binding_sources EXCLUDE REGEX "/cpu\\.cpp$")
  foreach(isa IN LISTS GRAMIAN_ISAS)
    pybind11_add_module(_gramian_${isa} NO_EXTRAS OPT_SIZE ${binding_sources})
    target_compile_definitions(_gramian_${isa} PRIVATE GRAMIAN_ISA=${isa})
    target_link_libraries(_gramian_${isa} PRIVATE engine_${isa})
    install(TARGETS _gramian_${isa} DESTINATION gramian)
  endforeach()
endif()

if(GRAMIAN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
