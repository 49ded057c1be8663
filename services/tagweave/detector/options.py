"""Every option of the detector. Each record stands beside the code that reads it, and explains its defaults."""

from dataclasses import dataclass, field

from tagweave.detector.exemplars.cache import CacheOptions
from tagweave.detector.exemplars.propagation import PropagationOptions
from tagweave.detector.exemplars.recognition import RecognitionOptions
from tagweave.detector.fusion import FusionOptions
from tagweave.detector.paper.search import PaperOptions
from tagweave.detector.search import SearchOptions


@dataclass(frozen=True)
class DetectorOptions:
    """The servicer builds one and hands each part its own record."""

    search: SearchOptions = field(default_factory=SearchOptions)
    # A recommendation needs the best few tagged copies of an object, and not every one.
    recommendation: SearchOptions = field(
        default_factory=lambda: SearchOptions(
            shortlist=40, crowded=32, meaning_shortlist=24, fusion=FusionOptions(enough_certain=3)
        )
    )
    propagation: PropagationOptions = field(default_factory=PropagationOptions)
    recognition: RecognitionOptions = field(default_factory=RecognitionOptions)
    cache: CacheOptions = field(default_factory=CacheOptions)
    paper: PaperOptions = field(default_factory=PaperOptions)
