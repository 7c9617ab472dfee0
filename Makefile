# A thin front for CMake. Each target first installs the Debian packages that it lacks.
BUILD ?= build
JOBS ?= $(shell nproc)
# Debian's own Python, which sees Debian's pytest and NumPy.
PYTHON ?= /usr/bin/python3

MAKEFLAGS += --no-print-directory
.PHONY: all demo test install deb clean

all:
	@packaging/get-packages build
	@test -f $(BUILD)/compile_commands.json || cmake -S . -B $(BUILD)
	@cmake --build $(BUILD) -j $(JOBS) --target manual

demo: all
	$(BUILD)/pinnace solve examples/heat.yaml -o results/heat

test: all
	@packaging/get-packages test
	@cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) --output-on-failure
	PINNACE_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q

install: all
	cmake --install $(BUILD)

deb: all
	@packaging/get-packages deb
	cd $(BUILD) && cpack

clean:
	rm -rf $(BUILD)
