"""What a model amounts to: its band, ports and parameters."""

from typing import Any

from cstai_daemon.cli.display.terminal import plain, print_fields, print_records, say


def print_model(model: dict[str, Any]) -> None:
    """`model` is a `ModelSummary` as JSON."""
    band = model["band_ghz"]
    say()
    print_fields(
        {
            "band": f"{plain(band[0])} to {plain(band[1])} GHz" if band else "unknown",
            "solver": model["solver"],
            "lengths in": model["length_unit"],
            "far fields": [f"{plain(at_ghz)} GHz" for at_ghz in model["farfield_ghz"]],
            "imports": [file["path"] or file["written"] for file in model["imported_files"]],
            "ports": "unknown" if model["ports"] is None else len(model["ports"]),
        }
    )
    ports = [port | {"port": port["name"]} for port in model["ports"] or ()]
    print_records(ports, "port", "kind", "modes", "impedance_ohm")
    parameters = [each | {"parameter": name} for name, each in model["parameters"].items()]
    print_records(parameters, "parameter", "value", "expression")
