"""The daily cycle: its steps, its guard and its workers. Each step is safe to repeat."""

from probekeeper.cycle import old_imports

old_imports.install()
