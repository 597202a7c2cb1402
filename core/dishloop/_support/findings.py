"""What a conformance check reports, for a culture and for a rig."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    check: str
    passed: bool
    detail: str
