"""The sentences that say how a score was measured."""

from sam3d.scans.truth.annotations import Truth

EDITED = "The labels were edited after the run."


def corrections(pin_count: int, min_confidence: float) -> str:
    """What a user's hand added to the method's own result; empty if nothing."""
    sentences = []
    if pin_count:
        pins = "1 pin is" if pin_count == 1 else f"{pin_count} pins are"
        sentences.append(f"{pins} in force, so the result is corrected by hand.")
    if min_confidence:
        sentences.append(f"Instances of confidence under {min_confidence:g} are unlabelled.")
    return " ".join(sentences)


def protocol(truth: Truth, *remarks: str) -> str:
    return " ".join(filter(None, [truth.protocol, *remarks]))
