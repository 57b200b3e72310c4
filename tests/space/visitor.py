"""What a visitor does and sees in the browser."""

import io
import time
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from PIL import Image
from playwright.sync_api import expect

PATIENCE = 90  # seconds


def difference(first, second):
    """The mean, in grey levels."""
    return np.abs(
        np.asarray(first.convert("RGB"), float) - np.asarray(second.convert("RGB").resize(first.size), float)
    ).mean()


def _picture_at(address):
    return Image.open(io.BytesIO(Path(unquote(address.partition("=")[2])).read_bytes()))


class Visitor:
    def __init__(self, page, folder):
        self.page, self.folder, self.find = page, folder, page.locator

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            self.page.wait_for_timeout(50)

    def settle(self):
        """Until no action is under way and no picture is missing."""
        expect(self.find("#studio main[aria-busy=false]:not(:has([data-act][aria-busy=true]))")).to_be_visible()

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def choose(self, **values):
        """Tabs, tiles and faces."""
        for name, value in values.items():
            self.find(f"[name={name}][value='{value}']").click()

    def more(self):
        self.find("#more summary").click()

    def upload(self, where, *files):
        self.find(f"input#{where}").set_input_files(files)

    def send(self, kind, where, file):
        """Drop or paste a file."""
        script = """(node, [kind, name, bytes]) => {
            const data = new DataTransfer(), how = { bubbles: true, composed: true, cancelable: true };
            data.items.add(new File([new Uint8Array(bytes)], name));
            node.dispatchEvent(kind === "drop"
                ? new DragEvent(kind, { ...how, dataTransfer: data })
                : new ClipboardEvent(kind, { ...how, clipboardData: data }));
        }"""
        self.find(where).evaluate(script, [kind, file.name, list(file.read_bytes())])

    def shown(self, selector):
        address = self.find(selector).get_attribute("src")
        return address and _picture_at(address)

    def watch(self, selector):
        """From now on, note each picture that it shows."""
        script = """node => {
            const note = () => node.src && seen.add(node.getAttribute("src"));
            window.seen = new Set(), note();
            new MutationObserver(note).observe(node, { attributes: true });
        }"""
        self.find(selector).evaluate(script)

    def watched(self):
        return [*map(_picture_at, self.page.evaluate("[...seen]"))]

    def sees(self, selector, wanted):
        """Until a PNG is `wanted` pixel for pixel, or a JPEG is as near as one gets."""

        def same():
            picture = self.shown(selector)
            return picture and difference(picture, wanted) <= (3 if picture.format == "JPEG" else 0)

        self.until(same)

    def download(self, name, within=None):
        with self.page.expect_download() as started:
            self.button(name, within).click()
        started.value.save_as(file := self.folder / started.value.suggested_filename)
        return file

    def teach(self, artwork, name):
        """Until the first step."""
        self.choose(tab="teach")
        self.upload("artworks", artwork)
        self.page.get_by_label("Name").fill(name)
        self.button("Teach").click()
        expect(self.find("#status")).to_contain_text("s left")

    def stop(self):
        self.button("Stop and keep").click()
        expect(self.find("#status")).to_contain_text("Learned in")
