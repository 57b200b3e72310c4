"""The line for painting clips. One is painted at a time, in a thread that ends when its visitor has left."""

import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

from gradio.utils import get_upload_folder

from ctlgan_hub import CtlganError, Look
from ctlgan_hub.pictures.clips import Clip
from ctlgan_hub.pipelines.framing import Framing
from space import disk, limits
from space.memory import Memory
from space.painter import Style
from space.words import file_name, sentence


def read_clip(file: str | None) -> Clip:
    """An upload that is whole, and within the limits."""
    clip = Clip(disk.needed(file, "a clip"))
    width, height = clip.size
    if clip.frames < 2:
        fault = "is a still picture: paint it as a photo"
    elif round(clip.seconds) > limits.CLIP_SECONDS:
        fault = f"lasts {clip.seconds:.0f} s, and the limit is {limits.CLIP_SECONDS} s: trim it"
    elif clip.frames > limits.CLIP_FRAMES:
        fault = f"has {clip.frames} frames, and the limit is {limits.CLIP_FRAMES}: trim it"
    elif max(clip.size) > limits.CLIP_SIDE:
        fault = f"is {width} x {height} px, and the limit is {limits.CLIP_SIDE} px a side: export it smaller"
    else:
        return clip
    raise CtlganError(f"{clip.file} {fault}")


class _Stopped(Exception):
    """Its message is the job's last status."""


class Job:
    """`status` and `done` tell how it is going. Once it has `ended`, it has a `file`, has `failed`, or was stopped."""

    def __init__(self) -> None:
        self.status, self.done, self.watched = "Starting…", 0.0, time.monotonic()
        self.file, self.failed, self.stopping, self.ended = "", False, False, threading.Event()

    @property
    def running(self) -> bool:
        return not self.ended.is_set()

    def go_on(self, status: str, done: float = 0) -> None:
        """Raises if it should not."""
        if self.stopping:
            raise _Stopped("Stopped.")
        if time.monotonic() - self.watched > limits.CLIP_UNWATCHED:
            raise _Stopped("Stopped, since the page was closed or lost its connection.")
        self.status, self.done = status, done


class Clips:
    def __init__(self) -> None:
        self._running: dict[str, Job] = {}
        self._latest: Memory[Job] = Memory(limits.RECORDS, 1, limits.KEEP_PHOTOS)
        self._joining, self._painting = threading.Lock(), threading.Lock()

    def watch(self, visitor: str) -> Job | None:
        """The visitor's latest job, which goes on only for as long as they keep asking."""
        if job := self._running.get(visitor):
            job.watched = time.monotonic()
            return job
        job = self._latest.get(visitor, "clip")
        return None if job and job.file and not disk.holds(job.file) else job

    def start(self, visitor: str, source: str | None, name: str, style: Style, framing: Framing, look: Look) -> Job:
        """`name` is the style's."""
        with limits.turn(limits.painters):
            clip = read_clip(source)
        # This also refuses bad options now, and not after the wait.
        if max(style.video_painter(clip.size, framing, look).size) > limits.CLIP_SIZE:
            framing = replace(framing, size=limits.CLIP_SIZE)
        with self._joining:
            if visitor in self._running:
                raise CtlganError("you are already painting a clip: stop it first")
            if len(self._running) >= limits.CLIPS:
                raise CtlganError("too many people are painting clips just now: try again in a few minutes")
            self._running[visitor] = job = Job()
            self._latest.put(visitor, "clip", job)
        threading.Thread(target=self._run, args=(visitor, job, clip, name, style, framing, look), daemon=True).start()
        return job

    def stop(self, visitor: str) -> None:
        if job := self._running.get(visitor):
            job.stopping = True

    def forget(self, visitor: str) -> None:
        """Stop it, and show it no more."""
        with self._joining:
            self.stop(visitor)
            self._latest.forget(visitor, "clip")

    def _run(self, visitor: str, job: Job, clip: Clip, name: str, style: Style, framing: Framing, look: Look) -> None:
        try:
            while not self._painting.acquire(timeout=0.2):
                job.go_on("Waiting for another visitor's clip to end…")
            try:
                painted = _paint(job, clip, style, framing, look)
            finally:
                self._painting.release()
            job.file = disk.save(painted, file_name(str(clip.file), name, ".mp4"))
            job.status, job.done = f"Painted {clip.frames} frames in {name}.", 1
        except _Stopped as why:
            job.status = str(why)
        except Exception as error:
            job.status, job.failed = sentence(error), True
        with self._joining:
            if job.file and not job.stopping:
                self._latest.put(visitor, "clip", job)  # anew, so that it lasts as long as its file
            del self._running[visitor]
        job.ended.set()


def _paint(job: Job, clip: Clip, style: Style, framing: Framing, look: Look) -> bytes:
    job.go_on("Starting…")
    began = time.monotonic()

    def on_frame(done: int, total: int) -> None:
        if done > limits.CLIP_FRAMES:  # a packet can hold several
            raise CtlganError(f"{clip.file} has more frames than the limit of {limits.CLIP_FRAMES}: trim it")
        left = (time.monotonic() - began) * max(total - done, 0) / done
        job.go_on(f"Frame {done} of {total}, about {left:.0f} s left.", done / total)

    with tempfile.TemporaryDirectory(dir=get_upload_folder()) as scratch:  # where even a crash's remains are swept
        source, target = disk.needed(str(clip.file)), Path(scratch, "clip.mp4")
        style.pipeline.paint_video(source, target, on_frame=on_frame, **vars(framing), **vars(look))
        return target.read_bytes()
