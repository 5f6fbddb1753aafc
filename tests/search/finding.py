from urllib.parse import urlencode


def find(api, query, **options):
    return api.get(f"/wisunits/search?{urlencode({'query': query} | options)}")


def names(api, query, **options):
    return [item["name"] for item in find(api, query, **options)["items"]]
