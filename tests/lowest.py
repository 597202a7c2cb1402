"""Print the lowest version of each dependency that pyproject.toml allows, as pip's constraints."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = (project["optional-dependencies"][name] for name in ("plots", "nwb", "studies", "gym"))
    for requirement in sum(extras, project["dependencies"]):
        bounded = re.match(r"([\w-]+)(?:\[\w+])?>=([\d.]+)", requirement)
        assert bounded, f"{requirement} needs a lower bound"
        print("{}=={}".format(*bounded.groups()))
