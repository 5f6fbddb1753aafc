from tests.support.areas import PEOPLE

API = [
    (PEOPLE, "budgets.list people.budget"),
    (PEOPLE | {"own"}, "agents.budget"),
    ({"admin"}, "agents.set_budget agents.remove_budget people.set_budget people.remove_budget"),
]
PAGES = [(PEOPLE, "GET", "budgets"), ({"admin"}, "POST", "budgets budget-remove")]


def build(world, admin, agent):
    terms = {"daily_usd": "1000000"}
    admin.put(f"/agents/{agent.name}/budget", **terms)
    admin.put(f"/people/{world.ids['person']}/budget", **terms)
    world.bodies |= {"agents.set_budget": terms, "people.set_budget": terms}
