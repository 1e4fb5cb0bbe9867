# Each target sets up what it lacks, then calls CMake and the tools.
#
#   make demo       runs the catalogue's ops with their gradients
#   make test       lint, test-cpp, test-python, test-julia, test-embedding and test-install
#   make test-all   the same, long runs of random ops, every mode and GPU, more installations
#   make fuzz       random ops on all cores; SEEDS=first:end and BACKENDS=cpu,emulated,cuda choose
#   make wheel      builds the wheel and the source archive into dist/
#   make compat     tests that wheel under old and new PyTorch, JAX and NVRTC; ARGS picks some
#   make sanitize   on a GPU: the tests that use it, under compute-sanitizer
#   make bench      prints the benchmark's tables and draws its chart; ARGS=--help lists options
#   make format     formats the code, and writes docs/catalogue.md

VENV ?= .venv
BUILD ?= build/release
JOBS ?= $(shell nproc)
SEEDS ?= 1000:2000
BACKENDS ?= cpu
# Other versions format differently, and find other things.
CLANG_FORMAT ?= clang-format-14
CLANG_TIDY ?= clang-tidy-22
JULIA ?= $(or $(shell command -v julia),build/julia/bin/julia)

python := $(abspath $(VENV))/bin/python
with_opgraft := PYTHONPATH=$(abspath $(BUILD))/python $(python)
c_files = $(shell find bench capi examples jit templates tests -regextype egrep -regex '.*\.(c|cpp|h|cuh)')
# Empty without a GPU.
driver_major := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: \([0-9]*\).*/\1/p')
every_backend := cpu,emulated$(driver_major:%=,cuda)
toolkit := $(wildcard $(or $(CUDA_HOME),/usr/local/cuda))
# They are not in the build. Without a toolkit, only those that include no header of CUDA's.
c_programs = $(shell grep $(if $(toolkit),-l include,-L '<cuda') $(filter %.c,$(c_files)))

# Through ccache, with one name for the compiler and the sources at one relative path, a wheel or a
# trial installation compiles nothing again.
export CXX
export CCACHE_BASEDIR := $(CURDIR)
# Without these, it caches nothing that uses a precompiled header.
export CCACHE_SLOPPINESS := pch_defines,time_macros,include_file_mtime,include_file_ctime
export SKBUILD_BUILD_DIR := build/wheel
export CMAKE_CXX_COMPILER_LAUNCHER := ccache
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

# Packages come without bytecode, and each process that a test starts would compile it again.
unexport PYTHONDONTWRITEBYTECODE

# Steps share the build folder and the environment, so they take turns, unless both are ready.
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif
side_by_side = --no-print-directory --output-sync=target SIDE_BY_SIDE=1
already_built = --assume-old=configure-tests --assume-old=library --assume-old=test-programs

.PHONY: demo test test-all test-cpp test-python test-julia test-embedding test-install wheel \
        fuzz plant-faults compat sanitize bench lint format library configure-tests test-programs \
        test-tools test-every-gpu test-every-mode random-tests

demo: library $(VENV)/has-core $(if $(driver_major),$(if $(toolkit),,$(VENV)/has-nvrtc))
	$(with_opgraft) examples/demo.py

# Two steps at a time, since parts of each use only one core.
test:
	@$(MAKE) -j 2 $(side_by_side) test-programs test-tools
	@$(MAKE) -j 2 $(side_by_side) $(already_built) \
	  lint test-install test-embedding test-julia test-cpp test-python

test-all: test plant-faults
	OPGRAFT_TEST_PLACEMENTS=2 $(MAKE) fuzz SEEDS=1000:1200 BACKENDS=$(every_backend)
	@$(MAKE) -j $(JOBS) $(side_by_side) test-every-gpu test-every-mode
	$(with_opgraft) -m pytest -q -n $(JOBS) -m slow
	$(python) -m pytest -q -n $(JOBS) tests/install -m slow

test-every-gpu:
	OPGRAFT_TEST_EVERY_GPU=1 OPGRAFT_TEST_BACKENDS=reference $(ctest) -R backends

test-every-mode:
	OPGRAFT_TEST_EVERY_MODE=1 $(ctest) -R backends

test-tools:
	@$(MAKE) SIDE_BY_SIDE= $(VENV)/has-test $(VENV)/has-lint $(VENV)/has-wheel $(JULIA)

# Without a toolkit, the tests take NVRTC from the wheel that came with PyTorch.
with_nvrtc = CUDA_HOME=$(or $(toolkit),$(wildcard $(abspath $(VENV))/lib/*/site-packages/nvidia/cu13))
ctest = $(with_nvrtc) ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error

test-cpp: test-programs $(VENV)/has-test
	$(ctest)

# torch.compile builds against Python's headers.
test-python: library $(VENV)/has-test
	@tools/need python3-dev
	$(with_opgraft) -m pytest -q -n $(JOBS) $(ARGS)

test-julia: library $(JULIA)
	OPGRAFT_LIBRARY=$(abspath $(BUILD))/libopgraft.so OPGRAFT_CACHE_DIR=$(abspath $(BUILD))/kernels \
	  $(JULIA) -O0 --compile=min -t 2 --startup-file=no --project=bindings/julia \
	  bindings/julia/test/runtests.jl

test-embedding: library $(JULIA) $(VENV)/has-test
	@tools/need abigail-tools pkg-config
	OPGRAFT_BUILD=$(abspath $(BUILD)) JULIA=$(abspath $(JULIA)) $(python) -m pytest -q tests/embedding

test-install: wheel $(VENV)/has-lint $(VENV)/has-test
	$(python) -m pytest -q -n $(JOBS) tests/install

fuzz: random-tests $(if $(findstring cuda,$(BACKENDS)),$(if $(toolkit),,$(VENV)/has-test))
	$(with_nvrtc) python3 tests/cpp/random/fuzz.py $(BUILD)/tests/cpp/test_random \
	  --backends $(BACKENDS) --seeds $(SEEDS) --jobs $(JOBS)

# Shows that random ops catch ten mistakes in the derivatives and the scheduler.
plant-faults: random-tests
	python3 -B tests/cpp/random/plant_faults.py $(BUILD) --jobs $(JOBS)

random-tests: configure-tests
	@tools/need python3
	cmake --build $(BUILD) --target test_random

# auditwheel tags the wheel with the oldest glibc that it runs on.
wheel: $(VENV)/has-wheel
	@tools/need g++ cmake ninja-build ccache
	rm -rf dist $(SKBUILD_BUILD_DIR)
	$(python) -m build --quiet --sdist --wheel
	PATH="$(dir $(python)):$$PATH" $(python) -m auditwheel repair -w dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl

compat: wheel $(VENV)/has-compat
	$(python) tests/versions/matrix.py dist/*.whl $(ARGS)

# To show a Python backtrace the sanitizer keeps frames alive, which tests of lifetimes notice. Tests
# of huge tensors and of many calls would take hours.
sanitize: test-programs $(VENV)/has-test
	for tool in memcheck racecheck; do \
	  under="compute-sanitizer --tool $$tool --error-exitcode 1 --show-backtrace device"; \
	  OPGRAFT_TEST_BACKENDS=cuda $$under $(BUILD)/tests/cpp/test_backends && \
	  PYTHONPATH=$(abspath $(BUILD))/python $$under --kernel-name 'regex=_kernel[0-9]+$$' \
	    $(python) -m pytest -q -m 'gpu and not slow' -k 'not huge_tensors and not test_memory' || exit; \
	done

bench: library $(VENV)/has-bench
	@tools/need python3-dev
	$(with_opgraft) -m bench --json $(BUILD)/bench.json --chart $(BUILD)/bench.svg $(ARGS)

# mypy reads PyTorch's types.
lint: configure-tests $(VENV)/has-lint $(VENV)/has-test
	@tools/need $(CLANG_FORMAT) $(CLANG_TIDY)
	@$(CLANG_FORMAT) --dry-run --Werror $(c_files)
	$(python) -m ruff format --check
	$(python) -m ruff check
	$(python) -m mypy
	@$(python) tools/tidy.py --clang-tidy $(CLANG_TIDY) --build $(BUILD) --jobs $(JOBS) \
	  $(filter %.cpp,$(c_files))
	@$(CLANG_TIDY) --quiet $(c_programs) -- -std=gnu99 -Icapi $(toolkit:%=-isystem %/include)

format: $(VENV)/has-lint
	@tools/need $(CLANG_FORMAT)
	@$(CLANG_FORMAT) -i $(c_files)
	$(python) -m ruff check --select I --fix
	$(python) -m ruff format
	$(python) tools/catalogue.py > docs/catalogue.md

library: $(BUILD)/build.ninja
	cmake --build $(BUILD) --target opgraft

test-programs: configure-tests
	cmake --build $(BUILD)

configure-tests: $(BUILD)/build.ninja
	@tools/need doctest-dev
	cmake $(BUILD) -DOPGRAFT_TESTS=ON --log-level=WARNING

$(BUILD)/build.ninja:
	@tools/need g++ cmake ninja-build ccache
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING

# Debian has no Julia.
build/julia/bin/julia:
	@command -v micromamba >/dev/null || { echo 'Please install Julia, or micromamba.' >&2; exit 1; }
	micromamba create -y -q -p $(abspath build/julia) -c conda-forge julia=1.12

packages-core :=  cffi numpy
packages-nvrtc := nvidia-cuda-nvrtc$(if $(filter 12,$(driver_major)),-cu12)
packages-wheel := auditwheel build patchelf
packages-compat := uv
packages-lint := ruff mypy types-cffi
packages-test := $(packages-core) torch torchvision jax tensorflow-cpu array-api-strict \
                 matplotlib pytest pytest-xdist scipy transformers
packages-bench := $(packages-core) torch torchvision matplotlib scipy transformers \
                  'jax$(if $(driver_major),[cuda13])'

$(VENV)/has-%: tools/constraints.txt | $(VENV)/pyvenv.cfg
	$(python) -m pip install -q --no-compile -c $< $(packages-$*)
	@touch $@

$(VENV)/pyvenv.cfg:
	@tools/need python3-venv
	python3 -m venv $(VENV)
