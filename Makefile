# A short front for CMake. See the README for what each target is for.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
# Many tests keep a CPU busy, and start as many threads as there are CPUs.
TEST_JOBS ?= 2
# The distribution's own Python, for which its packages install pytest and mypy.
PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-print-directory
export PITVIPER = $(abspath $(BUILD))/pitviper

.PHONY: all configure setup demo unit test test-kernels bench lint install clean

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

test:
	@tools/install-packages build test
	@$(MAKE) all unit
	@cmake --build $(BUILD) -j $(JOBS) --target decode-lines
	$(PYTHON) -B -m pytest --numprocesses $(TEST_JOBS) $(PYTEST_FLAGS)

test-kernels:
	@tools/install-packages build test kernels
	@$(MAKE) all
	PYTHONPATH=tests $(PYTHON) -B tools/guest/run_guests.py $(GUESTS)

bench: all
	@tools/install-packages bench
	@cmake --build $(BUILD) -j $(JOBS) --target floor replay >/dev/null
	PYTHONPATH=tests $(PYTHON) -B bench/run.py $(SECTIONS)

lint: configure
	tools/lint $(BUILD)

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf $(BUILD)
