# make check-runtimes    run the Python tests on each supported version of CPython
#
# micromamba installs the versions from conda-forge into build/pythons, once. Set STACKTOP_PYTHONS
# to colon-separated paths to test those interpreters instead. A "t" marks a free-threaded build.

PYTHON_VERSIONS ?= 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14t

.PHONY: check-runtimes
check-runtimes: setup-test
	$(Q)$(MAKE) $(AGAIN) $(BUILD)/stacktop $(BENCH_PROGRAMS)
	$(Q).make/with-pythons $(BUILD) '$(PYTHON_VERSIONS)' \
		$(PYTHON) -m pytest -n 2 $(wildcard tests/e2e/test_python*.py) $(PYTEST_FLAGS)
