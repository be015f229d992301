"""Opens the pages in the `chromium` on PATH."""

import shutil
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from datafusion_cypher import Graph, NodeTable, RelationshipTable

MARKUP = "</script><!--<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">&amp;"


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page that must raise no error and ask for nothing."""
    faults: list[object] = []
    with browser.new_page(offline=True) as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: faults.append(request))
        yield page
    assert faults == []


def captions(page: Page, selector: str) -> Any:
    return page.evaluate("selector => graph.$(selector).map(element => element.data('caption')).sort()", selector)


def click_node(page: Page) -> None:
    position = page.evaluate("graph.nodes()[0].renderedPosition()")
    page.mouse.click(position["x"], position["y"])


def test_paths_are_drawn_beside_their_rows(page: Page, railway: Graph) -> None:
    query = "MATCH p = ({code: 'FES'})-[:TRACK*]->() RETURN p ORDER BY length(p)"
    page.set_content(railway.execute(query).to_html())
    assert captions(page, "node") == ["Fennwick Sands", "Gull Point", "Kestrel Bay"]
    assert captions(page, "edge") == ["TRACK", "TRACK"]
    assert page.locator("summary").last.inner_text() == "Fennwick Sands → Kestrel Bay → Gull Point"
    page.locator("tbody tr").first.hover()
    assert captions(page, "node.dimmed") == ["Gull Point"]
    click_node(page)
    expect(page.locator("aside")).to_contain_text("1934-06-18")


def test_a_relationship_in_a_map_is_drawn_without_its_nodes(page: Page, railway: Graph) -> None:
    page.set_content(railway.execute("MATCH ({code: 'KES'})-[t:TRACK]->() RETURN {tracks: [t, t]}").to_html())
    assert page.locator("#counts").inner_text() == "2 nodes, 1 relationship"


def test_data_stays_text(page: Page) -> None:
    nodes = NodeTable(MARKUP, pa.table({"name": [MARKUP], MARKUP: [2**63 - 1]}), "name")
    loops = RelationshipTable("r", pa.table({"a": [MARKUP]}), (MARKUP, "a"), (MARKUP, "a"), type=MARKUP)
    graph = Graph([nodes], [loops])
    result = graph.execute(f"MATCH p = (n)-->() RETURN n.name AS `{MARKUP}`, p")
    page.set_content(result.to_html())
    click_node(page)
    for selector in ["th", "td", "#legend li", "aside h2"]:
        expect(page.locator(selector).first).to_have_text(MARKUP)
    expect(page.locator("aside")).to_contain_text(str(2**63 - 1))
    assert (captions(page, "*"), page.title()) == ([MARKUP, MARKUP], "Cypher graph")
    for fragment in [result._repr_html_(), graph.schema()._repr_html_()]:
        page.set_content(fragment)
        frame = page.frame_locator("iframe")
        expect(frame.locator("#legend li")).to_have_text(MARKUP)
        assert page.locator("img, script").count() + frame.locator("img").count() == 0


def test_the_schema_is_drawn(page: Page, railway: Graph) -> None:
    page.set_content(railway.schema().to_html())
    assert captions(page, "*") == ["NEAR", "SERVES", "Sight", "Station", "TRACK", "Town"]


def test_a_partial_picture_says_so(page: Page) -> None:
    graph = Graph([NodeTable("N", pa.table({"id": range(3001)}), "id")])
    page.set_content(graph.execute("MATCH (n) RETURN n").to_html())
    assert page.locator("#counts").inner_text() == "Only the first 3000 nodes, 0 relationships are drawn"
    assert page.locator("tbody tr").count() == 3001
