"""Where `session.frames` stood in 0.1.0."""

from labelsieve.session.frames import Rebuild, write_frame

__all__ = ["Rebuild", "write_frame"]
