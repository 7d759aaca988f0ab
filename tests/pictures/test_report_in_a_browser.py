"""report.html as a reader uses it, in Chromium."""

import json
import re
import shutil
from base64 import b64decode
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

import irm
from irm.report import explorer
from tests.blockmodel.posterior.test_tree import linked, nested
from tests.pictures.test_pictures import parts, smallest_text, written

MARKUP = '</script><img src=x onerror="document.title=1"><!--'


@pytest.fixture(scope="module")
def fit():
    links, fine = linked(nested(4, 4), 20)
    graph = nx.from_numpy_array(links, create_using=nx.DiGraph, edge_attr=None)
    nx.set_node_attributes(graph, {n: f"<b>{k // 4}" for n, k in enumerate(fine)}, "<i>")
    graph = nx.relabel_nodes(graph, {0: MARKUP, 319: "Zoë"})
    return irm.fit(graph, seed=0, draws=10).name_classes({1: MARKUP}, level=2)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    # Containers allow no sandbox. No name resolves, so the page is tried offline.
    for flag in ("headless", "no-sandbox", "host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as own:
        yield own


class Page:
    def __init__(self, browser, folder, width=1300, scheme="light"):
        self.browser = browser
        size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        theme = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", theme)
        browser.get("about:blank")
        browser.get((folder / "report.html").as_uri())
        self.run = browser.execute_script
        self.wait_for_pictures()

    def wait_for_pictures(self):
        drawn = "return [...document.images].every(i => i.naturalWidth)"
        WebDriverWait(self.browser, 20, 0.05).until(lambda _: self.run(drawn))

    def every(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of what is in view. A picture's is its description."""
        found = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.run(f"return {found}.map(e => e.alt ?? e.textContent)", selector)

    def press(self, text):
        (button,) = (
            b for b in self.browser.find_elements(By.XPATH, f"(//button|//a)[.='{text}']")[:1]
        )
        button.send_keys(Keys.ENTER)

    def choose(self, selector, text):
        Select(self.every(selector)[0]).select_by_visible_text(text)

    def assert_sound(self):
        self.wait_for_pictures()
        assert not self.every("b, i, img:not([src^='data:'])") and not self.browser.get_log(
            "browser"
        )
        assert not self.run("return performance.getEntriesByType('resource').length")
        assert self.run("return document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def saved(fit, tmp_path_factory):
    fit.save(folder := tmp_path_factory.mktemp("fit"))
    return folder


def test_a_reader_changes_the_level_opens_a_class_and_finds_a_node(browser, fit, saved):
    page = Page(browser, saved)
    assert page.texts("[aria-pressed=true]") == ["Level 2: 4 classes"]
    assert page.texts("img")[:3] == [f"{n}, level 2" for n in ("Class graph", "Matrix", "Network")]
    assert "320 nodes fall into 4 classes (joined from 16)" in page.texts(".lead")[0]
    assert page.texts("#classes .link") == [f"class 1: {MARKUP}", "class 2", "class 3", "class 4"]
    assert page.texts("#classes .held") == ["stable"] * 4

    page.press("class 3")
    coarse = fit.coarsen(4)
    members = coarse._posterior.classes_by_name.query("`class` == 3")["node"]
    assert sorted(page.texts("#members span")) == sorted(members)
    assert "<i>: <b>" in page.texts("#class")[0]
    links = coarse.links.set_index(["source_class", "target_class"])["links"]
    shown = dict(zip(*(page.texts(f"#links td:nth-child({n})") for n in (1, 2)), strict=True))
    assert shown["within itself"] == f"{links[3, 3]:,}" and len(shown) == 7
    assert (shown["to class 2"], shown["from class 2"]) == (str(links[3, 2]), str(links[2, 3]))
    assert page.texts("#pair td:nth-child(3)") == [f"{n:,}" for n in sorted(links, reverse=True)]

    page.every("#find")[0].send_keys("z oe")
    page.press("Level 1: 16 classes")
    page.press("Network")
    own = fit.classes.set_index("node").loc["Zoë"]
    for _ in ("before a reload", "after it"):
        assert page.texts("img")[:3] == [
            f"{n}, level 1" for n in ("Class graph", "Matrix", "Network")
        ]
        assert len(page.every("#classes .link")) == 16 and "16 classes" in page.texts(".lead")[0]
        assert page.texts("#class h3") == [f"class {own['class']}"]
        assert (
            page.texts("#class p")[0] == f"Zoë is in it with probability {own['probability']:.2f}."
        )
        assert page.texts("#found .link") == ["Zoë"]
        assert page.texts("#pair td:nth-child(3)")[0] == f"{fit.links['links'].max():,}"
        browser.refresh()

    page.every("#find")[0].send_keys("x")
    assert not page.texts("mark")
    page.every("#find")[0].clear()
    page.every("#find")[0].send_keys("<img")
    assert page.texts("mark") == page.texts("#found .link") == [MARKUP]
    assert browser.title == "Classes in the graph"
    page.assert_sound()


def test_the_levels_share_one_picture_of_the_links(browser, saved):
    page = Page(browser, saved)
    sources = page.run("return [...document.querySelectorAll('[alt^=Network]')].map(i => i.src)")
    links = [re.search(rb"png;base64,([^\"]+)", b64decode(own.split(",")[1]))[1] for own in sources]
    assert len(links) > 1 and len(set(links)) == 1 and len(links[0]) > 10_000
    assert (saved / "report.html").stat().st_size < 1_500_000


@pytest.fixture(scope="module")
def ring():
    """It can be cut anywhere, yet its joined classes look stable."""
    return irm.fit(nx.watts_strogatz_graph(120, 12, 0), degree_corrected=False, seed=0, jobs=1)


def test_no_class_is_marked_stable_at_a_level_that_draws_do_not_find(browser, ring, tmp_path):
    ring.coarsen(2).save(tmp_path)
    page = Page(browser, tmp_path)
    assert "in other ways" in page.texts(".lead")[0] and not page.texts("#classes .held")
    assert "not stable, as other draws do not find this level" in page.texts("#class")[0]


def test_a_joined_level_is_reportable_only_if_draws_join_alike(ring):
    joined = ring.coarsen(2)
    assert (joined.members()["stability"] > 0.75).all()
    assert "join the classes in other ways" in joined._repr_html_()
    cliques = irm.fit(nx.ring_of_cliques(2, 8), degree_corrected=False, seed=0, jobs=1)
    assert "you can report them all" in cliques._repr_html_()
    groups = irm.fit(linked(nested(2, 2), 12)[0], degree_corrected=False, seed=0, jobs=1)
    assert "find this level again" in groups.coarsen(2)._repr_html_()


def test_a_narrow_dark_page_by_keyboard(browser, saved):
    def focus():
        """Its text, and whether it is in view and uncovered."""
        return page.run(
            "const e = document.activeElement, box = e.getBoundingClientRect();"
            "return [e.textContent, e.contains(document.elementFromPoint(box.x + 3, box.y + 3))]"
        )

    page = Page(browser, saved, 400, "dark")
    assert page.run("return getComputedStyle(document.body).backgroundColor") == "rgb(20, 20, 20)"
    graph, matrix = (
        p.rect
        for p in page.every("img")
        if "level 2" in p.get_attribute("alt") and "Net" not in p.get_attribute("alt")
    )
    assert matrix["y"] > graph["y"] + graph["height"]
    page.press("class 2")
    assert focus() == ["class 2", True] and browser.switch_to.active_element.tag_name == "h3"
    page.press("Back to the list")
    for _ in range(8):
        assert focus()[1]
        ActionChains(browser).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
    enlarge = next(b for b in page.every("figcaption button") if b.is_displayed())
    enlarge.send_keys(Keys.ENTER)
    assert page.every("dialog img")[0].rect["width"] > 1.5 * graph["width"]
    browser.switch_to.active_element.send_keys(Keys.ESCAPE)
    assert focus() == ["Enlarge", True]
    page.assert_sound()


def test_a_picture_is_saved_alone(browser, saved, tmp_path):
    page = Page(browser, saved)
    where = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", where)
    next(a for a in page.every("figcaption a") if a.is_displayed()).click()
    target = tmp_path / "Class graph, level 2.svg"
    WebDriverWait(browser, 20).until(lambda _: target.exists() and target.stat().st_size)
    assert "4 classes, joined from 16" in target.read_text(encoding="utf-8")

    page.run("window.print = () => {}")
    [b for b in page.every("figcaption button") if b.is_displayed()][1].click()
    pdf = b64decode(browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"])
    (width,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", pdf)
    drawn = re.search(r'width="([\d.]+)pt"', target.read_text(encoding="utf-8"))
    assert float(width) == pytest.approx(float(drawn[1]), abs=4)


def test_a_pair_of_classes_shows_all_its_relations(browser, tmp_path):
    rows = [
        (f"a{i}", f"b{j}", f"r{r}")
        for r in range(30)
        for i in range(6)
        for j in range(6)
        if (i + j + r) % 9
    ]
    table = pd.DataFrame(rows, columns=["source", "target", "relation"])
    fit = irm.fit(table, directed=True, degree_corrected=False, seed=0, draws=5, chains=1)
    fit.coarsen(2).save(tmp_path)
    page = Page(browser, tmp_path)
    page.press("30 relations")
    assert sorted(page.texts("#pair td:first-child")) == sorted(set(table["relation"]))
    source, target = page.texts("#pair td")[1:3]
    page.choose("#source", target)
    page.choose("#target", source)
    browser.refresh()
    assert not page.texts("#pair td") and "0 relations" in page.texts("#pair-summary")[0]
    page.assert_sound()


def answers(first, second):
    """Two halves of 20 people answer two sets of five items in opposite ways. One is left blank."""
    cells = np.where(np.kron(np.eye(2), np.ones((10, 5))), first, second).astype(object)
    cells[0, 0] = None
    items = [f"{letter}{n}" for letter in "AB" for n in range(5)]
    return pd.DataFrame(cells, pd.Index([f"p{n}" for n in range(20)], name="person"), items)


@pytest.mark.parametrize(
    ("likelihood", "values", "blocks"),
    [
        ("categorical", ("<b>yea", "$nay^$"), ["$nay^$ 100%", "<b>yea 100%"]),
        ("ordinal", (0, 3), ["0", "3"]),
    ],
)
def test_a_reader_sees_a_classes_categories_or_ratings(
    browser, tmp_path, likelihood, values, blocks
):
    found = irm.fit(answers(*values), likelihood=likelihood, seed=0)
    found.save(tmp_path)
    page = Page(browser, tmp_path, 400)
    assert sorted(page.texts("#links td:nth-child(3)")) == blocks
    assert sorted(page.texts("#pair td:nth-last-child(2)")) == ["49", "50", "50", "50"]
    assert any(text.startswith("B") for text in page.texts("#classes .leading"))
    page.assert_sound()

    figure = found.plot()
    shades, counts = np.unique(
        figure.axes[0].images[0].get_array().reshape(-1, 4), axis=0, return_counts=True
    )
    painted = dict(zip(counts, map(to_hex, shades / 255), strict=True))
    names = [text.get_text() for text in written(figure)][
        -len(found.data.relations[0].categories) :
    ]
    swatches = [to_hex(own.get_facecolor()[0]) for own in figure.axes[0].collections[-len(names) :]]
    key = dict(zip(names, swatches, strict=True))
    assert painted == {99: key[str(values[0])], 100: key[str(values[1])], 1: "#c8c8c8"}
    assert smallest_text(figure) > 6.99


def test_signs_read_as_categories_have_a_class_graph_each():
    signs = Path(__file__).parents[1] / "faults" / "signed.csv"
    found = irm.fit(signs, likelihood="categorical", seed=0, draws=10, chains=1)
    for kind in ("overview", "graph"):
        arcs = parts(found.plot(kind), "arcs")
        assert [len(own.get_segments()) for own in arcs] == [1, 2]


@pytest.fixture(scope="module")
def crossed():
    """Ten columns follow a node's parity, and six its half."""
    rng, nodes = np.random.default_rng(0), np.arange(40)
    truth = np.column_stack([nodes % 2] * 10 + [nodes // 20] * 6) ^ (np.arange(16) % 2)
    cells = truth ^ (rng.random(truth.shape) < 0.03)
    columns = [f"<b>parity{n}" for n in range(10)] + [f"half{n}" for n in range(6)]
    table = pd.DataFrame(cells, [f"node {n}" for n in nodes], columns)
    return irm.fit(table, views=True, seed=0, draws=10, chains=1)


def test_a_reader_picks_a_view(browser, crossed, tmp_path):
    crossed.save(tmp_path)
    page = Page(browser, tmp_path, 400)
    assert "fall into 2 views, of 10 and 6" in page.texts(".lead")[0]
    assert page.texts("img")[:2] == ["View 1", "View 2"]
    page.choose("#pick", "2")
    browser.refresh()
    assert "View 1" not in page.texts("img") and page.texts("img")[0] == "View 2"
    cells = page.texts("[data-pick] td")
    assert sorted(cells[1:18:3]) == [f"half{n}" for n in range(6)]
    second = crossed.view_classes.query("view == 2").set_index("node")["class"]
    for number, members in zip(cells[20::7], cells[24::7], strict=True):
        assert set(second[members.split(", ")[:-1]]) == {int(number)}
    assert len(cells) == 18 + 2 * 7
    page.assert_sound()


def test_the_overview_of_several_views_shows_every_column(crossed):
    texts = {text.get_text() for text in written(crossed.plot())}
    assert texts >= {"View 1: 2 classes", "View 2: 2 classes", *crossed.views["relation"]}
    assert smallest_text(crossed.plot()) > 6.99
    assert "half3" in {text.get_text() for text in written(crossed.plot("matrix", ["half3"]))}
    with pytest.raises(irm.InputError, match="different views"):
        crossed.plot("matrix", ["half3", "<b>parity0"])


def test_a_reader_sees_which_attributes_mattered(browser, tmp_path):
    graph = nx.ring_of_cliques(3, 10)
    for node, own in graph.nodes(data=True):
        own.update({"<i>team": f"<b>{node // 10}", "coin": "ht"[node % 2]})
    found = irm.fit(graph, use_attributes=True, degree_corrected=False, seed=0, draws=20, chains=1)
    found.save(tmp_path)
    page = Page(browser, tmp_path, 400, "dark")
    assert "Of 2 attributes, 1 probably informs the classes: '<i>team'." in page.texts(".lead")
    assert "Attributes, level 1" in page.texts("img")
    page.assert_sound()
    team, coin = (image.get_array() for image in found.plot("attributes").axes[0].images)
    assert [[len(np.unique(bar, axis=0)) for bar in own] for own in (team, coin)] == [
        [1] * 3,
        [2] * 3,
    ]


def test_a_variables_causes_are_listed_and_open_directions_marked(browser, tmp_path):
    rng = np.random.default_rng(0)
    a, b, c = rng.random((3, 600)) < 0.5
    flips = rng.random((2, 600)) < 0.05
    rows = pd.DataFrame({"a": a, "b": b, "<b>e": (a | b) ^ flips[0], "c": c, "d": c ^ flips[1]})
    irm.learn_structure(rows, prior="uniform", exact=True).save(tmp_path)
    page = Page(browser, tmp_path, 400)
    assert "settled for 2 (2 by collider) and open for 1" in page.texts(".lead")[0]
    page.choose("#pick", "<b>e")
    cells = page.texts("[data-pick] td")
    assert {tuple(cells[row + 1 : row + 3]) for row in (0, 5)} == {
        ("direct cause", n) for n in "ab"
    }
    page.choose("#pick", "d")
    assert page.texts("[data-pick] td")[:4] == ["d", "linked, direction open", "c", "1.00"]
    page.assert_sound()


def test_a_hidden_cause_is_named_drawn_apart_and_listed_as_a_cause(browser, tmp_path):
    rng = np.random.default_rng(0)
    items = ["<b>a", "b", "c", "d", "e"]
    rows = pd.DataFrame(rng.normal(size=(400, 1)) + rng.normal(size=(400, 5)), columns=items)
    found = irm.learn_structure(rows.assign(z=rng.normal(size=400)), seed=0, chains=1, draws=20)
    found.save(tmp_path)
    page = Page(browser, tmp_path, 400)
    assert page.texts(".lead")[0].startswith("The data suggest 1 hidden cause, 1 with")
    name, _, _, affected = page.texts("section:nth-of-type(2) td")[:4]
    assert sorted(affected.split(", ")) == items
    page.choose("#pick", "b")
    assert page.texts("[data-pick] td")[:4] == ["b", "hidden cause", name, "1.00"]
    page.choose("#pick", name)
    cells = page.texts("[data-pick] td")
    assert sorted(cells[n + 1] for n, role in enumerate(cells) if role == "direct effect") == items
    assert "looked for" in page.texts("td") and "assumed" not in page.texts("td")
    page.assert_sound()

    figure = found.plot("network")
    assert [box.get_linestyle() == "-" for box in parts(figure, "node")] == [True] * 6 + [False]
    texts = {text.get_text() for text in written(figure)}
    assert "hidden cause" in texts and "direction open" not in texts
    assert f'"{name}" [style = "dashed,filled"]' in found.to_dot()
    assert found.plot("matrix").axes[0].images[0].get_array().shape == (6, 6)


def test_a_participant_is_picked_out(browser, tmp_path):
    rows = [(who, "a", f"o{n}", (n + len(who)) % 2) for who in ("<b>p", "pam") for n in range(4)]
    table = pd.DataFrame(rows, columns=["participant", "source", "target", "value"])
    irm.follow(table, effort=0.01, seed=0, jobs=1).save(tmp_path)
    page = Page(browser, tmp_path)
    assert set(page.texts("[data-pick] td:first-child")) == {"<b>p", "pam"}
    page.choose("#pick", "pam")
    browser.refresh()
    assert set(page.texts("[data-pick] td:first-child")) == {"pam"}
    svg = b64decode(page.every("img")[0].get_attribute("src").split(",")[1]).decode()
    assert "#run-1 { opacity: 1 }" in svg and svg.count('id="run-1"') == 3
    page.assert_sound()


def test_a_page_too_small_for_all_nodes_keeps_some_of_every_class(fit, monkeypatch):
    monkeypatch.setattr(explorer, "_NODE_BYTES", 1000)
    blocks = explorer.LevelBlocks(fit._posterior)
    (domain,) = explorer.explorer_data(blocks, [fit._posterior.cuts()], [False], 0)["domains"]
    assert len(json.dumps(domain["nodes"])) < 1000 and domain["size"] == 320
    assert np.bincount(domain["fine"], minlength=16).min() >= 2
