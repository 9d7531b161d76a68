"""Results and settings as strict JSON."""

import json
import math
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd


def to_json(value: Any, indent: int | None = None, ascii: bool = False) -> str:
    return json.dumps(plain(value), ensure_ascii=ascii, allow_nan=False, indent=indent)


def plain(value: Any) -> Any:
    """Built-in types only: tables become rows, NaN null, and infinity the text "inf"."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(inner) for inner in value]
    if isinstance(value, datetime | np.datetime64):
        return None if pd.isna(value) else pd.Timestamp(value).isoformat()
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
