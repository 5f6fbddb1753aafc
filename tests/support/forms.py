"""What a browser would send for a form that nobody has touched."""

from html.parser import HTMLParser


class _Form(HTMLParser):
    def __init__(self, action):
        super().__init__()
        self.action, self.values = action, {}
        self.inside, self.disabled, self.field = False, [], None

    def add(self, name, value):
        if name and self.inside and not any(self.disabled):
            self.values.setdefault(name, []).append(value)
            return self.values[name]
        return [value]

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.inside = given.get("action") == self.action
        elif tag == "fieldset":
            self.disabled.append("disabled" in given)
        elif tag == "input":
            if given.get("type") not in ("checkbox", "radio") or "checked" in given:
                self.add(given.get("name"), given.get("value", "on" if "checked" in given else ""))
        elif tag in ("select", "textarea"):
            self.field = self.add(given.get("name"), None if tag == "select" else "")
        elif tag == "option" and self.field and (self.field[-1] is None or "selected" in given):
            self.field[-1] = given.get("value", "")

    def handle_data(self, data):
        if self.lasttag == "textarea" and self.field:
            self.field[-1] += data

    def handle_endtag(self, tag):
        if tag == "fieldset":
            self.disabled.pop()
        elif tag in ("select", "textarea"):
            self.field = None


def form_at(html, action):
    form = _Form(action)
    form.feed(html)
    assert form.values, f"No form is sent to {action}."
    return form.values
