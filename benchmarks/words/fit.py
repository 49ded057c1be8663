"""Fits the calibration of tagging from words for one encoder, and scores it on photos that the fit did not see."""

import argparse
import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from benchmarks.networks import fit_network, write_weights
from benchmarks.report import print_table
from benchmarks.words.samples import Sample, Sampler, digest_of
from tagweave.contexts import words as words_package
from tagweave.contexts.words.affinity import Background
from tagweave.contexts.words.calibration import Calibration, Traits, inputs
from tagweave.contexts.words.detections import detect
from tagweave.contexts.words.lexicon import Lexicon
from tagweave.contexts.words.scoring import WordModel, WordScorer
from tagweave.domain.encoders import DEFAULT_ENCODER, PROPOSER
from tagweave.domain.network import Network
from tagweave.domain.tags.vocabulary import built_in_vocabulary, concept_of, parents_of

_MODEL_LABELS = Path(__file__).with_name("model_labels.csv")
_TRAIT_PHOTOS = 150  # of each folder
_TRAIT_RIDGE = 0.05
_UNITS, _PENALTY = 10, 8
_SET_WEIGHT = 4  # of a label of the set, which has few words and all their labels, against a model's
_FOLDS = 4


@dataclass(frozen=True)
class Labelled:
    digest: str
    sample: Sample
    right: set[str]
    unsure: set[str]  # neither asked for nor wrong


@dataclass(frozen=True)
class Source:
    name: str
    words: Sequence[str]
    others: Lexicon  # those of them that are not built in
    photos: Sequence[Labelled]
    weight: float


def read_set(folder: Path, sampler: Sampler) -> Source:
    words = (folder / "words.txt").read_text(encoding="utf-8").splitlines()
    with (folder / "truth.csv").open(encoding="utf-8") as file:
        rows = [(folder / "photos" / row["photo"], row["tags"], row["small"]) for row in csv.DictReader(file)]
    photos = [Labelled(digest_of(path), sampler.photo(path), _tags(tags), _tags(small)) for path, tags, small in rows]
    others = sampler.words([word for word in words if not concept_of(word)])
    return Source(folder.name, words, others, photos, _SET_WEIGHT)


def read_model_labels(paths: Sequence[Path], sampler: Sampler) -> Source:
    """A photo is named by its bytes. A word that is not listed for it counts as wrong."""
    by_digest, photos = {digest_of(path): path for path in paths}, []
    with _MODEL_LABELS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if path := by_digest.get(row["sha256"]):
                right, unsure = (_with_parents(_tags(row[column])) for column in ("right", "unsure"))
                photos.append(Labelled(row["sha256"], sampler.photo(path), right, unsure - right))
    return Source("built-in words, model-labelled", built_in_vocabulary(), Lexicon.joined([]), photos, 1)


def fit_traits(built_in: Lexicon, samples: Sequence[Sample]) -> Traits:
    """No label is used."""
    cosines, levels = Background(built_in.vectors).measure(np.array([sample.embedding for sample in samples]))
    found = [detect(sample.proposals, built_in.detector_vectors) for sample in samples]
    strengths, lags = np.array([each.strengths for each in found]), np.array([each.lags for each in found])
    shares = levels.log_shares(cosines).mean(axis=0)
    detections = np.column_stack([strengths.mean(axis=0), strengths.std(axis=0), lags.mean(axis=0)])
    of_share = Ridge(_TRAIT_RIDGE).fit(built_in.vectors, shares)
    of_detections = Ridge(_TRAIT_RIDGE).fit(built_in.detector_vectors, detections)
    both = np.column_stack([shares, detections])
    offsets = np.append(of_share.intercept_, of_detections.intercept_)
    return Traits(of_share.coef_[:, None], of_detections.coef_.T, offsets, np.array([both.min(0), both.max(0)]))


def examples(model: WordModel, source: Source, photo: Labelled) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The network's inputs for each word that the photo's labels decide, and whether it is right."""
    embedding, proposals = photo.sample.embedding, photo.sample.proposals
    _, setting = model.measure(embedding, proposals)
    rows: dict[str, NDArray[np.float64]] = {}
    for words in (model.built_in, *([model.prepare(source.others)] if source.others.words else [])):
        shares = setting.levels.log_shares(words.lexicon.vectors @ embedding)
        found = detect(proposals, words.lexicon.detector_vectors)
        rows |= dict(zip(words.lexicon.words, inputs(shares, found, words.traits), strict=True))
    decided = [word for word in source.words if word not in photo.unsure]
    named = [concept.word if (concept := concept_of(word)) else word for word in decided]
    return np.array([rows[word] for word in named]), np.array([word in photo.right for word in decided])


def thinned_fit(measured: NDArray[np.float64], right: NDArray[np.bool_], weights: NDArray[np.float64]) -> Network:
    """Nearly all are plainly wrong, and one in ten of those stands for the rest."""
    plain = ~right & (measured[:, 0] < -7) & (measured[:, 1] < np.quantile(measured[:, 1], 0.8))
    kept = ~plain | (np.random.default_rng(0).random(len(right)) < 0.1)
    return fit_network(measured[kept], right[kept], (weights * np.where(plain, 10, 1))[kept], _UNITS, _PENALTY)


def calibrations(built_in: Lexicon, traits: Traits, sources: Sequence[Source]) -> Iterator[Calibration]:
    """One without each fold, and last the one from all photos."""
    model = WordModel(built_in, Calibration(traits, Network(*[np.empty(0)] * 4)))
    each = [(source, photo, *examples(model, source, photo)) for source in sources for photo in source.photos]
    measured, right = np.concatenate([row[2] for row in each]), np.concatenate([row[3] for row in each])
    counts = [len(row[3]) for row in each]
    weights = np.repeat([float(source.weight) for source, *_ in each], counts)
    folds = np.repeat([_fold(photo) for _, photo, *_ in each], counts)
    for fold in range(_FOLDS + 1):
        used = folds != fold
        yield Calibration(traits, thinned_fit(measured[used], right[used], weights[used]))


def figures(source: Source, models: Sequence[WordModel]) -> dict[str, str]:
    """Each photo is scored by the model of its fold."""
    scorers = [WordScorer(model, source.others, source.words) for model in models]
    chances = np.array([scorers[_fold(photo)].score(**vars(photo.sample)).chances for photo in source.photos])
    right = np.array([[word in photo.right for word in source.words] for photo in source.photos])
    decided = np.array([[word not in photo.unsure for word in source.words] for photo in source.photos])
    given = (chances >= 0.5) & decided
    averages = [
        average_precision_score(right[decided[:, word], word], chances[decided[:, word], word])
        for word in np.flatnonzero(right.sum(axis=0) >= 3)
    ]
    found = {
        "precision": (given & right).sum() / given.sum(),
        "recall": (given & right).sum() / right.sum(),
        "F": 2 * (given & right).sum() / (given.sum() + right.sum()),
        "MAP": np.mean(averages),
    }
    for low, high in ((0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1)):
        found[f"right, of those at {low} to {high}"] = right[decided & (low <= chances) & (chances < high)].mean()
    return {name: f"{value:.3f}" for name, value in found.items()}


def write(encoder_version: str, calibration: Calibration, sources: Sequence[Source], unlabelled: int) -> None:
    provenance = {
        "command": "python -m benchmarks.words.fit",
        "models": [encoder_version, PROPOSER.version],
        "labelled_photos": {source.name: len(source.photos) for source in sources},
        "unlabelled_photos": unlabelled,
    }
    path = Path(words_package.__file__).with_name("calibrations") / f"{encoder_version.partition('-')[0]}.json"
    write_weights(path, provenance, {part: vars(arrays) for part, arrays in vars(calibration).items()})


def _tags(text: str) -> set[str]:
    return set(filter(None, text.split(";")))


def _with_parents(words: set[str]) -> set[str]:
    return words.union(*map(parents_of, words))


def _fold(photo: Labelled) -> int:
    return int(photo.digest, 16) % _FOLDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with photos/, words.txt and truth.csv (photo,tags,small)")
    parser.add_argument("folders", type=Path, nargs="+", help="of ordinary photos, from which words' traits are taken")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--keep", type=Path, default=Path("build/words"), help="for what the models make of each photo")
    args = parser.parse_args()

    sampler = Sampler(args.encoder, args.keep)
    built_in = sampler.words(built_in_vocabulary())
    ordinary = list(chain(*(sorted(folder.rglob("*.jpg"), key=digest_of)[:_TRAIT_PHOTOS] for folder in args.folders)))
    traits = fit_traits(built_in, [sampler.photo(path) for path in ordinary])
    sources = [read_set(args.set, sampler), read_model_labels([*args.set.rglob("*.jpg"), *ordinary], sampler)]
    *held_out, whole = calibrations(built_in, traits, sources)
    models = [WordModel(built_in, calibration) for calibration in held_out]
    print_table({source.name: figures(source, models) for source in sources})
    write(sampler.encoder.version, whole, sources, len(ordinary))


if __name__ == "__main__":
    main()
