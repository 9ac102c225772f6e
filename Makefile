PYTHON ?= python$(file < .python-version)
TASK ?= tmaze
SEED ?= 0
OUT ?= exported/$(TASK).onnx
BIN := .venv/bin

# Values reach the shell through its environment, so that spaces and quotes in a path stay text.
export TASK SEED OUT DEMOS SIMULATED CALIBRATION

.PHONY: demo test lint export export-all

demo: .venv/.sim
	@$(BIN)/robot-sim tmaze $(if $(or $(DISPLAY),$(WAYLAND_DISPLAY)),--window) -- $(BIN)/robot-run --policy tmaze

test: lint
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

export: .venv/.train
	@$(BIN)/robot-train "$$TASK" --seed "$$SEED" $${DEMOS:+--demos "$$DEMOS"} \
		$${SIMULATED:+--simulated "$$SIMULATED"} $${CALIBRATION:+--calibration "$$CALIBRATION"}
	@$(BIN)/robot-export "checkpoints/$$TASK.pt" --out "$$OUT"

export-all:
	for task in tmaze grid grid-memory; do $(MAKE) export TASK=$$task OUT=exported/$$task.onnx || exit; done

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# One stamp for each extra.
.venv/.sim .venv/.train .venv/.dev: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
