"""The dashboard in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from engine.model import starting_model
from tests.service import eventually, rating
from tests.workers.api.client import TOKENS

MARKUP = "<img src=x onerror=alert(1)><b>&amp;"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Fails a test in which a script throws, or the page asks for what its policy forbids."""
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        yield page
    assert errors == []


def look_up(page, user_id):
    page.get_by_label("User id").fill(user_id)
    page.get_by_role("button", name="Look up").click()


def test_it_shows_the_service_and_loads_only_its_own_files(shop, api, series, page):
    reader, parts = series
    fetched = []
    page.on("response", lambda response: fetched.append((response.url, response.status)))
    response = page.goto(api.url)
    assert "default-src 'none'" in response.headers["content-security-policy"]
    expect(page.locator("#state")).to_have_text("running")
    expect(page.locator("#versions")).to_contain_text("No training run yet")
    shop.send(rating(reader, parts[2]), rating(reader, parts[3], 99))
    expect(page.locator("#dead-letters")).to_contain_text("rating 99 is off the scale")
    expect(page.locator("#workers")).to_contain_text(f":{shop.children[0].pid}")
    expect(page.locator("#lag .partition")).to_have_count(shop.settings.partitions + 1)
    expect(page.locator("#quality tbody")).to_contain_text("%")
    expect(page.locator("#tiles")).to_contain_text("MiB")
    expect(page.locator("#throughput canvas")).to_be_visible()
    expect(page.locator("#latency canvas")).to_be_visible()
    assert [one for one in fetched if not one[0].startswith(api.url) or one[1] != 200] == []


def test_a_user_changes_as_their_events_arrive(shop, api, series, page):
    reader, parts = series
    shop.send_items(**{part: {"title": f"Volume {n}"} for n, part in enumerate(parts)})
    page.goto(api.url)
    look_up(page, reader)
    listed = page.locator("#list td:nth-child(2)")
    expect(listed.filter(has_text="Volume")).to_have_count(2)
    expect(page.locator("#list tr", has_text="Volume 2")).to_contain_text("Volume 1")
    expect(page.locator("#history tbody tr")).to_contain_text(["Volume 1", "Volume 0"])
    shop.send(rating(reader, parts[2], 4.5))
    expect(page.locator("#history tbody tr").first).to_contain_text("Volume 24.5")
    expect(listed.filter(has_text="Volume")).to_have_text(["Volume 3"])
    page.locator("#neighbors button").first.click()
    expect(page.locator("#history tbody tr")).to_have_count(4)
    look_up(page, "..")
    expect(page.locator("#history")).to_contain_text("no ratings")


def test_markup_in_ids_titles_and_reasons_shows_as_text(shop, api, page):
    shop.send_items(titled={"title": f"title {MARKUP}"})
    shop.send(rating(f"other {MARKUP}", MARKUP, 5, at=1), rating(f"other {MARKUP}", "titled", 5, 2))
    shop.settle()
    shop.send(rating(MARKUP, MARKUP, 5, at=3), rating(MARKUP, MARKUP, type=MARKUP))
    page.goto(api.url)
    look_up(page, MARKUP)
    expect(page.locator("#list")).to_contain_text(f"title {MARKUP}")
    for panel in "#history", "#neighbors", "#dead-letters":
        expect(page.locator(panel)).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)


def test_versions_show_their_curves_and_why_one_was_rejected(shop, api, page):
    def report(*losses):
        points = enumerate(losses, 1)
        return {"curve": [{"epoch": n, "train_loss": x, "validation_loss": x} for n, x in points]}

    models = shop.store.models
    with (lock := models.lock()):
        weights = starting_model().to_bytes()
        models.record(lock, weights, "The first model.", report(5, 4.25), events=1, keep=3)
        models.record(lock, None, "It ranked worse.", report(7, 6.75), events=2, keep=3)
    page.goto(api.url)
    runs = page.locator("#versions tbody tr")
    expect(runs).to_contain_text(["rejectedIt ranked worse.", "liveThe first model."])
    expect(page.locator("#curve .u-legend")).to_contain_text("6.75")
    page.get_by_role("button", name="v1").click()
    expect(page.locator("#curve .u-legend")).to_contain_text("4.25")
    assert api.metric("seqrec_service_model_version") == 1
    assert api.metric("seqrec_service_model_age_seconds") >= 0
    eventually(lambda: api.read("/v1/users/stranger/recommendations")["model_version"] == 1)


def test_it_asks_for_the_admin_token(guarded, page):
    def sign_in(token):
        page.get_by_label("Admin token").fill(token)
        page.get_by_role("button", name="Sign in").click()

    page.goto(f"{guarded.url}/#user=crowd0")
    sign_in(TOKENS["read"])
    expect(page.locator("#refusal")).to_have_text("That is not the admin token.")
    expect(page.locator("main")).to_be_hidden()
    sign_in(TOKENS["admin"])
    expect(page.locator("#history tbody tr")).to_have_count(20)


def test_it_says_so_while_the_api_does_not_answer(api, page):
    page.goto(api.url)
    expect(page.locator("#state")).to_have_text("running")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.locator("#problem")).to_be_hidden()
