PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test bench reference

run: $(INSTALLED)
	$(BIN)/luigi --module pipeline RunAll

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

# Needs SYNCAP_TEST_DATA; see docs/performance.md.
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

# Writes docs/configuration.md and luigi.cfg from the settings' definitions.
reference: $(INSTALLED)
	$(BIN)/python -m syncap.settings.reference

# An editable install leaves out data files, so the .pth file is copied as a wheel would.
$(INSTALLED): setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	cp pipeline/syncap-luigi.pth .venv/lib/python*/site-packages/
	touch $@
