"""One HTML page with the summary and the plots (Ivanov et al. 2010, figures 6 to 8)."""

import math
from collections.abc import Mapping

from tagweave.evaluation.curves import Tally
from tagweave.evaluation.labels import ObjectSet
from tagweave.evaluation.metrics import Evaluation
from tagweave.evaluation.page import notes_section, page, plot_section, table_section
from tagweave.evaluation.plots import Dot, Line, bar_plot, line_plot

FIGURE_NAMES = {
    "photo_map": ("Photo mAP", "how well each query ranks the photos that show its object"),
    "photo_f": ("Photo F", "the best over one threshold for all queries"),
    "box_f": ("Box F", "likewise; a right box has an intersection over union above 0.5"),
    "certain_precision": ("Certain precision", "of the photos marked certain, the share that show the object"),
    "certain_recall": ("Certain recall", "of the photos that show it, the share marked certain"),
    "certain_box_precision": ("Certain box precision", "of the boxes marked certain, the share that are right"),
    "photo_calibration_error": ("Photo calibration error", "expected gap between score and chance; lower is better"),
    "box_calibration_error": ("Box calibration error", "likewise, for boxes"),
    "upper_calibration_error": ("Upper calibration error", "as the row above, without the many scores under 0.1"),
}


def object_report(labelled: ObjectSet, results: Mapping[str, Evaluation], limit: int) -> str:
    """`results` is by preset, and the first one orders the objects."""
    has_boxes = any(result.boxes for result in results.values())
    unit = "boxes" if has_boxes else "photos"
    counts = {
        "Photos": len(labelled.photos),
        "Objects": len({query.object for query in labelled.queries}),
        "Queries": len(labelled.queries),
        "Answers a query, at most": limit,
    }
    notes = labelled.notes if has_boxes else ["The truth has no boxes, so photos are scored.", *labelled.notes]
    sections = [
        _summary(results),
        notes_section(notes),
        _precision_and_recall(results, unit),
        _f_by_threshold(results, unit),
        _reliability({preset: result.photos for preset, result in results.items()}, "photos"),
        _reliability({preset: result.finest for preset, result in results.items()}, "boxes") if has_boxes else "",
        _f_by_object(results, unit),
    ]
    return page(f"Object search on {labelled.name}", counts, sections)


def summary_rows(results: Mapping[str, Evaluation]) -> dict[str, list[str]]:
    """Each figure that some preset has, written out for each preset."""
    figures = [result.figures() for result in results.values()]
    return {
        name: ["-" if each[name] is None else f"{each[name]:.3f}" for each in figures]
        for name in FIGURE_NAMES
        if any(each[name] is not None for each in figures)
    }


def _summary(results: Mapping[str, Evaluation]) -> str:
    rows = {"{} <small>{}</small>".format(*FIGURE_NAMES[name]): cells for name, cells in summary_rows(results).items()}
    return table_section("Summary", "", {preset: preset for preset in results}, rows)


def _precision_and_recall(results: Mapping[str, Evaluation], unit: str) -> str:
    lines, legend = [], {}
    for preset, result in results.items():
        best = result.best
        legend[preset] = f"P {best.precision:.2f}, R {best.recall:.2f}" if best else "no answers"
        dots = [Dot(best.recall, best.precision, legend[preset])] if best else []
        lines.append(Line(preset, [(point.recall, point.precision) for point in result.finest.curve()], dots))
    title = "Precision against recall"
    about = f"Of {unit}, over all queries. A dot marks the best F."
    return _plot(title, about, legend, line_plot(title, "Recall", "Precision", lines))


def _f_by_threshold(results: Mapping[str, Evaluation], unit: str) -> str:
    lines, legend = [], {}
    for preset, result in results.items():
        best, curve = result.best, result.finest.curve()
        legend[preset] = f"{best.f:.2f} at {best.threshold:.3g}" if best else "no answers"
        # F holds from one answer's score down to the next one's.
        ends = [*(point.threshold for point in curve), 0.0][1:]
        steps = [(x, point.f) for point, end in zip(curve, ends, strict=True) for x in (point.threshold, end)]
        lines.append(Line(preset, steps, [Dot(best.threshold, best.f, legend[preset])] if best else []))
    title = "F against threshold"
    about = f"Of the {unit} that score at least the threshold."
    return _plot(title, about, legend, line_plot(title, "Least score", "F", lines))


def _reliability(tallies: Mapping[str, Tally], unit: str) -> str:
    lines, legend = [Line("ideal", [(0, 0), (1, 1)])], {}
    for preset, tally in tallies.items():
        error = tally.calibration_error()
        legend[preset] = "no answers" if error is None else f"error {error:.3f}"
        dots = [
            Dot(score, right, f"{right:.0%} of {count:,} right, at a score of {score:.2f}", 3 + 1.5 * math.log10(count))
            for score, right, count in tally.reliability()
        ]
        lines.append(Line(preset, [(dot.x, dot.y) for dot in dots], dots))
    title = f"Reliability, by {unit}"
    about = "A score that is a true chance lies on the diagonal. A larger dot holds more answers."
    if "paper" in tallies:
        about += " The paper's score counts votes, and claims no chance."
    return _plot(title, about, legend, line_plot(title, "Mean score", "Share that is right", lines))


def _f_by_object(results: Mapping[str, Evaluation], unit: str) -> str:
    first = next(iter(results.values())).f_by_object
    names = sorted(first, key=lambda name: (-first[name], name))
    rows = {name: {preset: result.f_by_object[name] for preset, result in results.items()} for name in names}
    title, about = "F by object", f"Of {unit}, at each preset's best threshold for the whole set."
    return _plot(title, about, dict.fromkeys(results, ""), bar_plot(title, rows), wide=True)


def _plot(title: str, about: str, legend: Mapping[str, str], svg: str, *, wide: bool = False) -> str:
    keys = {preset: f"{preset}{text and ': '}{text}" for preset, text in legend.items()}
    return plot_section(title, about, keys, svg, wide=wide)
