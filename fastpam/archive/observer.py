"""How long work tells its caller what is happening. The library itself prints nothing."""

from fastpam.errors import AudioError


class Observer:
    """Stops at the first failure and ignores the rest; subclasses do otherwise."""

    def failed(self, message: str) -> None:
        """A file, or part of one, could not be analysed. Returning lets the work go on."""
        raise AudioError(message)

    def note(self, message: str) -> None:
        """Something was odd, but nothing is lost."""

    def planned(self, audio_s: float) -> None:
        """So much audio is about to be analysed."""

    def advance(self, audio_s: float) -> None:
        """So much more has been. Called from any thread."""
