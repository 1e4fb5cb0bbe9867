# Each target sets up what it lacks, then calls CMake and the tools.
#
#   make demo          runs the catalogue's ops with their gradients
#   make test          the product's tests: test-cpp, -python, -embedding and -julia
#   make check         lint, test-address, test-threads and test-install; needs Clang 22 and micromamba
#   make test-all      both, and more random ops, every mode and GPU, and more installations
#   make julia         fetches Julia with micromamba; without one, `make test` leaves its tests out
#   make compare-code  fails if the generated source differs from that of the commit BASE
#   make fuzz          random ops on all cores; SEEDS=first:end and BACKENDS=cpu,emulated,cuda choose
#   make fuzz-inputs   libFuzzer on the parser, bundles, the cache's loader and C calls, SECONDS each
#   make test-aarch64  cross-compiles the library, and runs its CPU tests under qemu
#   make wheel         builds the wheel, the source archive and the C library's tarball into dist/
#   make compat        tests that wheel under old and new PyTorch, JAX and NVRTC; ARGS picks some
#   make sanitize      on a GPU: the tests that use it, under compute-sanitizer
#   make bench         prints the benchmark's tables and draws its chart; ARGS=--help lists options
#   make collect       times placements on this machine, for `make fit`; ARGS=--help lists options
#   make fit           fits the cost model to those times, and prints its regret; needs no GPU
#   make format        formats the code, and writes docs/catalogue.md

VENV ?= .venv
BUILD ?= build/release
JOBS ?= $(shell nproc)
SEEDS ?= 1000:2000
BACKENDS ?= cpu
SECONDS ?= 600
SEED_STEP ?= 7
TIMES ?= $(BUILD)/times.jsonl

# Other versions format differently, and find other things.
CLANG_FORMAT ?= clang-format-14
CLANG_TIDY ?= clang-tidy-22
# For the sanitizers and libFuzzer.
CLANG_VERSION ?= 22
# Empty without Julia.
JULIA ?= $(shell command -v julia || command -v $(CURDIR)/build/julia/bin/julia)

python := $(abspath $(VENV))/bin/python
with_opgraft := PYTHONPATH=$(abspath $(BUILD))/python $(python)
c_files = $(shell find bench capi examples jit templates tests -regextype egrep -regex '.*\.(c|cpp|h|hpp|cuh)')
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
already_built = $(addprefix --assume-old=,configure-tests library fit-library test-programs \
                                          instrumented-programs)

.PHONY: demo test check test-all julia test-cpp test-python test-julia test-embedding test-install \
        wheel fuzz plant-faults compare-code compat sanitize bench lint format library \
        configure-tests test-programs check-environment test-every-gpu \
        test-every-mode random-tests test-address test-threads instrumented-programs fuzz-inputs \
        fuzzers test-aarch64 collect fit fit-library

demo: library $(VENV)/has-core $(if $(driver_major),$(if $(toolkit),,$(VENV)/has-nvrtc))
	$(with_opgraft) examples/demo.py

# Two steps at a time, since parts of each use only one core; but those that use a GPU take turns.
# Julia comes last, so that a note about its absence is seen.
test:
	@$(MAKE) -j 2 $(side_by_side) test-programs $(VENV)/has-test
	@$(MAKE) -j $(if $(driver_major),1,2) $(side_by_side) $(already_built) \
	  test-cpp test-embedding test-python
	@$(MAKE) $(side_by_side) $(already_built) test-julia

# The longest step starts first, and the others follow one another beside it.
check:
	@$(MAKE) -j 2 $(side_by_side) instrumented-programs check-environment
	@$(MAKE) -j 2 $(side_by_side) $(already_built) test-address lint test-threads test-install

# Each reaches what no smaller op is known to: flags that the lanes of a vector scatter to one place,
# a product whose factors change with its loop's name, and so many choices of a tile's axes that
# trying them all nears the limit of effort.
rare_seeds := 5731 20600 21026

test-all: julia test check plant-faults
	OPGRAFT_TEST_PLACEMENTS=2 $(MAKE) fuzz SEEDS=1150:1500 BACKENDS=$(every_backend)
	for seed in $(rare_seeds); do \
	  OPGRAFT_TEST_PLACEMENTS=2 $(MAKE) fuzz SEEDS=$$seed BACKENDS=$(every_backend) || exit; done
	@$(MAKE) -j $(JOBS) $(side_by_side) test-every-gpu test-every-mode
	$(with_opgraft) -m pytest -q -n $(JOBS) -m slow
	$(python) -m pytest -q -n $(JOBS) tests/install -m slow

test-every-gpu:
	OPGRAFT_TEST_EVERY_GPU=1 OPGRAFT_TEST_BACKENDS=reference $(ctest) -R backends

test-every-mode:
	OPGRAFT_TEST_EVERY_MODE=1 $(ctest) -R backends

# One pip at a time.
check-environment:
	@$(MAKE) SIDE_BY_SIDE= $(VENV)/has-test $(VENV)/has-lint $(VENV)/has-wheel

# Without a toolkit, the tests take NVRTC from the wheel that came with PyTorch.
with_nvrtc = CUDA_HOME=$(or $(toolkit),$(wildcard $(abspath $(VENV))/lib/*/site-packages/nvidia/cu13))
ctest_in = $(with_nvrtc) ctest --test-dir $(1) -j $(JOBS) --output-on-failure --no-tests=error
ctest = $(call ctest_in,$(BUILD))

# The C++ tests on the release build. Only these use a GPU, whose driver the sanitizers upset.
test-cpp: test-programs $(VENV)/has-test
	$(ctest)

# Some tests ask for absurd amounts of memory, and some fork among threads.
sanitizer_options := allocator_may_return_null=1:external_symbolizer_path=$(shell command -v addr2line)
sanitized := CUDA_VISIBLE_DEVICES= ASAN_OPTIONS=$(sanitizer_options) \
             TSAN_OPTIONS=$(sanitizer_options):die_after_fork=0:report_thread_leaks=0:halt_on_error=1

# The same under AddressSanitizer and UndefinedBehaviorSanitizer. Emulated kernels always run under
# those, so they are left to test-cpp. Random ops take ten times as long here, so few are drawn.
test-address: instrumented-programs $(VENV)/has-test
	$(sanitized) OPGRAFT_TEST_BACKENDS=reference,cpu OPGRAFT_TEST_SEED_STEP=$(SEED_STEP) \
	  $(call ctest_in,build/address) -E coverage

# Those that start threads, under ThreadSanitizer.
test-threads: instrumented-programs $(VENV)/has-test
	$(sanitized) $(call ctest_in,build/thread) -C threads -R '^(capi|exiting|threads)$$'

# torch.compile builds against Python's headers.
test-python: library fit-library $(VENV)/has-test
	@tools/need python3-dev
	$(with_opgraft) -m pytest -q -n $(JOBS) $(ARGS)

test-julia: library
ifeq ($(JULIA),)
	@echo 'The Julia tests were left out: there is no julia on the PATH. `make julia` fetches one.'
else
	OPGRAFT_LIBRARY=$(abspath $(BUILD))/libopgraft.so OPGRAFT_CACHE_DIR=$(abspath $(BUILD))/kernels \
	  $(JULIA) -O0 --compile=min -t 2 --startup-file=no --project=bindings/julia \
	  bindings/julia/test/runtests.jl
endif

test-embedding: library $(VENV)/has-test
	@tools/need abigail-tools pkg-config
	OPGRAFT_BUILD=$(abspath $(BUILD)) JULIA=$(JULIA) $(with_opgraft) -m pytest -q tests/embedding

test-install: wheel $(VENV)/has-lint $(VENV)/has-test
	$(python) -m pytest -q -n $(JOBS) tests/install tests/tools

fuzz: random-tests $(if $(findstring cuda,$(BACKENDS)),$(if $(toolkit),,$(VENV)/has-test))
	$(with_nvrtc) python3 tests/cpp/random/fuzz.py $(BUILD)/tests/cpp/test_random \
	  --backends $(BACKENDS) --seeds $(SEEDS) --jobs $(JOBS)

fuzz-inputs: fuzz-parser fuzz-bundle fuzz-cache fuzz-calls

# The corpus grows from run to run. A finding is saved beside it, and the program replays that file.
fuzz-%: fuzzers
	@mkdir -p build/fuzzer/$*
	$(sanitized) build/fuzzer/tests/cpp/fuzzers/fuzz_$* -max_total_time=$(SECONDS) -timeout=60 \
	  -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=build/fuzzer/$*- \
	  build/fuzzer/$* $(if $(filter parser,$*),templates/ops)

fuzzers: build/fuzzer/build.ninja
	cmake --build build/fuzzer --target fuzzers

# Shows that random ops catch fourteen mistakes in the derivatives and the scheduler.
plant-faults: random-tests
	python3 -B tests/cpp/random/plant_faults.py $(BUILD) --jobs $(JOBS)

random-tests: configure-tests
	@tools/need python3
	cmake --build $(BUILD) --target test_random

# A refactoring leaves the generated source as it was. ARGS=--help lists the options.
compare-code: configure-tests $(VENV)/has-test
	$(if $(BASE),,$(error Name the commit to compare with, as in `make compare-code BASE=HEAD`))
	cmake --build $(BUILD) --target opgraft print_cases
	$(python) tools/compare_code.py $(BASE) --build $(BUILD) $(ARGS)

# Clusters run RHEL 8, whose glibc is 2.28. auditwheel fails if the library needs a later one.
portable_tools := $(CURDIR)/build/manylinux/bin/$(shell uname -m)-conda-linux-gnu
conda_machine := $(subst x86_64,64,$(shell uname -m))
portable := CC=$(portable_tools)-gcc CXX=$(portable_tools)-g++

wheel: $(VENV)/has-wheel $(portable_tools)-g++
	@tools/need cmake ninja-build ccache
	rm -rf dist $(SKBUILD_BUILD_DIR)
	$(portable) $(python) -m build --quiet --sdist --wheel
	PATH="$(dir $(python)):$$PATH" $(python) -m auditwheel repair -w dist --only-plat \
	  --plat manylinux_2_28_$(shell uname -m) dist/*-linux_*.whl
	rm dist/*-linux_*.whl
	$(portable) cmake -S . -B build/tarball -G Ninja --log-level=WARNING -DCMAKE_INSTALL_LIBDIR=lib
	cmake --build build/tarball --target package
	mv build/tarball/*.tar.gz dist

# Its `specs` would have every library look for others in this folder.
$(portable_tools)-g++:
	@command -v micromamba >/dev/null || { echo 'Please install micromamba.' >&2; exit 1; }
	micromamba create -y -q -p $(abspath build/manylinux) -c conda-forge \
	  gxx_linux-$(conda_machine)=13 sysroot_linux-$(conda_machine)=2.28
	sed -i 's/%{!static:-rpath [^}]*}//' build/manylinux/lib/gcc/*/*/specs

# Under qemu a test cannot load this machine's NVRTC or its compiler's output, start itself again,
# fork among threads, limit its memory or get huge pages.
not_under_qemu := \
  --source-file-exclude='*nvrtc*,*cuda_context*,*host_compiler*,*process_test*,*fork_and_exit*,*exhaustion*,*huge_pages*' \
  --test-case-exclude='*NVRTC*,*need no GPU,*no real atomically*,any name works*,a failing compiler*,*cap on memory*,*forked child*'

# Kernels are compiled by the cross compiler too, and run in the same emulated process.
test-aarch64: library $(VENV)/has-test
	@tools/need g++-aarch64-linux-gnu qemu-user doctest-dev
	CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ cmake -S . -B build/aarch64 -G Ninja \
	  --log-level=WARNING -DOPGRAFT_TESTS=ON -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
	cmake --build build/aarch64
	printf '%s\n' backends random capi derive lang passes reference runtime schedule | \
	  QEMU_LD_PREFIX=/usr/aarch64-linux-gnu CC=$(CURDIR)/tools/aarch64-cc \
	  OPGRAFT_CACHE_DIR=$(CURDIR)/build/aarch64/tests/cpp/kernel_cache \
	  OPGRAFT_TEST_BACKENDS=reference,cpu OPGRAFT_TEST_SEED_STEP=$(SEED_STEP) xargs -P $(JOBS) -I {} \
	  qemu-aarch64 build/aarch64/tests/cpp/test_{} --test-suite-exclude=coverage $(not_under_qemu)
	$(with_opgraft) -m pytest -q tests/embedding/test_standalone.py -k aarch64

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

collect: fit-library $(VENV)/has-bench
	$(with_opgraft) -m bench.fit.collect $(TIMES) $(ARGS)

fit: fit-library $(VENV)/has-fit
	$(with_opgraft) -m bench.fit $(TIMES) $(ARGS)

# mypy reads PyTorch's types.
lint: configure-tests $(VENV)/has-lint $(VENV)/has-test
	@tools/need $(CLANG_FORMAT) $(CLANG_TIDY)
	@$(CLANG_FORMAT) --dry-run --Werror $(c_files)
	$(python) -m tools.layers
	$(python) -m ruff format --check
	$(python) -m ruff check
	$(python) -m mypy
	@$(python) -m tools.tidy --clang-tidy $(CLANG_TIDY) --build $(BUILD) --jobs $(JOBS) \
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

fit-library: configure-tests
	cmake --build $(BUILD) --target opgraft_fit

test-programs: configure-tests
	cmake --build $(BUILD) --target all opgraft_fit

instrumented-programs: configure-tests build/address/build.ninja build/thread/build.ninja
	cmake --build $(BUILD) --target opgraft
	cmake --build build/address
	cmake --build build/thread --target test_capi exiting test_runtime

flags-address := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
flags-fuzzer := $(flags-address) -fsanitize=fuzzer-no-link
# The tests have an `operator new` of their own.
flags-thread := -O0 -fsanitize=thread -fno-sanitize-link-c++-runtime

$(patsubst %,build/%/build.ninja,address fuzzer thread): build/%/build.ninja:
	@tools/need clang-$(CLANG_VERSION) libclang-rt-$(CLANG_VERSION)-dev g++ cmake ninja-build \
	  ccache doctest-dev
	CC=clang-$(CLANG_VERSION) CXX=clang++-$(CLANG_VERSION) cmake -S . -B $(@D) -G Ninja \
	  --log-level=WARNING -DOPGRAFT_TESTS=ON -DCMAKE_C_FLAGS_RELEASE='$(flags-$*)' \
	  -DOPGRAFT_TEST_KERNELS=$(abspath $(BUILD))/tests/cpp/kernel_cache \
	  -DCMAKE_CXX_FLAGS_RELEASE='$(flags-$*) -gline-tables-only -Wno-deprecated-declarations'

configure-tests: $(BUILD)/build.ninja
	@tools/need doctest-dev
	cmake $(BUILD) -DOPGRAFT_TESTS=ON --log-level=WARNING

$(BUILD)/build.ninja:
	@tools/need g++ cmake ninja-build ccache
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING

# Debian has no Julia.
julia:
ifeq ($(JULIA),)
	@command -v micromamba >/dev/null || { echo 'Please install Julia, or micromamba.' >&2; exit 1; }
	micromamba create -y -q -p $(abspath build/julia) -c conda-forge julia=1.12
endif

packages-core :=  cffi numpy
packages-nvrtc := nvidia-cuda-nvrtc$(if $(filter 12,$(driver_major)),-cu12)
packages-wheel := auditwheel build patchelf
packages-compat := uv
packages-fit := $(packages-core) scipy
packages-lint := ruff mypy types-cffi types-pygments
packages-test := $(packages-core) torch torchvision jax tensorflow-cpu array-api-strict \
                 matplotlib onnx onnxscript pytest pytest-xdist scipy transformers torch-geometric \
                 babi ipykernel jupyter-client pygments
packages-bench := $(packages-core) torch torchaudio torchvision matplotlib scipy transformers \
                  torch-geometric 'jax$(if $(driver_major),[cuda13])'

$(VENV)/has-%: tools/constraints.txt | $(VENV)/pyvenv.cfg
	$(python) -m pip install -q --no-compile -c $< $(packages-$*)
	@touch $@

$(VENV)/pyvenv.cfg:
	@tools/need python3-venv
	python3 -m venv $(VENV)
