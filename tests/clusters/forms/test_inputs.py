"""The HTML that the inputs of a value write for themselves."""

from scheduler_ui.clusters.forms.inputs import InputsWidget
from scheduler_ui.schedulers.formats import Input

MARKUP = '"><b>'
ESCAPED = "&quot;&gt;&lt;b&gt;"


def test_every_text_is_escaped():
    select = Input("kind", label=MARKUP, choices={MARKUP: MARKUP})
    box = Input(MARKUP, unit=MARKUP, example=MARKUP, depends_on="kind", used_for=[MARKUP])
    typed = {"kind": MARKUP, MARKUP: MARKUP}
    html = InputsWidget([select, box], typed, title=MARKUP).render(MARKUP, typed)
    assert "<b>" not in html
    assert f'<option value="{ESCAPED}" selected>{ESCAPED}</option>' in html
    assert f'value="{ESCAPED}"><span class="unit">{ESCAPED}</span>' in html
