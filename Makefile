VERSION := $(strip $(shell cat .python-version 2>/dev/null))
ifeq ($(VERSION),)
$(error .python-version is missing or empty. Restore it with `git restore .python-version`)
endif

PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALLED := .venv/installed

# The version of a Python, such as 3.14, or nothing if it does not run.
version_of = $(shell $(1) -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null)

# The tests start many Pythons, and each would compile syncap again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test bench reference

run: $(INSTALLED)
	$(BIN)/syncap run

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -n logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# Needs SYNCAP_TEST_DATA; see docs/performance.md.
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

# Writes docs/configuration.md and luigi.cfg from the settings' definitions.
reference: $(INSTALLED)
	$(BIN)/python -m syncap.settings.reference

$(INSTALLED): setup.cfg pyproject.toml
	$(BIN)/pip install --quiet --editable ".[dev]"
	rm -f .venv/lib/python$(VERSION)/site-packages/syncap-luigi.pth
	touch $@

# Make .venv afresh if it is absent, lacks pip, or belongs to another Python.
ifneq ($(and $(wildcard $(BIN)/pip),$(call version_of,$(BIN)/python)),$(VERSION))
.PHONY: venv
$(INSTALLED): venv
venv:
	@test "$(call version_of,$(PYTHON))" = "$(VERSION)" || { \
	  echo "syncap needs Python $(VERSION), and '$(PYTHON)' is missing or is another version." \
	    "Install Python $(VERSION), or name it: make PYTHON=/path/to/python$(VERSION)" >&2; \
	  exit 1; }
	$(PYTHON) -m venv --clear .venv
endif
