"""Read one study back from a result store, and repeat its runs."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duelsim._support import validate
from duelsim.errors import InputError
from duelsim.scenario.combination import Combination
from duelsim.scenario.model_source import ModelSource
from duelsim.scenario.plugins import Plugins
from duelsim.simulation import Run
from duelsim.studies.batches import COLUMNS, RAISED
from duelsim.studies.store import Member, Store
from duelsim.studies.summary import recorded_series, series_names, summarise

if TYPE_CHECKING:
    import pandas as pd


class StoredStudy:
    """The runs of one study that have been made so far."""

    def __init__(self, store: Store, study: int, live: list[Combination] | None = None) -> None:
        self.store = store
        self.study = next(record for record in store.studies() if record.id == study)
        self.members = store.members(study)
        self._live = live
        self._models: dict[str, ModelSource] = {}
        self._plugins = Plugins(Path(self.study.folder))
        self._rows: list[dict[str, Any]] | None = None

    @property
    def folder(self) -> Path:
        """Where the results are kept."""
        return Path() if self.store.path is None else self.store.path.parent

    def rows(self) -> list[dict[str, Any]]:
        """Return the summary as plain data, one dict for each combination."""
        if self._rows is None:
            self._rows = summarise(self.store, self.members)
        return self._rows

    def summary(self) -> "pd.DataFrame":
        """Return a row for each combination."""
        import pandas as pd

        return pd.DataFrame(self.rows())

    def _run_columns(self) -> list[str]:
        own = [*COLUMNS[:-1], *series_names(self.rows())]
        swept = [f"{key} (swept)" if key in own else key for key in self.members[0].swept]
        return ["combination", "algorithm", *swept, *own]

    def _each_run(self) -> Iterator[tuple[Any, ...]]:
        names = series_names(self.rows())
        for member in self.members:
            for *row, text in self.store.select(member, COLUMNS):
                series = map(recorded_series(text).get, names)
                yield member.number, member.label, *member.swept.values(), *row, *series

    def runs(self) -> "pd.DataFrame":
        """Return a row for each run."""
        import pandas as pd

        frame = pd.DataFrame(self._each_run(), columns=self._run_columns())
        answers = [json.loads(text) if isinstance(text, str) else None for text in frame["answer"]]
        frame["answer"] = pd.Series(answers, dtype=object)
        return frame.astype({"correct": "boolean"})

    def errors(self) -> list[tuple[Member, int, str]]:
        """Return each combination in which runs raised, with their number and the first's text."""
        found = []
        for member, row in zip(self.members, self.rows(), strict=True):
            if row["raised"]:
                notes = self.store.select(member, ("stop_reason", "note"))
                first = next(note for reason, note in notes if reason == RAISED)
                found.append((member, row["raised"], first))
        return found

    def replay(self, combination: int = 1, run: int = 0) -> Run:
        """Repeat one run with a full trace. Combinations count from 1, and runs from 0."""
        member = self.members[validate.count("combination", combination, 1, len(self.members)) - 1]
        run = validate.count("run", run, 0, member.runs - 1)
        replayed = self._rebuild(member).setup().simulate(run, trace=True)
        for number, votes, time in self.store.select(member, ("run", "comparisons", "wall_clock")):
            is_same = (votes, time) == (replayed.comparisons, replayed.wall_clock)
            if number == run and votes is not None and not is_same:
                raise InputError(
                    f"The replay of {member.label} differs from the stored run. An algorithm must "
                    "draw its random numbers from task.rng, and keep no state between runs."
                )
        return replayed

    def check_current(self) -> None:
        """Raise if anything that the study's runs depend on has changed since."""
        for member in self.members:
            self._rebuild(member)

    def _rebuild(self, member: Member) -> Combination:
        if self._live is not None:
            return self._live[member.number - 1]
        settings = self.store.settings(self.study.id, member)
        if settings is None:
            raise InputError("This combination was given as Python objects, which are not stored.")
        config, model = settings
        if model not in self._models:
            self._models[model] = ModelSource(json.loads(model), self._plugins)
        again = Combination(member.label, member.swept, json.loads(config), self._models[model])
        if again.fingerprint != member.fingerprint or self.store.has_changed_inputs(member):
            raise InputError(
                "The plug-in, the data file or duelsim has changed since this study was run. Run "
                "it again, or name the result folder to report or export it as it was."
            )
        return again
