"""The settings of the embedding model. They were chosen on held-out training photos; see docs/reference/figures.md.

Likeness is a cosine rescaled so that unrelated photos are at 0 and equal ones at 1, whatever the encoder.
"""

from dataclasses import dataclass, field

from tagweave.contexts.mixture import MixtureOptions


@dataclass(frozen=True)
class TrainingOptions:
    kernel_sharpness: float = 1.2  # the kernel is exp(this * (similarity - 1)); accuracy is flat from 0.8 to 2
    ridge: float = 0.15  # less favours rare tags in a photo's top five, more favours each tag's ranking of photos
    global_landmarks: int = 4096  # bounds the global model, so that training time is linear in the photos
    group_landmarks: int = 512  # a group up to this size is solved exactly
    global_tags: int = 10_000  # the most used; a rarer tag is known to its groups alone
    group_tags: int = 2000  # the most used in the group
    scatter_shrinkage: float = 1.0  # identity added to the within-group scatter, whose mean variance is 1
    usual_tightness: float = 0.6  # similarity of a photo to its nearest in a usual group
    usual_tightness_photos: float = 3  # how many photos that counts for, so that a group of one has a tightness
    # A tag reaches a little beyond the usual similarity of one of its examples to the nearest other.
    reach_slack: float = 0.05
    same_subject: float = 0.78  # any tag reaches this far; two dogs of one breed come to about 0.75
    same_subject_photos: int = 2  # how many examples that counts for, so that a new tag starts narrow
    usual_affinity: float = -4.0  # of a tag's word to a photo with that tag; it counts for one photo


@dataclass(frozen=True)
class MatchingOptions:
    shortlist_size: int = 8
    mixture: MixtureOptions = field(default_factory=lambda: MixtureOptions(sharpness=30))
    # Closeness is the album's mean similarity to its nearest photos in the group, less half the group's tightness.
    full_closeness: float = 0.3  # scores 1; the median for an album of the group itself
    min_score: float = 0.25  # albums score lower against their own group: none in Corel-5K, 3% in Flickr groups


@dataclass(frozen=True)
class ScoringOptions:
    group_share: float = 0.55  # of a fully matched group; more gains little, and costs more when the group is wrong
    # A model is trusted with a photo according to the photo's similarity to its nearest landmark.
    unfamiliar_similarity: float = 0.2  # not at all: one pair of unrelated photos in thirty comes this near
    familiar_similarity: float = 0.45  # fully
    album_credit: float = 0.15  # added to a photo's similarity to a group that its album matches fully
    # A photo's lag is how much nearer its nearest landmark of all is than its nearest in the group. The group's say
    # falls from all to none between the two values.
    photo_lags: tuple[float, float] = 0.15, 0.4
    album_lags: tuple[float, float] = 0.015, 0.045  # of the median; in an album of the group itself, it is mostly 0
    # Between these margins over a tag's reach, the cap that keeps its probability under a half is lifted.
    reach_margins: tuple[float, float] = -0.03, 0.03
    # The logistic regression from the evidence for a tag to its probability.
    ridge_knee: float = 0.1  # ridge outputs count linearly below this and logarithmically above
    ridge_weight: float = 2.7
    affinity_weight: float = 0.65  # on the word's affinity, less its usual one to photos with the tag
    bias: float = -5.4
