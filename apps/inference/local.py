"""Embeddings from a model in this process, through the `embeddings` extra."""

import os
import threading
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.conf import settings

from apps.inference.errors import ModelError

_FOLDER_FILES = ("onnx/model.onnx", "model.onnx", "**/*.onnx")


class LocalModel:
    def __init__(self, name: str) -> None:
        self._name, self._lock = name, threading.Lock()
        self._model: Any = None

    @property
    def is_loaded(self) -> bool:
        return self._model is not None

    def embed(self, texts: Sequence[str], *, is_query: bool) -> list[list[float]]:
        try:
            with self._lock:
                self._model = self._model or self._load()
            embed = self._model.query_embed if is_query else self._model.passage_embed
            return [vector.tolist() for vector in embed(texts, batch_size=4)]
        # The downloader, the tokenizer and the runtime share no narrower class.
        except Exception as error:
            raise ModelError(f"The model {self._name} cannot be used: {error}") from None

    def _load(self) -> Any:
        folder, file, options = Path(self._name).expanduser(), _FOLDER_FILES[0], {}
        if folder.is_dir():
            files = [path for pattern in _FOLDER_FILES for path in sorted(folder.glob(pattern))]
            if not files:
                raise ModelError("its folder holds no .onnx file.")
            file, options = str(files[0].relative_to(folder)), {"specific_model_path": str(folder)}
        elif folder.is_absolute() or self._name.startswith("."):
            raise ModelError("there is no such folder.")

        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        known = {model["model"].lower() for model in TextEmbedding.list_supported_models()}
        if self._name.lower() not in known:
            # The size is only a description; vectors are as long as the model makes them.
            source = ModelSource(hf=self._name)
            TextEmbedding.add_custom_model(self._name, PoolingType.MEAN, True, source, 0, file)
        downloads = os.environ.get("FASTEMBED_CACHE_PATH") or settings.WISHUB_DATA_DIR / "models"
        # Half of the cores stay free for requests.
        threads = max(1, (os.cpu_count() or 1) // 2)
        warnings.filterwarnings("ignore", "The model .* now uses mean pooling")
        return TextEmbedding(self._name, str(downloads), threads, **options)  # type: ignore[arg-type]
