API = [({"admin"}, "retention.get erasures.list erasures.get erasures.preview erasures.request")]
PAGES = [({"admin"}, "GET", "retention"), ({"admin"}, "POST", "retention erasure-preview")]


def build(world, admin, agent):
    run = agent.start_run()
    run.finish()
    target = {"scope": "run", "target": run.id}
    world.ids["erasure_id"] = admin.post("/erasures", **target, reason="r")["erasure_id"]
    world.bodies |= {"erasures.preview": target, "erasures.request": target | {"reason": "r"}}
