"""Fills in a page's form and submits it, sending what a browser would."""

from html.parser import HTMLParser

from django.core.files.uploadedfile import SimpleUploadedFile


class PageForm(HTMLParser):
    """The controls of the form with a given id. `values` holds what each would send untouched, by name."""

    def __init__(self, client, address, form_id="editor", response=None):
        super().__init__()
        self.client = client
        self.form_id = form_id
        self.values = {}
        self.names = set()
        self.is_inside = False
        self.open_control = None
        self.response = response or client.get(address, follow=True)
        request = self.response.request
        self.address = f"{request['PATH_INFO']}?{request['QUERY_STRING']}"
        self.feed(self.response.text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name")
        if tag == "form":
            self.is_inside = attributes.get("id", "").endswith(self.form_id)
            if self.is_inside and attributes.get("action"):
                self.address = attributes["action"]
        if not self.is_inside and attributes.get("form") != self.form_id:
            return
        self.names.add(name)
        if tag == "input" and name and attributes.get("type") not in ("submit", "file"):
            is_checkbox = attributes.get("type") == "checkbox"
            if "checked" in attributes or not is_checkbox:
                self.values.setdefault(name, []).append(attributes.get("value", "on" if is_checkbox else ""))
        elif tag in ("select", "textarea"):
            self.open_control = (tag, name, "multiple" in attributes)
            self.values[name] = []
        elif tag == "option":
            _, name, is_multiple = self.open_control
            if is_multiple and "selected" in attributes:
                self.values[name].append(attributes["value"])
            elif not is_multiple and ("selected" in attributes or not self.values[name]):
                self.values[name] = [attributes["value"]]

    def handle_data(self, data):
        if self.open_control and self.open_control[0] == "textarea":
            self.values[self.open_control[1]] = [data.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag == "form":
            self.is_inside = False
        elif tag in ("select", "textarea"):
            self.open_control = None

    def submit(self, typed=None, follow=True):
        """Types into controls that the page has, or presses its buttons. None unticks a box. Returns the response."""
        typed = typed or {}
        assert typed.keys() <= self.names, f"The form has no {typed.keys() - self.names}"
        data = {name: value for name, value in (self.values | typed).items() if value is not None}
        return self.client.post(self.address, data, follow=follow)

    def after(self, response):
        """Returns the same form on the page that submitting it led to."""
        return PageForm(self.client, None, self.form_id, response)


def upload(text, name="capacity-scheduler.xml", encoding="utf-8"):
    return SimpleUploadedFile(name, text.encode(encoding))
