"""Checks a receipt's envelope with securesystemslib, and prints its statement."""

import base64
import json
import sys
from pathlib import Path

from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

receipt, key_id = sys.argv[1:]
public = base64.b64decode(key_id.removeprefix("ed25519:")).hex()
envelope = Envelope.from_dict(json.loads(Path(receipt).read_bytes().splitlines()[-1]))
envelope.verify([SSlibKey(key_id, "ed25519", "ed25519", {"public": public})], 1)
sys.stdout.buffer.write(envelope.payload)
