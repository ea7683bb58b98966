"""Prints what a file breaks of the T4 results schema."""

import json
import sys
from importlib.metadata import distribution
from pathlib import Path

from jsonschema.validators import validator_for


def faults(results: Path) -> list[str]:
    # The package is found and not imported, as it is installed without its dependencies.
    path = distribution("kernel-tuner").locate_file("kernel_tuner/schema/T4/1.0.0/results-schema.json")
    schema = json.loads(Path(str(path)).read_text())
    return [error.message for error in validator_for(schema)(schema).iter_errors(json.loads(results.read_text()))]


if __name__ == "__main__":
    sys.stdout.writelines(f"{fault}\n" for fault in faults(Path(sys.argv[1])))
