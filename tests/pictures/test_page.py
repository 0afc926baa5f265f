"""The HTML page, as a local file in a real browser."""

import itertools
import shutil

import pytest
from support.command_line import HEADER, cli
from support.conformer import FAULTY_CONFORMER

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"]
pytestmark = pytest.mark.skipif(not (CHROMIUM and shutil.which("dot")), reason="needs Chromium and Graphviz")


def written(folder, config):
    (folder / "net.config").write_text(config)
    done = cli("graph", str(folder / "net.config"), "-o", str(folder / "net.html"))
    assert done.status == 0, done.err
    return (folder / "net.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-component-update"])


@pytest.fixture(scope="module")
def conformer(tmp_path_factory):
    return written(tmp_path_factory.mktemp("page"), FAULTY_CONFORMER)


@pytest.fixture
def page(browser, conformer):
    """Fails the test if the page throws, or asks for anything but itself."""
    page, trouble = browser.new_page(viewport={"width": 1400, "height": 1400}), []
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url.endswith("/net.html") or trouble.append(request.url))
    page.goto(conformer)
    yield page
    page.close()
    assert trouble == []


def box(page, text):
    return page.locator("#scene .box:not(.port)", has_text=text)


def test_a_click_unfolds_in_place_and_another_folds(page):
    run = box(page, "4 x conformer block")
    before = run.bounding_box()
    run.click()
    assert box(page, "conformer_block_0").count() == 5
    assert run.bounding_box()["y"] == pytest.approx(before["y"], abs=2)
    run.click()
    assert box(page, "conformer_block_0").count() == 1


def test_a_layer_shows_its_finding_parameters_and_source(page):
    page.locator("#scene .layer.error").click()
    assert "error NL2" in page.inner_text("#panel")
    page.click("#panel button:text-is('conformer_block_05_conv_mod_i')")
    shown = page.inner_text("#panel")
    assert "conformer_block_05_conv_mod_i/W [16,7] float32" in shown
    assert "net.config:10\npart = " in shown
    assert 'network[part] = {"class": "linear"' in shown


def test_search_opens_the_way_to_a_layer_and_brings_it_into_view(page):
    page.keyboard.press("/")
    page.keyboard.type("11_self_att_c")
    assert "1 found" in page.inner_text("#panel")
    assert "7 x conformer block" in page.locator("#scene .found").text_content()
    page.keyboard.press("Enter")
    assert page.inner_text("#panel h2") == "conformer_block_11_self_att_c"
    assert 0 < page.locator("#scene .chosen").bounding_box()["y"] < 1400


def test_dragging_pans_without_clicking_and_the_wheel_zooms(page):
    run = box(page, "4 x conformer block")
    start = run.bounding_box()
    run.hover()
    page.mouse.down()
    page.mouse.move(start["x"] + start["width"] / 2 + 90, start["y"] + start["height"] / 2, steps=3)
    page.mouse.up()
    assert run.bounding_box() == pytest.approx({**start, "x": start["x"] + 90}, abs=2)
    page.mouse.wheel(0, -300)
    page.wait_for_timeout(200)
    assert run.bounding_box()["width"] > 1.5 * start["width"]


def test_with_all_unfolded_no_boxes_overlap_and_all_text_fits(page):
    page.click("#unfold")
    measured = page.eval_on_selector_all(
        "#scene .box", "all => all.map(box => [box, box.firstChild].map(x => x.getBoundingClientRect().toJSON()))"
    )
    assert page.locator("#scene .layer").count() > 500
    assert all(whole["width"] <= frame["width"] + 1 for whole, frame in measured)
    for (a, _), (b, _) in itertools.combinations(measured, 2):
        assert min(a["right"], b["right"]) < max(a["x"], b["x"]) or min(a["bottom"], b["bottom"]) < max(a["y"], b["y"])


def test_a_layers_name_stays_text(page, tmp_path):
    name = "</script><img src=x onerror=alert(1)> $title 層"
    network = {name: {"class": "copy", "from": "data", "is_output_layer": True}}
    page.goto(written(tmp_path, f"{HEADER}network = {network!r}\n"))
    page.locator("#scene .layer").click()
    assert page.inner_text("#panel h2") == name
    assert page.locator("img").count() == 0
