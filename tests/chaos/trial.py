"""One seeded run: a deployment, its libraries and what has been counted."""

from collections import Counter
from contextlib import ExitStack, contextmanager
from random import Random

from tests.chaos.audit import Audit
from tests.chaos.deployment import Deployment
from tests.chaos.library import Library


class Trial:
    def __init__(self, deployment, seed, held):
        self.deployment, self.seed, self._held = deployment, seed, held
        self.tally = Counter()
        self.audits = {}
        self.main = self.new_library()  # has a standing object and a model
        self.main.finish(self.main.propagate(standing=True))
        self.main.teach()
        self.main.teach()
        self.main.finish(self.main.train())
        self.check(self.main)

    def new_library(self):
        name = f"library-{len(self.audits)}"
        library = Library(self.deployment, name, Random(f"{self.seed} {name}"), self._held)
        self.audits[library] = Audit(library)
        return library

    def check(self, library):
        self.audits[library].check()
        unforeseen = [entry for entry in self.deployment.log if "exception" in entry or "Traceback" in entry["message"]]
        assert not unforeseen, unforeseen[0]

    def check_everything(self):
        for audit in self.audits.values():
            audit.check_from_the_start()
        assert self.deployment.json("verify") == []

    def writes(self):
        return sum((library.ledger.counts for library in self.audits), Counter())


@contextmanager
def running_trial(folder, seed):
    with Deployment(folder) as deployment, ExitStack() as held:
        try:
            yield Trial(deployment, seed, held)
        except BaseException as error:
            error.add_note(
                f"The data folder is kept in {deployment.keep_data()}, and the log in {deployment.log_file}."
            )
            raise
