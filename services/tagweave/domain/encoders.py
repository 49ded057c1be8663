"""The table of encoders.

To add one, give it a row here and a module of the same name in `features/encoders/`, with the functions that
`features/encoders/architecture.py` lists. `TAGWEAVE_ENCODER` and `tagweave models fetch` follow the table.
"""

from dataclasses import dataclass

from tagweave.domain.errors import InvalidArgument


@dataclass(frozen=True, kw_only=True)
class EncoderSpec:
    name: str  # also its module's; it has no hyphen, since that divides the parts of a version
    repository: str  # on Hugging Face, with model.safetensors
    revision: str
    megabytes: int  # of the download
    reads_text: bool
    # The mean cosine between photos of different groups. It is not measured on the library, which may have one subject.
    unrelated_cosine: float = 0
    tokenizer_files: tuple[str, ...] = ("tokenizer.json",)  # in the repository, if it reads text
    # Raise this with any change to the graphs, the patches or the prompt: stored embeddings are named after it.
    recipe: int = 1

    @property
    def version(self) -> str:
        return f"{self.name}-{self.revision[:8]}-{self.recipe}"


ENCODERS = {
    spec.name: spec
    for spec in (
        EncoderSpec(
            name="siglip",
            repository="google/siglip-base-patch16-224",
            revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            megabytes=813,
            reads_text=True,
            unrelated_cosine=0.58,
            recipe=2,
        ),
        EncoderSpec(
            name="siglip2",
            repository="google/siglip2-base-patch16-224",
            revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
            megabytes=1535,
            reads_text=True,
            unrelated_cosine=0.60,
        ),
        EncoderSpec(
            name="dinov2",
            repository="facebook/dinov2-small",
            revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
            megabytes=88,
            reads_text=False,
            unrelated_cosine=0.02,
            recipe=2,
        ),
    )
}

DEFAULT_ENCODER = "siglip"
# Object search uses this one, whichever serves albums. A new version needs a new `token_grid_key` and index format.
TOKEN_ENCODER = "dinov2"
# The open-vocabulary detector, which works beside any encoder. A new version needs a new `proposals_key`.
PROPOSER = EncoderSpec(
    name="owlvit",
    repository="google/owlvit-base-patch32",
    revision="cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    megabytes=615,
    reads_text=True,
    tokenizer_files=("vocab.json", "merges.txt"),
)


def text_encoders() -> str:
    """For a message."""
    return " or ".join(name for name, spec in ENCODERS.items() if spec.reads_text)


def encoder_named(name: str) -> EncoderSpec:
    if name not in ENCODERS:
        raise InvalidArgument("encoder", f"{name!r} is not one of {', '.join(ENCODERS)}")
    return ENCODERS[name]
