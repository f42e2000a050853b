"""One folder a task: its types, metrics, controls, plots and simulator."""
