"""The sentences that say how a score was measured."""

from sam3d.scans.truth.annotations import Truth

EDITED = "The labels were edited after the run."
RANKED = "Predictions are ranked by their confidences."


def corrections(pin_count: int, min_confidence: float, edit_count: int = 0) -> str:
    """The sentences on what alters the method's own result: pins, least confidence and edits."""
    sentences = []
    if pin_count:
        pins = "1 pin is" if pin_count == 1 else f"{pin_count} pins are"
        sentences.append(f"{pins} in force, so the result is corrected by hand.")
    if min_confidence:
        sentences.append(f"Instances of confidence under {min_confidence:g} are unlabelled.")
    if edit_count:
        edits = "1 edit" if edit_count == 1 else f"{edit_count} edits"
        sentences.append(f"The labels include {edits} by hand.")
    return " ".join(sentences)


def protocol(truth: Truth, *remarks: str) -> str:
    """The ground truth's own sentence on what is void, followed by `remarks`."""
    return " ".join(filter(None, [truth.protocol, *remarks]))
