"""Makes values fit for JSON."""

import json
import math
from decimal import Decimal


def json_value(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else str(value)  # JSON has no inf or nan
    if value is None or isinstance(value, str | int):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def json_text(value: object) -> str:
    return json.dumps(json_value(value), indent=1)
