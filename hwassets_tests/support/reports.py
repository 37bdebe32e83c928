"""Reads a report without a browser."""

import base64
import gzip
import json
import re


def report_blocks(lab):
    found = re.findall(r'data-block="([^"]*)">([^<]*)<', (lab / "reports/report.html").read_text())
    return {name: json.loads(gzip.decompress(base64.b64decode(text))) for name, text in found}
