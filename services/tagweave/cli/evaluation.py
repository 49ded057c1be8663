"""Commands that measure how well tagweave does on labelled photos."""

import os
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from tagweave.cli import options
from tagweave.cli.connection import connect
from tagweave.cli.interruptions import Interruptions
from tagweave.cli.output import Record, remark, show
from tagweave.cli.progress import progress_bar
from tagweave.client import Client
from tagweave.domain.errors import InvalidArgument
from tagweave.evaluation import trial
from tagweave.evaluation.album_set import AlbumSet, read_album_set
from tagweave.evaluation.coco_set import on_upright_photos, read_coco_set, with_queries
from tagweave.evaluation.folder_set import read_folder_set
from tagweave.evaluation.labels import ObjectSet
from tagweave.evaluation.metrics import Evaluation, evaluate
from tagweave.evaluation.report import object_report, summary_rows
from tagweave.evaluation.tagging_trial import run_tagging
from tagweave.interchange.frames import Frame

app = typer.Typer(help="Measure accuracy on labelled photos.", no_args_is_help=True)

_QUERIES_A_CATEGORY = 3
_PATIENCE = 120  # seconds; the first search waits for the index to take in the whole set

_Report = Annotated[
    Path | None,
    typer.Option(metavar="OUT.html", dir_okay=False, help="By default SET's name and -report.html, in this folder."),
]
_Keep = Annotated[bool, typer.Option("--keep", help="Keep the set's library, or reuse the one kept before.")]


@app.command()
def objects(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True, metavar="SET", help="A folder with photos/, queries.csv and truth.csv, or a COCO file."
        ),
    ],
    report: _Report = None,
    preset: Annotated[list[options.Preset] | None, typer.Option(help="Only this preset. Both by default.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="Answers to score for each query.")] = 300,
    keep: _Keep = False,
    images: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, metavar="FOLDER", help="COCO: where the images are.")
    ] = None,
    queries: Annotated[
        int | None, typer.Option(min=1, help=f"COCO: queries for each category; {_QUERIES_A_CATEGORY} by default.")
    ] = None,
    boxes_on: Annotated[
        Frame | None, typer.Option(help="COCO: how EXIF-rotated images were labelled, where their sizes do not tell.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score object search against true labels, and plot the default beside the `paper` baseline in an HTML report.

    The photos go into a scratch library, which is deleted afterwards. No other library is touched.
    """
    if source.is_dir() and (images or queries or boxes_on):
        raise InvalidArgument(str(source), "is a folder, and --images, --queries and --boxes-on are for a COCO file")
    coco = None if source.is_dir() else read_coco_set(source, images)
    labelled = coco.labelled if coco else read_folder_set(source)
    report = _writable(report or Path(f"{labelled.name}-report.html"))
    with _scratch_library(labelled.photos, keep) as client:
        with progress_bar("Sending", len(labelled.photos)) as update:
            labelled, photos = trial.imported(client, labelled, lambda: update(advance=1))
        if coco:
            labelled = on_upright_photos(labelled, coco.sizes, photos, boxes_on)
            labelled = with_queries(labelled, queries or _QUERIES_A_CATEGORY)
        labelled = trial.with_checked_queries(labelled, photos)
        for note in labelled.notes:
            remark(note)
        runs = {
            name.value: _run(client, labelled, name, limit) for name in options.Preset if name in (preset or [name])
        }
    results = {name: result for name, (result, _) in runs.items()}
    if as_json:
        show((_record(labelled, name, *run) for name, run in runs.items()), [], as_json=True)
    else:
        _show_summary(list(results), summary_rows(results))
    _write(report, object_report(labelled, results, limit))


@app.command()
def tagging(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True, file_okay=False, metavar="SET", help="A folder with photos/, queries.csv and truth.csv."
        ),
    ],
    as_json: options.Json = False,
) -> None:
    """Tag one box of each object, then score the recommendations and the tags that propagation accepts by itself.

    The photos go into a scratch library, which is deleted afterwards. No other library is touched.
    """
    labelled = read_folder_set(source)
    with _scratch_library(labelled.photos, keep=False) as client:  # a kept one would hold the last run's tags
        with progress_bar("Sending", len(labelled.photos)) as update:
            labelled, photos = trial.imported(client, labelled, lambda: update(advance=1))
        labelled = trial.with_checked_queries(labelled, photos)
        for note in labelled.notes:
            remark(note)
        with progress_bar("Tagging") as update:
            figures = run_tagging(client, labelled, update)
    about = {"set": labelled.name, "photos": len(labelled.photos), "objects": len({q.object for q in labelled.queries})}
    _show_figures(about, vars(figures), as_json=as_json)


@app.command()
def albums(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True, file_okay=False, metavar="SET", help="A folder with train.csv, test.csv and truth.csv."
        ),
    ],
    report: _Report = None,
    model: Annotated[
        list[options.ModelKind] | None, typer.Option(help="Only this model. May be repeated. All by default.")
    ] = None,
    hold_out: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Test on N training photos of each group, as when choosing settings."),
    ] = None,
    no_clustering: Annotated[
        bool, typer.Option("--no-clustering", help="Leave out the clustered groups, which take four more trainings.")
    ] = False,
    untrained: Annotated[
        bool, typer.Option("--untrained", help="Only score tagging from the words alone, with no groups and no report.")
    ] = False,
    keep: _Keep = False,
    as_json: options.Json = False,
) -> None:
    """Run the context paper's experiments on album tagging, and plot them in an HTML report.

    The photos go into a scratch library, which is deleted afterwards. No other library is touched.
    """
    # These load NumPy, which would slow the start of every other command.
    from tagweave.evaluation import album_report
    from tagweave.evaluation.album_experiments import run_experiments
    from tagweave.evaluation.album_trial import AlbumTrial, files_by_role

    if untrained and (model or report):
        raise InvalidArgument("--untrained", "trains no model and writes no report; leave out --model and --report")
    found = read_album_set(source, hold_out)
    if untrained:
        _score_untrained(found, keep=keep, as_json=as_json)
        return
    report = _writable(report or Path(f"{found.name}-report.html"))
    models = [kind.value for kind in options.ModelKind if kind in (model or [kind])]
    with _scratch_library(files_by_role(found), keep) as client:
        album_trial = AlbumTrial(client, found, progress_bar)
        for note in album_trial.found.notes:
            remark(note)
        outcome = run_experiments(album_trial, models, clustered=not no_clustering)
    for warning in outcome.warnings:
        remark(warning)
    if as_json:
        records = (
            {"set": found.name, "model": kind, "experiment": name, **vars(figures)}
            for kind, own in outcome.results.items()
            for name, figures in own.items()
        )
        show(records, [], as_json=True)
    else:
        _show_summary(models, album_report.summary_rows(outcome.results))
    _write(report, album_report.album_report(album_trial.found, outcome))


def _score_untrained(found: AlbumSet, *, keep: bool, as_json: bool) -> None:
    from tagweave.evaluation.album_experiments import UNTRAINED, run_untrained
    from tagweave.evaluation.album_trial import AlbumTrial, files_by_role

    with _scratch_library(files_by_role(found, groups=False), keep) as client:
        album_trial = AlbumTrial(client, found, progress_bar, groups=False)
        for note in album_trial.found.notes:
            remark(note)
        figures = vars(run_untrained(album_trial)) | {"group_accuracy": None}
    _show_figures({"set": found.name, "model": "embedding", "experiment": UNTRAINED}, figures, as_json=as_json)


@contextmanager
def _scratch_library(photos: Mapping[str, Path], keep: bool) -> Iterator[Client]:
    # In the place of the user's own, so that no call can reach that one.
    library = os.environ["TAGWEAVE_LIBRARY"] = trial.kept_name(photos) if keep else trial.scratch_name()
    with (
        Interruptions() as interruptions,
        connect() as owner,
        connect(retry_for=_PATIENCE) as client,
        ExitStack() as afterwards,
    ):
        owner.status()  # a server that is down, or a wrong key, leaves nothing to clear up
        interruptions.hold()  # a creation that was broken off could still commit, after the deletion
        afterwards.enter_context(trial.own_library(owner, library, keep, remark))
        afterwards.callback(interruptions.hold)
        interruptions.release()
        yield client


def _show_figures(about: Record, figures: Mapping[str, float | None], *, as_json: bool) -> None:
    if as_json:
        show([{**about, **figures}], [], as_json=True)
    else:
        cells = {name: f"{value:.3f}" if isinstance(value, float) else value for name, value in figures.items()}
        show(({"figure": name, "value": cell} for name, cell in cells.items()), ["figure", "value"], as_json=False)


def _show_summary(columns: Sequence[str], rows: Mapping[str, Sequence[str]]) -> None:
    records = ({"figure": name, **dict(zip(columns, cells, strict=True))} for name, cells in rows.items())
    show(records, ["figure", *columns], as_json=False)


def _write(report: Path, page: str) -> None:
    report.write_text(page, encoding="utf-8", errors="replace")
    remark(f"The report is {report}.")


def _writable(report: Path) -> Path:
    """Checked before the long work."""
    if report.suffix.lower() not in (".html", ".htm"):
        raise InvalidArgument("--report", f"{report} must end in .html")
    if not report.parent.is_dir():
        raise InvalidArgument("--report", f"there is no folder {report.parent}")
    if not os.access(report if report.exists() else report.parent, os.W_OK):
        raise InvalidArgument("--report", f"{report} cannot be written; choose another place")
    return report


def _run(client: Client, labelled: ObjectSet, preset: str, limit: int) -> tuple[Evaluation, float]:
    """The evaluation, and the median time of a query."""
    replies = []
    with progress_bar(f"Searching ({preset})", len(labelled.queries)) as update:
        for query in labelled.queries:
            replies.append(trial.ask(client, query, preset, limit))
            update(advance=1)
    result = evaluate(labelled.truth, labelled.queries, [reply.answers for reply in replies])
    return result, statistics.median(reply.seconds for reply in replies)


def _record(labelled: ObjectSet, preset: str, result: Evaluation, seconds: float) -> Record:
    about = {"set": labelled.name, "preset": preset, "photos": len(labelled.photos), "queries": len(labelled.queries)}
    return {**about, **result.figures(), "query_seconds": seconds, "f_by_object": result.f_by_object}
