# Each command makes its own virtual environment under build/. The first five need only Python 3.11
# or later and a C++20 compiler. docs/development.md describes them all.
#
#   make demo                                  train on real and on generated data, beside libsvm
#   make test  [ARGS="-k kernels"]             C++ tests, and Python tests with the examples
#   make lint                                  ruff, mypy, clang-format and clang-tidy
#   make docs                                  the manual, as a site in build/site
#   make bench DATA=folder [ARGS=--quick]      see docs/benchmark-method.md
#
#   make sanitize, sanitize-threads            the tests under ASan and UBSan, or under TSan
#   make test-clang, test-oldest               the tests with Clang, or the oldest dependencies
#   make test-newest                           the tests on the newest Python and dependencies
#   make test-nehalem, test-aarch64            some tests on an emulated processor
#   make check-wheel, check-sdist, check-git   install outside the checkout, and train
#   make check-cross, check-release            compile for macOS and Windows; check the packaging
#
# ISAS=avx2 builds one instruction set instead of all, and WERROR=ON makes warnings errors.
# OUT=build/other keeps a build apart, as another PYTHON or CXX needs.

PYTHON ?= python3
NEWEST_PYTHON ?= python3.15
WERROR ?= OFF
OUT = build

VENVS = $(OUT)/venvs
BUILD_DIR = $(OUT)/cmake$(if $(ISAS),-$(ISAS))
WHEEL_DIR = $(OUT)/wheel
SDIST_DIR = $(OUT)/sdist
CPP_FILES = $(shell find src_cpp tests/cpp -name third_party -prune -o -name '*.[ch]pp' -print)
LINT = $(VENVS)/lint/bin
RELEASE = $(VENVS)/release/bin
# A test that hangs ends the run, with every thread's stack.
PYTEST = $(PYTEST_ENVIRONMENT) $(VENVS)/test/bin/pytest \
	-o faulthandler_timeout=600 -o faulthandler_exit_on_timeout=true

.PHONY: demo test docs bench lint lint-python lint-cpp sanitize sanitize-threads test-clang \
	test-oldest test-newest test-nehalem test-aarch64 check-wheel check-sdist check-git \
	check-cross check-release sdist clean
.PRECIOUS: $(VENVS)/%/ready
.NOTPARALLEL:

demo: install-demo
	$(VENVS)/demo/bin/python examples/demo.py

test: install-test
	$(VENVS)/build/bin/ctest --test-dir $(BUILD_DIR) --output-on-failure --no-tests=error
	$(PYTEST) $(ARGS)

ifneq ($(filter bench,$(MAKECMDGOALS)),)
$(if $(DATA),,$(error name the folder of data sets, as in: make bench DATA=folder))
endif
bench: install-bench
	$(VENVS)/bench/bin/pytest bench -v --benchmark-columns=min --data $(DATA) $(ARGS)

# The API page is read from the source, so nothing is compiled.
docs: $(VENVS)/docs/ready
	$(VENVS)/docs/bin/mkdocs build --strict --site-dir build/site

lint: lint-python lint-cpp

lint-python: $(VENVS)/lint/ready
	$(LINT)/ruff check
	$(LINT)/ruff format --check
	$(LINT)/mypy

# One instruction set is enough, since all are built from the same source.
TIDY_FLAGS = -std=c++20 -mavx2 -mfma -DGRAMIAN_ISA=avx2 -Isrc_cpp \
	-isystem src_cpp/third_party/eigen \
	$(patsubst -I%,-isystem %,$(shell $(LINT)/python -m pybind11 --includes))

lint-cpp: $(VENVS)/lint/ready
	$(LINT)/clang-format --dry-run --Werror $(CPP_FILES)
	printf '%s\n' $(CPP_FILES) | xargs -P 2 -I {} $(LINT)/clang-tidy --quiet {} -- $(TIDY_FLAGS)

# Python isn't instrumented, so the sanitizer is preloaded, with the libstdc++ whose `throw` it
# wraps. Python never frees some memory, so only the C++ tests look for leaks. pytest's usual
# capture would swallow the report of a process that dies.
library = $(shell $(CXX) -print-file-name=$1)
preloading = LD_PRELOAD=$(call library,$1):$(call library,libstdc++.so) \
	ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1 \
	OPENBLAS_NUM_THREADS=1 PYTEST_ADDOPTS="--capture=sys -m not\ allocator --ignore=tests/bench"

sanitize:
	$(MAKE) test OUT=build/asan SANITIZE=address,undefined,float-cast-overflow \
		PYTEST_ENVIRONMENT='$(call preloading,libasan.so)'

sanitize-threads: ARGS = tests/python -k "(thread or determinism) and not fork"
sanitize-threads:
	$(MAKE) test OUT=build/tsan SANITIZE=thread ARGS='$(ARGS)' \
		PYTEST_ENVIRONMENT='$(call preloading,libtsan.so)'

test-clang:
	$(MAKE) test OUT=build/clang CXX=clang++ WERROR=ON

test-oldest:
	$(MAKE) test OUT=build/oldest OLDEST=ON

# The newest releases of NumPy, SciPy and scikit-learn don't install on the oldest Python. The tests
# run side by side, except the benchmark's, whose harness refuses to.
test-newest: ARGS = --numprocesses=auto --ignore=tests/bench
test-newest:
	$(MAKE) test OUT=build/newest PYTHON=$(NEWEST_PYTHON) ARGS='$(ARGS)'

# Nehalem has no AVX. A child process would run on the real processor, so these tests start none.
NEHALEM = qemu-x86_64 -cpu Nehalem $(VENVS)/test/bin/python
test-nehalem: ARGS = tests/python/kernels/test_formulas.py tests/python/core/test_programmes.py \
	tests/python/core/test_neighbours.py tests/python/gp/test_derivatives.py
test-nehalem: install-test
	$(NEHALEM) tests/release/train.py baseline
	GRAMIAN_ISA=avx2 $(NEHALEM) -c 'import gramian' 2>&1 | grep "^ImportError: .* not supported by"
	qemu-x86_64 -cpu Nehalem $(BUILD_DIR)/tests/cpp/tests_baseline
	$(NEHALEM) -m pytest $(ARGS)

test-aarch64: $(VENVS)/build/ready
	. $(VENVS)/build/bin/activate && cmake -B build/aarch64 -G Ninja -DCMAKE_BUILD_TYPE=Release \
		-DGRAMIAN_BUILD_MODULES=OFF -DGRAMIAN_BUILD_TESTS=ON -DGRAMIAN_WERROR=ON \
		-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
	$(VENVS)/build/bin/cmake --build build/aarch64
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/tests/cpp/tests_baseline

check-wheel: install-test
	$(PYTHON) tests/release/contents.py $(WHEEL_DIR)/*.whl
	tests/release/install.sh $(PYTHON) $(abspath $(WHEEL_DIR))/*.whl

FROM_SOURCE = $(PYTHON) $(if $(ISAS),--config-settings=cmake.define.GRAMIAN_ISAS=$(ISAS))
check-sdist: sdist
	$(PYTHON) tests/release/contents.py $(SDIST_DIR)/*.tar.gz
	tests/release/install.sh $(FROM_SOURCE) $(abspath $(SDIST_DIR))/*.tar.gz

check-git:
	tests/release/install.sh $(FROM_SOURCE) "git+file://$(CURDIR)"

check-cross: $(VENVS)/cross/ready
	tests/release/cross.sh $(VENVS)/cross/bin/python

check-release: install-test sdist
	$(RELEASE)/twine check --strict $(WHEEL_DIR)/*.whl $(SDIST_DIR)/*.tar.gz
	$(RELEASE)/auditwheel show $(WHEEL_DIR)/*.whl
	for platform in linux macos windows; do \
		$(RELEASE)/cibuildwheel --print-build-identifiers --platform $$platform || exit; done
	actionlint

sdist: $(VENVS)/release/ready
	rm -rf $(SDIST_DIR)
	$(RELEASE)/python -m build --sdist --outdir $(SDIST_DIR)

# This always runs, and Ninja decides what is out of date. pip would keep an installed package of
# the same version, so the old one is removed.
install-%: $(VENVS)/build/ready $(VENVS)/%/ready
	rm -rf $(WHEEL_DIR)
	. $(VENVS)/build/bin/activate && pip wheel . --verbose --no-deps --no-build-isolation \
		--wheel-dir $(WHEEL_DIR) -C build-dir=$(BUILD_DIR) \
		-C cmake.define.GRAMIAN_BUILD_TESTS=$(if $(filter test,$*),ON,OFF) \
		-C cmake.define.GRAMIAN_WERROR=$(WERROR) \
		$(if $(ISAS),-C cmake.define.GRAMIAN_ISAS=$(ISAS)) \
		$(if $(SANITIZE),-C cmake.build-type=Debug -C cmake.define.GRAMIAN_SANITIZE=$(SANITIZE))
	$(VENVS)/$*/bin/pip uninstall --quiet --quiet --yes gramian
	$(VENVS)/$*/bin/pip install --quiet $(WHEEL_DIR)/*.whl

# An environment holds the dependency group of its name. pip reads those since 25.1, but only uv
# can choose the oldest versions.
$(VENVS)/%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet 'pip>=25.1' $(if $(OLDEST),uv)
ifdef OLDEST
	$(@D)/bin/uv pip install --python $(@D) --resolution lowest-direct --upgrade --group $* \
		--compile-bytecode $(if $(filter test,$*),--requirements pyproject.toml --all-extras)
else
	$(@D)/bin/pip install --quiet --group $*
endif
	touch $@

clean:
	rm -rf build
