"""One way to save and to push, for models, bases and pipelines."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from PIL import Image

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.files import staged_file
from ctlgan_hub.hub.cards import Card, model_card
from ctlgan_hub.hub.folders import CARD, is_zip, staged, staged_models
from ctlgan_hub.hub.options import refuse_others
from ctlgan_hub.hub.push import PUSH_OPTIONS, Version, push


class Shareable:
    """A subclass says which files it is stored as, and what its card shows."""

    card: ClassVar[Card] = Card()
    replaces_models: ClassVar[bool] = False  # whether a save removes every model that the folder held

    @property
    def facts(self) -> Mapping[str, Any]:
        """For the card: about, credit, origin, recipe and metrics."""
        raise NotImplementedError

    def write(self, folder: Path, half: bool) -> None:
        """Put the files that a saved folder and a repo both hold into an empty folder."""
        raise NotImplementedError

    def write_overview(self, folder: Path) -> None:
        """Put in what describes a saved folder. A repo has its own card in its place."""
        (folder / CARD).write_text(model_card(type(self).__name__, self.card, self.facts), encoding="utf-8")

    def card_picture(self) -> Image.Image | None:
        """What it makes of the example faces or of random codes, and never of a user's photo."""
        return None

    def save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        *,
        half: bool = False,
        is_main_process: bool = True,
        push_to_hub: bool = False,
        repo_id: str | None = None,
        **options: Any,
    ) -> Version | None:
        """Save into a folder or, if the name ends in `.zip`, as one file. A save that fails changes nothing.

        Args:
            half: Store the weights as fp16.
            is_main_process: If False, do nothing, as all but one of the processes of a run should.
            push_to_hub: Then push to `repo_id`, with the `options` of `push`, and give the version.
        """
        if push_to_hub and not repo_id:
            raise CtlganError("push_to_hub=True needs repo_id=, such as org/ctlgan-mine")
        refuse_others(options, PUSH_OPTIONS)
        if not is_main_process:
            return None
        if is_zip(place := Path(save_directory)):
            with staged_file(place) as scratch:
                self.save_pretrained(unpacked := scratch.with_name("unpacked"), half=half)
                Path(shutil.make_archive(str(unpacked), "zip", unpacked)).replace(scratch)
        else:
            with (staged_models if self.replaces_models else staged)(place) as scratch:
                self.write(scratch, half)
                self.write_overview(scratch)
        return self.push_to_hub(repo_id, half=half, **options) if push_to_hub and repo_id else None

    def push_to_hub(self, repo_id: str, **options: Any) -> Version:
        """Upload it as a new tagged version, private unless `private=False`. Takes the options of `push`."""
        return push(self, repo_id, **options)
