PYTHON ?= $(shell command -v python3.11 || command -v python3 || echo python)
BIN := .venv/bin

.PHONY: demo test lint bench faults messages lock openapi

demo: .venv/run.stamp
	@$(BIN)/wishub demo $(if $(PORT),--port $(PORT))

# DEPLOYMENT=production runs the same tests on PostgreSQL and Redis; see docs/development.md.
test: .venv/dev.stamp
	WISHUB_TEST_DEPLOYMENT=$(or $(DEPLOYMENT),embedded) $(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

# WisHub beside DBOS. BENCH names another benchmark; see docs/performance.md.
bench: .venv/dev.stamp
	@.ci/bench $(or $(BENCH),peers) $(ARGS)

# Kills each part of a production hub under load. ARGS=--short is the form that CI runs.
faults: .venv/dev.stamp
	$(BIN)/python -m benchmarks.faults $(ARGS)

# Collects the texts to translate and compiles the catalogues. Needs GNU gettext.
messages: .venv/dev.stamp
	$(BIN)/python manage.py makemessages --settings tests.settings --locale zh_Hans \
		--no-location --no-wrap --no-obsolete --ignore tests --ignore node_modules
	for po in apps/*/locale/*/LC_MESSAGES/django.po; do \
		sed -i.old '/^"POT-Creation-Date/d' $$po && rm $$po.old && msgfmt -c -o $${po%.po}.mo $$po || exit 1; \
	done

# Adds what is new to the API's baseline. With FORCE=1 it also accepts what breaks clients.
openapi: .venv/dev.stamp
	$(BIN)/python -m tests.support.openapi $(if $(filter 1,$(FORCE)),--force)

lock: .venv/dev.stamp
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "WisHub needs Python 3.11 or later. Name one with PYTHON=.")'
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing WisHub into .venv, which takes about a minute."
	@$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable .
	@touch $@

.venv/dev.stamp: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --quiet --python .venv --constraint requirements.lock --editable '.[dev]'
	@touch .venv/run.stamp $@
