"""The results of one run, as they are saved."""

import dataclasses
import json
from dataclasses import dataclass, field

from bench.results import Figure, Row


@dataclass
class Run:
    device: str
    model: str
    versions: dict[str, str]
    bandwidth: float
    shrink: int
    # By section and name. A measurement has None until it has succeeded.
    sections: dict[str, dict[str, Row | list[Figure] | None]]
    failures: dict[str, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)  # What each measurement took.

    def save(self, path):
        # A run that is stopped leaves a whole file.
        draft = path.with_name(path.name + ".part")
        draft.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")
        draft.replace(path)

    @staticmethod
    def load(path):
        run = Run(**json.loads(path.read_text()))
        for section in run.sections.values():
            for name, saved in section.items():
                if isinstance(saved, dict):
                    section[name] = Row(**saved)
                elif saved is not None:
                    section[name] = [Figure(**figure) for figure in saved]
        return run
