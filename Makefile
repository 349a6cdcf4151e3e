PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 3 --dist worksteal
# The tests of queries and transactions, which also run on PostgreSQL.
DATABASE_TESTS := corpus data_lifecycle db handoffs/test_actions.py handoffs/test_stale_answers.py \
	$(addprefix pipeline/test_,email_flow.py loop_detection.py scheduler.py tool_tasks.py) \
	$(addprefix web/api/test_,approvals.py conversations.py erasure.py)

# The tests start many interpreters, and each would otherwise compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-services pins

demo: .venv/installed
	$(BIN)/deskhand demo

test: .venv/installed-dev
	$(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Dovecot, PostgreSQL, PgBouncer, Chromium and llama.cpp, which .ci/run installs.
test-services: .venv/installed-dev
	$(PYTEST) -m 'dovecot or browser or postgres or llama'
	$(PYTEST) --postgres $(addprefix tests/bot/,$(DATABASE_TESTS))

# Needs uv.
pins:
	uv pip compile -q --upgrade --universal --python-version 3.15 --no-header --no-annotate pyproject.toml -o requirements.txt
	uv pip compile -q --upgrade --universal --python-version 3.15 --no-header --no-annotate pyproject.toml --extra dev \
		-c requirements.txt -o requirements-dev.txt

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Deskhand needs Python 3.15 or later. Name one, as in: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.txt -e .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
