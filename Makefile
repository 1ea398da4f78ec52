# A short front for CMake. See the README for what each target is for.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
# Many tests keep a CPU busy, and start as many threads as there are CPUs.
TEST_JOBS ?= 2
# The distribution's own Python, for which its packages install pytest and mypy.
PYTHON ?= /usr/bin/python3
# Which tests run: pytest's -m, and the files if not all.
MARKERS =
FILES =
PYTEST = $(PYTHON) -B -m pytest --numprocesses $(TEST_JOBS) -m '$(MARKERS)' $(PYTEST_FLAGS)
MAKEFLAGS += --no-print-directory
export PITVIPER = $(abspath $(BUILD))/pitviper

.PHONY: all configure setup demo unit integration test test-all test-stock test-kernels test-apps
.PHONY: test-runtimes test-systemd test-threads soak fuzz bench lint static dist test-dist install install-py-spy clean

all: configure
	@cmake --build $(BUILD) -j $(JOBS)

configure:
	@for tool in $${CC:-cc} cmake pkg-config; do command -v $$tool >/dev/null || { \
	    echo "$$tool is missing. On Debian or Ubuntu, 'make setup' installs all that is needed." >&2; \
	    exit 1; }; done
	@cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS) >/dev/null

setup:
	@tools/install-packages build

demo:
	@tools/install-packages build demo
	@$(MAKE) all
	$(BUILD)/pitviper record -o $(BUILD)/demo.html --rate 500 -- $(PYTHON) examples/recommend.py
	@echo "Open $(abspath $(BUILD))/demo.html in a browser."

unit: configure
	@cmake --build $(BUILD) -j $(JOBS) --target unit-tests
	$(BUILD)/unit-tests

integration: all
	@cmake --build $(BUILD) -j $(JOBS) --target decode-lines
	$(PYTEST) $(FILES)

# Every test, each on three Pythons at most: see tests/integration/matrix.py.
test test-stock: MARKERS = not matrix
test:
	@tools/install-packages build test
	@$(MAKE) unit integration MARKERS='$(MARKERS)'

test-all:
	@$(MAKE) test MARKERS=
	@$(MAKE) test-stock MARKERS=

# What `make test` would run on the machine's own Pythons, but for the newer ones of the matrix.
test-stock: AREAS = collector core detection jit linked_frames locals native stacks tasks threads truth
test-stock:
	@tools/install-packages build test
	@PITVIPER_STOCK=1 $(MAKE) integration MARKERS='$(MARKERS)' FILES='$(AREAS:%=tests/integration/test_%.py)'

test-kernels:
	@tools/install-packages build test kernels $(if $(findstring arm64,$(GUESTS)),cross arm64-guest)
	@$(MAKE) all
	PYTHONPATH=tests $(PYTHON) -B tools/guest/run_guests.py $(GUESTS)

test-apps:
	@tools/install-packages build test apps
	@$(MAKE) all
	$(PYTEST) -rfP tests/integration/applications.py tests/integration/array_leaks.py \
		tests/integration/servers_and_bundles.py tests/integration/hung_jobs.py \
		tests/integration/heaps_of_applications.py tests/integration/frameworks.py \
		tests/integration/event_loops.py

test-runtimes:
	@tools/install-packages build test
	@$(MAKE) all
	$(PYTEST) $(addprefix tests/integration/,java_versions.py ruby_versions.py node_versions.py)

test-systemd:
	@tools/install-packages build test systemd
	@$(MAKE) all
	$(PYTEST) --numprocesses 0 tests/integration/under_systemd.py

test-threads:
	@tools/install-packages build test
	@$(MAKE) all BUILD=$(BUILD)/threads CMAKE_FLAGS=-DPITVIPER_SANITIZE_THREADS=ON
	@cmake --build $(BUILD)/threads -j $(JOBS) --target unit-tests
	PYTHON=$(PYTHON) tools/test-threads $(BUILD)/threads --numprocesses $(TEST_JOBS) $(PYTEST_FLAGS)

soak:
	@tools/install-packages build test
	@$(MAKE) all
	$(PYTEST) -rfsP tests/integration/soak.py

# A short run that is the same each time, or with FUZZ_SECONDS a search by coverage.
fuzz: FUZZ_BUILD = $(BUILD)/$(if $(FUZZ_SECONDS),fuzz,sanitized)
fuzz: FUZZ_FLAGS = $(if $(FUZZ_SECONDS),-DCMAKE_C_COMPILER=clang -DPITVIPER_FUZZ=ON,-DPITVIPER_SANITIZE=ON)
fuzz:
	@tools/install-packages build fuzz
	@$(MAKE) all
	@$(MAKE) configure BUILD=$(FUZZ_BUILD) CMAKE_FLAGS="$(FUZZ_FLAGS)"
	@cmake --build $(FUZZ_BUILD) -j $(JOBS) --target fuzzers
	PYTHONPATH=tests $(PYTHON) -B tests/fuzz/run.py --build $(FUZZ_BUILD) --jobs $(JOBS) \
	    $(FUZZ_SECONDS:%=--seconds %) $(FUZZ_TARGETS)

bench: all
	@tools/install-packages bench
	@cmake --build $(BUILD) -j $(JOBS) --target replay >/dev/null
	PYTHONPATH=tests $(PYTHON) -B bench/run.py $(SECTIONS)

lint: configure
	tools/lint $(BUILD)

static: configure
	@cmake --build $(BUILD) -j $(JOBS) --target pitviper-static

dist:
	@tools/install-packages build dist cross
	@$(MAKE) all
	@$(MAKE) static
	@tools/dist/make-dist $(BUILD)

test-dist: dist
	@tools/install-packages test-dist
	$(PYTEST) tests/integration/artefacts.py

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

install-py-spy: link = $(DESTDIR)$(PREFIX)/bin/py-spy
install-py-spy: install
	@[ "$$(readlink '$(link)')" = pitviper ] || ln -sT pitviper '$(link)' || { \
	    echo "To have pitviper answer to py-spy, remove that file or choose another PREFIX." >&2; \
	    exit 1; }

clean:
	rm -rf $(BUILD)
