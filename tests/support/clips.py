"""Small clips, made and read with PyAV."""

from fractions import Fraction

import av
import numpy as np

TICK = Fraction(1, 1000)


def write_clip(file, frames, times=None, codec="libx264", turn=0, beep_at=None, sound="aac", **settings):
    """`frames` are uint8 RGB, and `times` in milliseconds. `turn` is the rotation tag. `beep_at` is in seconds."""
    times = times or range(0, 100 * len(frames), 100)
    options = {"libx264": {"crf": "10"}, "libx265": {"crf": "10", "x265-params": "log-level=none"}}.get(codec)
    with av.open(str(file), "w") as output:
        output.metadata["location"] = "+48.8600+002.3266/"
        height, width = frames[0].shape[:2]
        video = output.add_stream(codec, 10, options, width=width, height=height, time_base=TICK)
        for name, value in settings.items():
            setattr(video.cctx, name, value)
        if turn:
            video.set_display_rotation(turn)
        if beep_at is not None:
            audio = output.add_stream(sound, 48_000 if sound == "libopus" else 44_100, layout="mono")
            clock = np.arange(audio.cctx.sample_rate * (times[-1] + 100) // 1000) / audio.cctx.sample_rate
            wave = 0.5 * np.sin(2000 * np.pi * clock) * ((clock >= beep_at) & (clock < beep_at + 0.1))
            samples = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
            samples.sample_rate, samples.pts = audio.cctx.sample_rate, 0
            output.mux([*audio.encode(samples), *audio.encode(None)])
        for pixels, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame.pts, frame.time_base = time, TICK
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
    return file


def read_clip(file):
    """Its frames as integers, and their times in milliseconds."""
    with av.open(str(file)) as clip:
        frames = list(clip.decode(video=0))
    return [x.to_ndarray(format="rgb24").astype(int) for x in frames], [round(1000 * x.time) for x in frames]


def beep_time(file):
    with av.open(str(file)) as clip:
        for frame in clip.decode(audio=0):
            if (loud := abs(frame.to_ndarray()[0]) > 0.2).any():
                return frame.time + loud.argmax() / frame.sample_rate
