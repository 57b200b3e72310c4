"""The page's link to the server, and the settings that it is served with."""

from typing import Any

import gradio as gr
from gradio.utils import get_space

from space import actions, disk, limits
from space.api import add_endpoints
from space.services import Services
from space.state import State
from space.view import PAGE, View
from space.words import sentence

WORK = 0.25  # seconds for which one render goes on starting pictures


def build(app: Services) -> gr.Blocks:
    disk.take_over()
    gr.set_static_paths([disk.EXAMPLES, disk.ARTWORKS])  # served from where they are, so that no sweep can take them

    def render(call: dict[str, Any], user: gr.OAuthProfile | None = None) -> dict[str, Any]:
        view = View(app, State.read(call["state"]), WORK if call["work"] else 0, call["work"] == "full")
        html = view.html(user.username if user else "")
        missing = "small" if "small" in view.missing else "full" if view.missing else ""
        running = view.running or view.filming
        return {"html": html, "state": view.state.model_dump(), "missing": missing, "running": running}

    def reflect(call: dict[str, Any]) -> dict[str, str | None]:
        """One frame of the mirror, or none to say that it has stopped."""
        try:
            state = State.read(call["state"])
            if call["frame"] is None:
                app.mirrors.close(state.visitor)
                return {}
            style = app.styles.find(state.visitor, state.style)
            return {"picture": app.mirrors.reflect(state.visitor, style, call["frame"])}
        except Exception as error:
            return {"error": sentence(error)}

    def act(call: dict[str, Any], login: gr.OAuthToken | None = None) -> actions.Reply:
        return actions.act(app, State.read(call["state"]), call["name"], call["given"], login.token if login else "")

    def act_in_queue(event: gr.EventData) -> actions.Reply:
        """Only an event of Gradio's queue tells ZeroGPU whose quota a lesson uses."""
        return act(event._data)

    with gr.Blocks(title="Portrait studio", analytics_enabled=False, fill_width=True) as page:
        studio = gr.HTML(
            js_on_load="".join((PAGE / name).read_text(encoding="utf-8") for name in ("page.js", "camera.js")),
            server_functions=[render, act, reflect],
            elem_id="studio",
            sheet=(PAGE / "page.css").read_text(encoding="utf-8"),
            most_bytes=limits.UPLOAD_BYTES,
            frame_side=limits.MIRROR_SIDE,
        )
        reply, private = gr.JSON(visible="hidden"), dict[str, Any](api_visibility="private", show_progress="hidden")
        queued = studio.submit(act_in_queue, None, reply, concurrency_limit=None, trigger_mode="multiple", **private)
        queued.success(None, reply, js="reply => window.onQueuedReply(reply)", **private)
        queued.failure(None, js="() => window.onQueuedReply()", **private)
        if get_space():  # anywhere else, it would sign every visitor in as the host
            gr.LoginButton(visible=False)  # for its routes, to which the page links
        add_endpoints(app)
    return page.queue(max_size=limits.QUEUE)


def launch(host: str | None = None, port: int | None = None, block: bool = True, **options: Any) -> gr.Blocks:
    """Serve the page: on loopback, unless `host` or the `GRADIO_SERVER_NAME` that a Space sets says otherwise.

    Takes the `options` of `Services`.
    """
    page = build(Services(**options))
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
        theme=gr.themes.Default(primary_hue="orange", neutral_hue="stone", font=["system-ui"], font_mono=["monospace"]),
        css_paths=PAGE / "around.css",
    )
    if block:
        print(f"The app is at {page.local_url}", flush=True)
        page.block_thread()
    return page
