API = [({"admin"}, "settings.list settings.get settings.change settings.reset")]
PAGES = [({"admin"}, "GET", "settings setting"), ({"admin"}, "POST", "setting")]


def build(world, admin, agent):
    # Its default, since the hub may be one that other tests share.
    admin.put("/settings/watchdog_seconds", value=900)
    world.ids["setting_key"] = "watchdog_seconds"
    world.bodies["settings.change"] = {"value": 900, "scope": "global"}
