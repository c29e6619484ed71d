"""GeoNames' cities (CC BY 4.0), and the US Census Bureau's counties and states from us-atlas."""

import hashlib
import json
import shutil
from itertools import accumulate
from pathlib import Path

from store_servers import installed

HERE = Path(__file__).resolve().parent
CITIES = Path("/usr/share/libtimezonemap/ui/cities15000.txt")
CITY_FIELDS = (
    "id,name,ascii,aliases,lat,lon,class,code,country,countries,admin1,admin2,admin3,admin4,"
    "population,elevation,dem,zone,changed"
)


def cities():
    lines = CITIES.read_text(encoding="utf-8").split("\n")[:-1]
    return [dict(zip(CITY_FIELDS.split(","), line.split("\t"), strict=True)) for line in lines]


def atlas():
    """The GeoJSON Features of "counties" and of "states"."""

    def install(to):
        shutil.copytree(HERE / "atlas", to)
        return ["ci", "--prefix", to, "--ignore-scripts", "--no-audit"]

    version = hashlib.sha256((HERE / "atlas/package-lock.json").read_bytes()).hexdigest()[:8]
    folder = installed(f"us-atlas-{version}", "npm", install) / "node_modules/us-atlas"
    topology = json.loads((folder / "counties-10m.json").read_bytes())
    return {name: features(topology, name) for name in ("counties", "states")}


def features(topology, name):
    """TopoJSON lists each border once, as steps on a grid. A ring names them, backward as ~n."""
    scale, shift = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [
        [
            [x * scale[0] + shift[0], y * scale[1] + shift[1]]
            for x, y in accumulate(steps, lambda at, step: (at[0] + step[0], at[1] + step[1]))
        ]
        for steps in topology["arcs"]
    ]

    def ring(numbers):
        points = []
        for n in numbers:
            points[-1:] = arcs[n] if n >= 0 else arcs[~n][::-1]
        # Simplifying has left some rings with no area, and that of Illinois open by a step.
        return points + points[:1] * max(4 - len(points), points[0] != points[-1])

    def coordinates(nested):
        return ring(nested) if isinstance(nested[0], int) else list(map(coordinates, nested))

    return [
        {
            "type": "Feature",
            "id": shape["id"],
            "properties": shape["properties"],
            "geometry": {"type": shape["type"], "coordinates": coordinates(shape["arcs"])},
        }
        for shape in topology["objects"][name]["geometries"]
    ]
