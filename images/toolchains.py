"""The images of the rows, and Wine's: the user's own, or built by ctrun from a recipe."""

import hashlib
import io
import json
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

from ctrun.images.matrix import Row
from ctrun.images.settings import ImagesSettings
from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.docker.engine import DockerEngine

_RECIPES = files("ctrun.images").joinpath("recipes")
_SHARED = "tools"
_LOG_LINES = 15


@dataclass(frozen=True)
class ImageRecipe:
    name: str
    dockerfile: str
    bases: dict[str, str]
    """The images that it starts from, by the key of `[images]` that names each."""

    @property
    def tag(self) -> str:
        digest = hashlib.sha256(json.dumps([self.dockerfile, self.bases]).encode()).hexdigest()
        return f"ctrun/{self.name}:{digest[:12]}"


@dataclass(frozen=True)
class Toolchains:
    engine: DockerEngine
    settings: ImagesSettings
    notify: Callable[[str], None]

    def image_name(self, row: Row) -> str:
        return row.settings.image or self._recipe_of(row).tag

    def is_ready(self, row: Row) -> bool:
        return row.has_toolchain and self.engine.find_image(self.image_name(row)) is not None

    def provide(self, row: Row) -> str:
        """The id of the row's image, which is pulled or built if need be."""
        if row.settings.image:
            return str(self.engine.image(row.settings.image, f"rows.{row.name}.image")["Id"])
        recipe = self._recipe_of(row)
        try:
            return self._provide(recipe)
        except SetupError as error:
            raise SetupError(f"{error}{row.stand_in_advice}") from None

    def provide_wine(self) -> str:
        """The name of an image that runs Windows programs, which is built if need be."""
        recipe = self._recipe("wine")
        self._provide(recipe)
        return recipe.tag

    def _recipe_of(self, row: Row) -> ImageRecipe:
        assert row.settings.recipe
        return self._recipe(row.settings.recipe)

    def _recipe(self, name: str) -> ImageRecipe:
        dockerfile = _RECIPES.joinpath(f"{name}.Dockerfile").read_text()
        keys = map(str.lower, re.findall(r"^ARG (\w+)", dockerfile, re.MULTILINE))
        bases = {
            key: self._recipe(key).tag if key == _SHARED else getattr(self.settings, key)
            for key in keys
        }
        return ImageRecipe(name, dockerfile, bases)

    def _provide(self, recipe: ImageRecipe) -> str:
        if not self.engine.find_image(recipe.tag):
            for key, image in recipe.bases.items():
                if key == _SHARED:
                    self._provide(self._recipe(key))
                else:
                    self.engine.image(image, f"images.{key}")
            self.notify(f"Building the image {recipe.tag}. This is done once, and takes minutes.")
            self._build(recipe)
        return str(self.engine.image(recipe.tag, "[images]")["Id"])

    def _build(self, recipe: ImageRecipe) -> None:
        log: deque[str] = deque(maxlen=_LOG_LINES)
        with self.engine.explaining():
            for event in self.engine.api.build(
                fileobj=io.BytesIO(recipe.dockerfile.encode()),
                tag=recipe.tag,
                buildargs={key.upper(): image for key, image in recipe.bases.items()},
                network_mode=self.settings.network,
                rm=True,
                forcerm=True,
                decode=True,
            ):
                text = re.sub(r"\x1b\[\d*m", "", event.get("stream", "") + event.get("error", ""))
                log.extend(f"| {line}" for line in text.splitlines() if line.strip())
                if "error" in event:
                    advice = "Check base and network in [images]: the recipe fetches packages."
                    raise SetupError(
                        "\n".join([f"cannot build the image {recipe.tag}:", *log, advice])
                    )
