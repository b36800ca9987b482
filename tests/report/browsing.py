"""Reading a report in a real browser."""

from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pandas as pd

from lymphlake.lake.spreadsheets import unguarded


def opened(page, folder):
    """Opens it at a desk's width and a phone's: no error, no outside request, no broken link, and nothing overflows."""
    faults = []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("requestfailed", faults.append)
    page.on("request", lambda request: request.url.startswith(folder.as_uri()) or faults.append(request.url))
    page.goto((folder / "index.html").as_uri())
    for width in (375, 1280):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].filter(image => !image.naturalWidth).length") == 0
    for link in map(urlparse, page.evaluate("[...document.links].map(link => link.href)")):
        assert link.scheme == "file"
        assert (folder / url2pathname(link.path)).exists()
        assert not link.fragment or page.locator(f"#{unquote(link.fragment)}").count() == 1
    assert faults == []
    return page


def check_numbers(page, folder, lake):
    """Each figure's data is what its SQL gives, and each answer is what the views hold. Returns how many there are."""
    shown = page.evaluate(
        "[...document.querySelectorAll('figure:has(pre)')].map(f => [f.querySelector('pre').textContent, "
        "f.querySelector('a[href$=csv]').getAttribute('href')])"
    )
    with lake.connect() as connection:
        for sql, file in shown:
            expected = connection.execute(sql).df()
            given = pd.read_csv(folder / file, dtype=str, keep_default_na=False)
            assert given.shape == expected.shape, sql
            for name, column in expected.items():
                if column.dtype.kind in "fiu":
                    pd.testing.assert_series_equal(given[name].replace("", "nan").astype(float), column.astype(float))
                else:
                    assert (
                        given[name].map(unguarded).tolist() == column.astype(object).fillna("").astype(str).tolist()
                    ), sql
    answers = page.evaluate(
        "[...document.querySelectorAll('tr[data-model]')].map(r => [r.dataset.analysis, r.dataset.model, "
        "r.dataset.endpoint, ...['.own', '.difference', '.verdict'].map(c => r.querySelector(c).textContent)])"
    )
    own = "protocol = 'cross_validated' and metric in ('c_index', 'auroc')"
    views = lake.query(
        f"""select analysis, model, endpoint, format('{{:.3f}} ({{:.3f}} to {{:.3f}})', value, m.ci_low, m.ci_high),
            coalesce(format('{{:+.3f}} ({{:+.3f}} to {{:+.3f}})', difference, c.ci_low, c.ci_high), ''), is_better is
            true
        from (from model_metrics where {own} and versus is null) as m
        left join (from model_comparisons where {own} and versus = 'ipi') as c using (analysis, model, endpoint)"""
    )
    assert sorted([*row[:5], row[5] == "yes"] for row in answers) == sorted(views.to_numpy().tolist())
    return len(shown)
