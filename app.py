"""The Space's entry point: `python app.py`."""

from space.studio import launch

if __name__ == "__main__":
    launch()
