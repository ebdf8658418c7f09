"""What a notebook shows."""

import pytest

import duelsim as ds


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (ds.models.bradley_terry({"low": 0, "<b>": 1}), "<td>&lt;b&gt;</td><td>1</td><td>0.5</td>"),
        (ds.models.constant_gap(25, p=0.7), "<td>0.3</td></tr></tbody></table><p>And 15 more."),
        (ds.models.cyclic(3), "Borda score"),
        (ds.models.thurstone(1000), "<td>1,000</td>"),
    ],
)
def test_a_model_is_a_short_table(model, text):
    assert text in model._repr_html_()


def test_dollar_signs_are_not_typeset():
    page = ds.models.bradley_terry({"$5 plan": 0, "$9 plan": 1})._repr_html_()
    assert page.startswith('<div class="tex2jax_ignore mathjax_ignore">')
