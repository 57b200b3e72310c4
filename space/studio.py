"""The page, and the settings that it is served with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from ctlgan_hub import Inversion
from space import disk, draw, limits, pick, shelf, teach
from space.widgets import PRIVATE, picture, tiles

_HEADER = "<h1>Portrait studio</h1><p>Your photo as a painting or a drawing, in our styles or one that you teach.</p>"
_NOTICE = (
    f"Photos are deleted from this server after {limits.KEEP_PHOTOS // 60} minutes, and your styles after "
    f"{limits.KEEP_STYLES // 60}. The models are for non-commercial research use."
)


def build(base: str = "", styles: Sequence[str] = (), inversion: Inversion | None = None, **training: Any) -> gr.Blocks:
    """`base` replaces the built-in base and its styles, `styles` join every gallery, and `training` goes to `adapt`."""
    shelf.stock(base, styles, inversion or Inversion())
    disk.take_over()
    gr.set_static_paths([pick.EXAMPLES])  # served from where they are, so that no sweep can take them
    examples = sorted(map(str, pick.EXAMPLES.iterdir()))

    def example(event: gr.SelectData) -> str:
        return examples[event.index]

    with gr.Blocks(title="ctlgan-hub", analytics_enabled=False, fill_width=True) as page:
        gr.HTML(_HEADER, elem_id="header")
        added = gr.Textbox(label="Style", visible=False)
        with gr.Row(elem_id="studio"):
            with gr.Column(scale=1, min_width=230):
                photo = picture(examples[0], label="Your photo", elem_id="photo")
                shown = tiles("examples", "Example photos", value=examples, columns=4)
                shown.select(example, None, photo, **PRIVATE)
            with gr.Column(scale=4, min_width=300), gr.Tabs():
                with gr.Tab("Pick a style"):
                    adopt = pick.build(page, photo, added)
                with gr.Tab("Teach a style") as tab:
                    adopt(teach.build(page, tab, photo, added, training | {"base": base}))
                with gr.Tab("Draw") as tab:
                    draw.build(tab, photo)
        gr.Markdown(_NOTICE, elem_id="notice")
    return page.queue(max_size=limits.QUEUE)


def launch(host: str | None = None, port: int | None = None, block: bool = True, **options: Any) -> gr.Blocks:
    """Serve the page: on loopback, unless `host` or the `GRADIO_SERVER_NAME` that a Space sets says otherwise.

    Takes the `options` of `build`.
    """
    page = build(**options)
    theme = gr.themes.Default(
        primary_hue="orange",
        secondary_hue="stone",
        neutral_hue="stone",
        radius_size="lg",
        font=["system-ui"],
        font_mono=["monospace"],
    )
    page.launch(
        server_name=host,
        server_port=port,
        max_file_size=limits.UPLOAD_BYTES,
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        footer_links=["api"],
        prevent_thread_lock=True,
        quiet=True,
        theme=theme.set(
            button_primary_background_fill="*primary_700",
            slider_color="*primary_700",
            body_text_color_subdued="*neutral_500",
        ),
        css_paths=Path(__file__).with_name("studio.css"),
    )
    if block:
        print(f"The app is at {page.local_url}", flush=True)
        page.block_thread()
    return page
