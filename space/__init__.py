"""The Gradio app: a page (`studio`) and endpoints (`api`) over the same painter, styles and lessons."""

import os

ZERO_GPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
if ZERO_GPU:
    import spaces  # noqa: F401  It must come before diffusers, which probes CUDA when it is imported.
