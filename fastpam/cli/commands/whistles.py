"""``fastpam whistles``: features, statistics and the map of shapes."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()
whistles = typer.Typer(no_args_is_help=True, help="Measure whistles, compare them between groups and map their shapes.")
app.add_typer(whistles, name="whistles")

Sources = Annotated[list[Path], typer.Argument(help="Surveys, contour files or tables of contour points.")]
Audio = Annotated[list[Path] | None, typer.Option(help="The recordings or their folder, if not where the source says.")]
Conditions = Annotated[Path | None, typer.Option(help="A table to join by file, by time span or by whistle ID.")]
Where = Annotated[list[str] | None, typer.Option(help="Keep rows that meet a rule, such as 'snr_db > 10'. Repeatable.")]
Paper = Annotated[
    bool, typer.Option("--paper-selection", help="Keep level > -60 dB, SNR > 10 dB and duration > 0.2 s.")
]
MinLevel = Annotated[float | None, typer.Option(help="Keep levels above this, in dBFS.")]
MinSnr = Annotated[float | None, typer.Option(help="Keep SNRs above this, in dB.")]
MinDuration = Annotated[float | None, typer.Option(help="Keep durations above this, in seconds.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write the rows to this file.")]
Format = Annotated[str | None, typer.Option(help="table, csv or jsonl. By default a table, or what -o's name says.")]
FigurePath = Annotated[Path | None, typer.Option("--figure", help="Draw to this .pdf, .svg, .png or .tif file.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the table and the figure if they exist.")]


@whistles.command()
def features(
    sources: Sources,
    audio: Audio = None,
    conditions: Conditions = None,
    paper_selection: Paper = False,
    min_level: MinLevel = None,
    min_snr: MinSnr = None,
    min_duration: MinDuration = None,
    where: Where = None,
    turn_hz: Annotated[float, typer.Option(help="An inflection is a reversal of more than this.")] = 125,
    smooth_s: Annotated[float, typer.Option(help="The smoothing before inflections are counted.")] = 0.015,
    output: Output = None,
    format: Format = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure each whistle: duration, frequencies, gradient, inflections, shape, level and SNR."""
    from fastpam.analysis import whistle_features

    format = _checked_outputs(output, format, None, overwrite, [*sources, conditions])
    rules = _rules(paper_selection, min_level, min_snr, min_duration, where)
    measured = whistle_features(
        sources, audio=audio, conditions=conditions, where=rules, turn_hz=turn_hz, smooth_s=smooth_s
    )
    _tell([*measured.notes, f"{len(measured.table):,} whistles"])
    _write([measured.table], output, format, overwrite)


@whistles.command()
def compare(
    table: Annotated[Path, typer.Argument(help="A table with a row for each whistle.")],
    by: Annotated[list[str], typer.Option(help="The column of groups. Give two for their interaction.")],
    feature: Annotated[list[str] | None, typer.Option(help="A column to test, or 'A - B'. By default, all.")] = None,
    unit: Annotated[str | None, typer.Option(help="First merge the rows that share this column, such as file.")] = None,
    aggregate: Annotated[str, typer.Option(help="How --unit merges: mean or median.")] = "mean",
    where: Where = None,
    groups: Annotated[list[str] | None, typer.Option(help="The groups to keep, in order: COLUMN=A,B,C.")] = None,
    beside: Annotated[list[str] | None, typer.Option(help="Also compare with this column as the first --by.")] = None,
    correction: Annotated[str, typer.Option(help="Of Dunn's tests: holm, bonferroni, sidak, fdr_bh, none.")] = "holm",
    alpha: Annotated[float, typer.Option(help="Groups share a letter unless their p is under this.")] = 0.05,
    show: Annotated[str, typer.Option(help="A row for each of the tests, groups or pairs.")] = "tests",
    figure: FigurePath = None,
    output: Output = None,
    format: Format = None,
    overwrite: Overwrite = False,
) -> None:
    """Test each numeric feature between groups: Kruskal-Wallis, Dunn's tests and compact letters."""
    from fastpam import analysis
    from fastpam.analysis.tables import as_table, pd
    from fastpam.errors import SettingsError, unknown

    if show not in (views := ("tests", "groups", "pairs")):
        raise unknown("kind of row", show, views)
    format = _checked_outputs(output, format, figure, overwrite, [table])
    orders = {name.strip(): order.split(",") for name, _, order in (each.partition("=") for each in groups or ())}
    options = {"unit": unit, "aggregate": aggregate, "correction": correction, "alpha": alpha, "groups": orders}
    rows = as_table(table)
    try:
        comparisons = [
            analysis.compare(rows, [first, *by[1:]], features=feature or (), where=where or (), **options)
            for first in dict.fromkeys([by[0], *(beside or ())])
        ]
    except SettingsError as error:
        raise SettingsError(f"{table}: {error}") from None
    _tell(dict.fromkeys(note for comparison in comparisons for note in comparison.notes))
    if not unit:
        _tell(["each row counts as independent; whistles of one recording are not, and --unit file merges them first"])
    drawn = figure and analysis.comparison_figure(*comparisons)
    tables = {view: pd.concat([getattr(comparison, view) for comparison in comparisons]) for view in views}
    if show == "tests" and format == "table":  # sizes and letters are too wide for a terminal's line
        parts = [tables["tests"].drop(columns=["sizes", "letters"]), tables["groups"]]
    else:
        parts = [tables[show]]
    _write(parts, output, format, overwrite)
    if drawn:
        analysis.save_figure(drawn, figure, overwrite=overwrite)


@whistles.command()
def shapes(
    sources: Sources,
    audio: Audio = None,
    conditions: Conditions = None,
    paper_selection: Paper = False,
    min_level: MinLevel = None,
    min_snr: MinSnr = None,
    min_duration: MinDuration = None,
    where: Where = None,
    colour: Annotated[
        list[str] | None, typer.Option("--colour", "--color", help="Colour a panel by this column. By default, shape.")
    ] = None,
    examples: Annotated[int, typer.Option(min=0, help="The most example contours to draw on the map.")] = 24,
    neighbours: Annotated[int, typer.Option(help="How many whistles of like shape place each one.")] = 30,
    min_distance: Annotated[float, typer.Option(help="How closely UMAP packs points, from 0 to 1.")] = 0.3,
    seed: Annotated[int, typer.Option(help="One seed gives one map.")] = 0,
    threads: Annotated[int | None, typer.Option(min=1, help="By default, one a core.")] = None,
    figure: FigurePath = None,
    output: Output = None,
    format: Format = None,
    overwrite: Overwrite = False,
) -> None:
    """Map whistles by shape with DTW and UMAP, and print their features and coordinates."""
    from fastpam import analysis
    from fastpam.analysis.shape_plots import colour_columns

    format = _checked_outputs(output, format, figure, overwrite, [*sources, conditions])
    rules = _rules(paper_selection, min_level, min_snr, min_duration, where)
    measured = analysis.whistle_features(sources, audio=audio, conditions=conditions, where=rules)
    colour = colour_columns(measured.table, colour or "shape")
    _tell([*measured.notes, f"mapping {len(measured.table):,} whistles"])
    mapped = analysis.shape_map(measured, neighbours=neighbours, min_distance=min_distance, seed=seed, threads=threads)
    _write([mapped.table], output, format, overwrite)
    if figure:
        analysis.save_figure(analysis.shape_figure(mapped, colour, examples=examples), figure, overwrite=overwrite)


def _rules(
    paper: bool, level: float | None, snr: float | None, duration: float | None, where: list[str] | None
) -> list[str]:
    from fastpam.analysis.selection import PAPER_MINIMUMS, minimum_rules

    given = {"level_dbfs": level, "snr_db": snr, "duration_s": duration}
    minimums = (PAPER_MINIMUMS if paper else {}) | {name: least for name, least in given.items() if least is not None}
    return [*minimum_rules(minimums), *(where or ())]


def _checked_outputs(
    output: Path | None, format: str | None, figure: Path | None, overwrite: bool, inputs: list[Path | None]
) -> str:
    """The format of the rows. Whatever would stop the writing is refused before the work."""
    from fastpam.errors import SettingsError
    from fastpam.formats import check_row_format
    from fastpam.formats.destination import refuse_existing

    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, (output, figure)):
        if path.resolve() in taken:
            raise SettingsError(f"{path}: is also an input or another output; choose another name")
        taken.add(path.resolve())
        refuse_existing(path, overwrite)
    if figure:
        from fastpam.analysis.figures import figure_format

        figure_format(figure)
    format = (format or (output.suffix.removeprefix(".") or "csv" if output else "table")).lower()
    check_row_format(format)
    return format


def _write(tables: list[Any], output: Path | None, format: str, overwrite: bool) -> None:
    from fastpam.analysis.tables import records
    from fastpam.formats import write_rows
    from fastpam.formats.destination import opened

    if format == "table":
        tables = [table.dropna(axis="columns", how="all") for table in tables]
    with opened(output or sys.stdout, overwrite=overwrite) as stream:
        write_rows((row for table in tables for row in records(table)), format, stream)


def _tell(notes: Iterable[str]) -> None:
    from fastpam.formats.rows import shown

    for note in notes:
        print(shown(note), file=sys.stderr)
