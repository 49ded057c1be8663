"""One HTML page with the context paper's figures 6 to 9 and tables II and IV (Ulges et al. 2011)."""

import math
from collections.abc import Callable, Mapping, Sequence

from tagweave.evaluation import album_experiments as named
from tagweave.evaluation import clusterings
from tagweave.evaluation.album_experiments import Outcome, Results
from tagweave.evaluation.album_metrics import TagFigures
from tagweave.evaluation.album_set import AlbumSet, albums_of
from tagweave.evaluation.page import notes_section, page, plot_section, table_section
from tagweave.evaluation.plots import Dot, Line, bar_plot, line_plot

_BAR_STYLES = ("baseline", "default", "paper")
_MODEL_STYLES = {"embedding": "default", "texton": "paper", "plsa": "third"}
# As printed in the paper: words recalled, precision, recall and F on Corel-5K, and MAP of its clusterings on Corel-Big.
_PAPERS_TABLE_IV = {
    ("texton", named.NO_CONTEXT): ("26", "0.04", "0.05", "0.04"),
    ("texton", named.CONTEXT): ("119", "0.21", "0.35", "0.26"),
    ("plsa", named.NO_CONTEXT): ("57", "0.04", "0.09", "0.05"),
    ("plsa", named.CONTEXT): ("141", "0.25", "0.39", "0.31"),
}
_PAPERS_TABLE_II = ("0.034", "0.034", "0.024", "0.027", "0.167")


def album_report(found: AlbumSet, outcome: Outcome) -> str:
    results = outcome.results
    counts = {
        "Training photos": len(found.training),
        "Groups": len({photo.group for photo in found.training}),
        "Test photos": len(found.test),
        "Albums": len(albums_of(found.test)),
        "Tags": len(found.words()),
    }
    sections = [
        table_section("Summary", "MAP is over tags.", {m: _MODEL_STYLES[m] for m in results}, summary_rows(results)),
        notes_section([*found.notes, *outcome.warnings]),
        _bars(
            "Context (figure 6)",
            "MAP with the global model alone, with the groups that each album matches, and with its true group named.",
            results,
            [named.NO_CONTEXT, named.CONTEXT, named.ASSIGNED],
        ),
        _by_batch_size("Matching by batch size (figure 7a)", "Group accuracy", results, lambda f: f.group_accuracy),
        _by_batch_size("Tagging by batch size (figure 7b)", "MAP", results, lambda figures: figures.map),
        _bars(
            "The wrong context (figure 8)",
            "MAP when an album's own group is forbidden, and when photos are dealt into albums at random. "
            "The global model has learned from every group.",
            results,
            [named.NO_CONTEXT, named.CROSS_GROUP, named.SHUFFLED],
        ),
        _bars(
            "What a group knows (figure 9)",
            "MAP from how often a tag occurs in the matched group, from how it looks there, and from both.",
            results,
            [named.TAGS_ONLY, named.CONTEXT, named.APPEARANCE_ONLY],
        ),
        _clustered(results),
        _top_five(results),
    ]
    return page(f"Album tagging on {found.name}", counts, sections)


def summary_rows(results: Results) -> dict[str, list[str]]:
    """Each finding, written out for each model."""

    def row(text: Callable[[Mapping[str, float]], str]) -> list[str]:
        return [text({name: figures.map for name, figures in own.items()}) for own in results.values()]

    none, context = named.NO_CONTEXT, named.CONTEXT
    return {
        "MAP, no context": row(lambda maps: f"{maps[none]:.3f}"),
        "MAP, context": row(lambda maps: f"{maps[context]:.3f}"),
        "Context over no context": row(lambda maps: f"{maps[context] / maps[none]:.2f} times"),
        "Context less tags only": row(lambda maps: f"{maps[context] - maps[named.TAGS_ONLY]:+.3f}"),
        "Cross-group less no context": row(lambda maps: f"{maps[named.CROSS_GROUP] - maps[none]:+.3f}"),
        "Shuffled albums less no context": row(lambda maps: f"{maps[named.SHUFFLED] - maps[none]:+.3f}"),
        "Top-five F, context": [f"{own[context].f:.3f}" for own in results.values()],
        "Group accuracy": [f"{own[context].group_accuracy:.3f}" for own in results.values()],
    }


def _bars(title: str, about: str, results: Results, experiments: Sequence[str]) -> str:
    legend = dict(zip(_BAR_STYLES, experiments, strict=True))
    rows = {model: {style: own[name].map for style, name in legend.items()} for model, own in results.items()}
    return plot_section(title, about, legend, bar_plot(title, rows), wide=True)


def _by_batch_size(title: str, measure: str, results: Results, value: Callable[[TagFigures], float]) -> str:
    sizes = {name: size for name, size in named.BATCH_SIZES.items() if name in next(iter(results.values()))}
    places = {name: math.log2(size) / max(len(sizes) - 1, 1) for name, size in sizes.items()}
    lines = []
    for model, own in results.items():
        dots = [Dot(x, value(own[name]), f"{model}, {name}: {value(own[name]):.3f}") for name, x in places.items()]
        lines.append(Line(_MODEL_STYLES[model], [(dot.x, dot.y) for dot in dots], dots))
    svg = line_plot(title, "Photos in a batch", measure, lines, {places[name]: str(sizes[name]) for name in sizes})
    return plot_section(title, "Each album is cut into batches.", {_MODEL_STYLES[m]: m for m in results}, svg)


def _clustered(results: Results) -> str:
    if clusterings.NAMES[0] not in next(iter(results.values())):
        return ""
    names = [*clusterings.NAMES, named.CONTEXT]
    rows: dict[str, Sequence[str]] = {m: [f"{own[name].map:.3f}" for name in names] for m, own in results.items()}
    rows["the paper <small>on Corel-Big</small>"] = _PAPERS_TABLE_II
    about = "MAP when the training photos are clustered into as many groups as people made of them."
    columns = dict.fromkeys([*clusterings.NAMES, "made by people"], "")
    return table_section("Clustered against user-made groups (table II)", about, columns, rows)


def _top_five(results: Results) -> str:
    rows: dict[str, Sequence[str]] = {}
    for model, own in results.items():
        for name in (named.NO_CONTEXT, named.CONTEXT):
            got = own[name]
            cells = [str(got.words_recalled), *(f"{value:.3f}" for value in (got.precision, got.recall, got.f))]
            printed = _PAPERS_TABLE_IV.get((model, name), [""] * len(cells))
            rows[f"{model}, {name}"] = [
                f"{cell}<small>({theirs})</small>" if theirs else cell
                for cell, theirs in zip(cells, printed, strict=True)
            ]
    about = (
        "Each tag's precision and recall among the photos' five best, averaged over the tags. "
        "In brackets are the paper's figures on Corel-5K, over 251 tags; they compare only with that set."
    )
    columns = dict.fromkeys(["Tags recalled", "Precision", "Recall", "F"], "")
    return table_section("The top five tags (table IV)", about, columns, rows)
