"""Settings: what they are, and how they are read."""

from probekeeper.settings.loading import load_settings
from probekeeper.settings.model import Policy, Settings

__all__ = ["Policy", "Settings", "load_settings"]
