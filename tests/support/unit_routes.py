"""What the routes of the registry need, for `routes.World`."""

import uuid

from tests.support.units import document, publish, skill_md, zipped

GROUPS = {"units", "skills", "namespaces", "graph", "search", "duplicates", "migrations", "cache"}


def is_about_units(name):
    return name.partition(".")[0] in GROUPS or "unit" in name


class Units:
    def __init__(self, admin, agent):
        place = f"n-{uuid.uuid4().hex[:8]}"
        unit = publish(admin, "Unit", namespace=place)
        other, copy = (publish(admin, "Same", place, namespace=place, name=n) for n in "ab")
        patch = [{"op": "add", "path": "/layer_2/metadata/x", "value": 1}]
        migration = {"wisunit_id": unit, "migration_type": "data", "direction": "upgrade"}
        admin.post("/migrations", **migration, patch=patch)
        migration_id = admin.get(f"/migrations?wisunit_id={unit}")["items"][0]["migration_id"]
        relation = {"source_id": unit, "target_id": other, "association_type": "cites", "weight": 2}
        draft = agent.put(f"/wisunits/{unit}", updates={"tags": ["proposed"]})
        agent.post(f"/wisunits/{unit}/ratings", score=3)
        admin.get(f"/wisunits/{unit}")
        (pair,) = admin.put(f"/wisunits/{copy}", updates={})["duplicates"]
        self.ids = {
            "ref": unit,
            "namespace": place,
            "draft_id": draft["version_id"],
            "relation_id": admin.post("/graph/relations", **relation)["relation_id"],
            "pair_id": pair["pair_id"],
            "migration_id": migration_id,
        }
        self.queries = {
            "units.search": {"query": "unit"},
            "units.file": {"path": "SKILL.md"},
            "graph.path": {"source_id": unit, "target_id": other},
        }
        self.upload = zipped({"SKILL.md": skill_md()})
        layers = {"dependencies": [other], "relations": [{"type": "cites", "target": other}]}
        labels = {"tags": ["t"], "domain": "legal", "version": "2.0.0", "created_by": "admin"}
        files = {"files": {"a": {"text": "t", "executable": True}}}
        access = {"description": "d", "readers": ["person:admin"], "writers": ["person:admin"]}
        key = f"wisunit:{unit}"
        self.bodies = {
            "units.create": document(namespace=place, name="new", **layers, **labels) | files,
            "units.update": {
                "updates": {"skill_md": skill_md("unit"), "namespace": place} | files,
                "base_version": "1.0.1",
                "version_note": "n",
                "draft": False,
            },
            "units.roll_back": {"version": "1.0.0"},
            "units.merge": {"into": other},
            "units.rate": {"score": 5, "comment": "c", "version": "1.0.0"},
            "runs.load_unit": {"unit": unit, "version": "1.0.0"},
            "namespaces.create": access | {"name": "new", "is_public": False},
            "namespaces.change": access,
            "graph.relate": relation,
            "duplicates.check": {"wisunit_id": copy, "strategy": "similarity", "threshold": 0.5},
            "duplicates.resolve": {"resolution": "revise_older"},
            "migrations.check": {"source_version": "1.0.0", "target_version": "1.1.0"},
            "migrations.run": migration | {"patch": [patch[0] | {"value": 2}], "dry_run": False},
            "migrations.roll_back": {"wisunit_id": unit, "migration_id": migration_id},
            "cache.set": {"key": "k", "value": {"a": 1}, "level": "L1", "ttl": 60},
            "cache.get": {"key": key},
            "cache.invalidate": {"key": "k", "level": "L1"},
            "cache.prewarm": {"keys": [key], "level": "L1"},
        }
