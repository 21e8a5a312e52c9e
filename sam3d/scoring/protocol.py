"""The sentences that say how a score was measured."""

from sam3d.scans.truth.annotations import Truth

EDITED = "The labels were edited after the run."


def corrections(pin_count: int, min_confidence: float) -> str:
    """The sentences on pins and least confidence, which alter the method's own result; or ""."""
    sentences = []
    if pin_count:
        pins = "1 pin is" if pin_count == 1 else f"{pin_count} pins are"
        sentences.append(f"{pins} in force, so the result is corrected by hand.")
    if min_confidence:
        sentences.append(f"Instances of confidence under {min_confidence:g} are unlabelled.")
    return " ".join(sentences)


def protocol(truth: Truth, *remarks: str) -> str:
    """The ground truth's own sentence on what is void, followed by `remarks`."""
    return " ".join(filter(None, [truth.protocol, *remarks]))
