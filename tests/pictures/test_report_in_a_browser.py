"""report.html as a reader uses it, in Chromium."""

import json
import shutil

import networkx as nx
import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

import irm
from irm.report import explorer
from tests.blockmodel.posterior.test_tree import linked, nested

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


def test_a_reader_changes_the_level_opens_a_class_and_finds_a_node(browser, fit, tmp_path):
    def every(selector):
        return browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return browser.execute_script(script, selector)

    def pictured():
        return [p.get_attribute("alt") for p in every("#pictures img") if p.is_displayed()]

    fit.save(tmp_path)
    browser.get((tmp_path / "report.html").as_uri())
    assert pictured() == texts("[aria-pressed=true]") == ["Level 2: 4 classes"]
    assert texts("#classes .link") == [f"class 1: {MARKUP}", "class 2", "class 3", "class 4"]

    every("#classes .link")[2].click()
    coarse = fit.coarsen(4)
    members = coarse._posterior.classes_by_name.query("`class` == 3")["node"]
    assert sorted(texts("#members span")) == sorted(members)
    assert "<i>: <b>" in texts("#class")[0]
    links = coarse.links.set_index(["source_class", "target_class"])["links"]
    shown = dict(zip(*(texts(f"#links td:nth-child({n})") for n in (1, 2)), strict=True))
    assert shown["within itself"] == f"{links[3, 3]:,}" and len(shown) == 7
    assert (shown["to class 2"], shown["from class 2"]) == (str(links[3, 2]), str(links[2, 3]))

    every("#find")[0].send_keys("zoe")
    every("#levels button")[-1].click()
    assert pictured() == ["Level 1: 16 classes"] and len(every("#classes .link")) == 16
    own = fit.classes.set_index("node")["class"]["Zoë"]
    assert texts("#class h3") == [f"class {own}"] and texts("mark") == ["Zoë"]

    every("#find")[0].clear()
    every("#find")[0].send_keys("<img")
    assert texts("mark") == texts("#found .link") == [MARKUP]
    assert browser.title == "Block model fit" and not every("b, i, img:not([src^='data:'])")
    assert browser.execute_script("return [...document.images].every(i => i.naturalWidth)")
    assert not browser.execute_script("return performance.getEntriesByType('resource').length")
    assert not browser.get_log("browser")


def test_a_page_too_small_for_all_nodes_keeps_some_of_every_class(fit, monkeypatch):
    monkeypatch.setattr(explorer, "_NODE_BYTES", 1000)
    (domain,) = explorer.explorer_data(fit._posterior, [fit._posterior.cuts()])["domains"]
    assert len(json.dumps(domain["nodes"])) < 1000 and domain["size"] == 320
    assert np.bincount(domain["fine"], minlength=16).min() >= 2
