"""The page, and the settings that it is served with."""

import gradio as gr

from space import pick

KEEP_UPLOADS = 900  # seconds


def build() -> gr.Blocks:
    with gr.Blocks(title="ctlgan-hub", analytics_enabled=False, delete_cache=(60, KEEP_UPLOADS)) as page:
        gr.Markdown("# ctlgan-hub\nYour photo as a painting or a drawing. The models are for non-commercial use.")
        pick.build()
    return page.queue(max_size=32)


def launch(host: str | None = None, port: int | None = None, block: bool = True) -> gr.Blocks:
    """Serve the page: on loopback, unless `host` or the `GRADIO_SERVER_NAME` that a Space sets says otherwise."""
    page = build()
    page.launch(
        server_name=host,
        server_port=port,
        max_file_size="50mb",
        run_history=False,
        prevent_thread_lock=not block,
        theme=gr.themes.Soft(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
    )
    return page
