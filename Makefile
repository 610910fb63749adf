# Each command makes its own virtual environment under build/. It needs only Python 3.11 or later
# and a C++20 compiler.
#
#   make demo                                  train on real and on generated data, beside libsvm
#   make test  [ARGS="-k kernels"]             C++ tests, Python tests and doctests
#   make lint                                  ruff, mypy, clang-format and clang-tidy
#   make docs                                  the manual, as a site in build/site
#   make bench DATA=folder [ARGS=--quick]      see docs/benchmark-method.md
#
# ISAS=avx2 builds one instruction set instead of all, and WERROR=ON makes warnings errors.

PYTHON ?= python3
WERROR ?= OFF

VENVS = build/venvs
BUILD_DIR = build/cmake$(if $(ISAS),-$(ISAS))
WHEEL_DIR = build/wheel
CPP_FILES = $(shell find src_cpp tests/cpp -name third_party -prune -o -name '*.[ch]pp' -print)
LINT = $(VENVS)/lint/bin

.PHONY: demo test docs bench lint lint-python lint-cpp clean
.PRECIOUS: $(VENVS)/%/ready
.NOTPARALLEL:

demo: install-demo
	$(VENVS)/demo/bin/python examples/demo.py

# Doctests run apart, since pytest's importlib mode would import the package's modules a second
# time. _core.py has none, and pytest objects to its replacing itself with the extension.
test: install-test
	$(VENVS)/build/bin/ctest --test-dir $(BUILD_DIR) --output-on-failure --no-tests=error
	$(VENVS)/test/bin/pytest --doctest-modules --pyargs gramian \
		--import-mode=append --ignore-glob='*/_core.py'
	$(VENVS)/test/bin/pytest $(ARGS)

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

# This always runs, and Ninja decides what is out of date. pip would keep an installed package of
# the same version, so the old one is removed.
install-%: $(VENVS)/build/ready $(VENVS)/%/ready
	rm -rf $(WHEEL_DIR)
	. $(VENVS)/build/bin/activate && pip wheel . --verbose --no-deps --no-build-isolation \
		--wheel-dir $(WHEEL_DIR) -C build-dir=$(BUILD_DIR) \
		-C cmake.define.GRAMIAN_BUILD_TESTS=$(if $(filter test,$*),ON,OFF) \
		-C cmake.define.GRAMIAN_WERROR=$(WERROR) \
		$(if $(ISAS),-C cmake.define.GRAMIAN_ISAS=$(ISAS))
	$(VENVS)/$*/bin/pip uninstall --quiet --quiet --yes gramian
	$(VENVS)/$*/bin/pip install --quiet $(WHEEL_DIR)/*.whl

# An environment holds the dependency group of its name. pip reads those since 25.1.
$(VENVS)/%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet 'pip>=25.1'
	$(@D)/bin/pip install --quiet --group $*
	touch $@

clean:
	rm -rf build
