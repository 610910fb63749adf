#!/usr/bin/env bash
# Compile the C++ against the headers of macOS and Windows, which Zig carries. Nothing is linked.
# Usage: cross.sh PYTHON, where that Python has ziglang and pybind11.
set -euo pipefail

python=$1
read -ra python_headers < <("$python" -m pybind11 --includes)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# Each folder is one unit, as in the real build.
compile() {
  printf '#include "%s"\n' "$PWD/$1"/*.cpp >"$folder/unit.cpp"
  "$python" -m ziglang c++ -std=c++20 -O0 -g0 -fno-sanitize=all -Wall -Wextra -Werror \
    -Isrc_cpp -isystem src_cpp/third_party/eigen "${@:2}" -c "$folder/unit.cpp" -o "$folder/unit.o"
}

compile_engine() {
  echo "Compiling for $*"
  for part in src_cpp/{runtime,linalg,kernels,points,spatial,gram,cache,qp,smo,gp,io}; do
    compile "$part" "$@"
  done
}

# Apple's libc++ refuses what the oldest supported macOS lacks, and Zig's does so only when asked.
macos=(-target aarch64-macos.11.0 -U_LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS
  -D_LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS=1)
compile_engine "${macos[@]}"
compile src_cpp/bindings "${macos[@]}" -DGRAMIAN_ISA=baseline "${python_headers[@]/#-I/-isystem}"

# `long` has 32 bits here, so this Python's headers don't suit, and the bindings are left out.
compile_engine -target x86_64-windows-gnu -mcpu=x86_64_v3 -Wno-unused-command-line-argument
