"""In the Chromium that is on PATH."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.site import MARKUP

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    assert path, "Install Chromium: scripts/install chromium"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu"])


@pytest.fixture
def page(browser, site):
    """A console error, a dialog or a request to another host fails the test."""
    faults = []
    with browser.new_context(base_url=site.url, viewport=DESKTOP) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
    assert faults == []


def tab_to(page, target):
    expect(target).to_be_visible()
    page.wait_for_load_state()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {target}")


def enter(page, target):
    tab_to(page, target)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_from_the_overview_an_anomaly_is_read_assigned_closed_and_found_in_the_archive(page, size):
    page.set_viewport_size(size)
    page.goto("/")
    page.get_by_role("link", name="orders per day").click()
    expect(page.locator(".readout")).to_contain_text("Sun 1 Mar 2026 4 expected")
    reds = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
        .filter((red, at, all) => at % 4 == 0 && red > 180 && all[at + 2] < 90).length"""
    assert page.locator("canvas").evaluate(reds) > 20
    page.locator(".u-over").hover()
    expect(page.locator(".readout")).to_contain_text("Pass")

    page.get_by_role("combobox", name="Assignee").select_option("ben")
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".timeline li").first).to_contain_text("assigned to ben")
    expect(page.locator(".timeline .note").first).to_have_text(MARKUP)
    page.get_by_role("button", name="Corrected").click()
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()

    page.get_by_role("link", name="Anomalies", exact=True).click()
    expect(page.locator("tbody")).not_to_contain_text("orders per day")
    page.get_by_role("link", name="Archive").click()
    expect(page.get_by_role("row").filter(has_text="orders per day")).to_contain_text("Corrected")


def test_the_same_can_be_done_by_keyboard_alone(page):
    page.goto("/")
    enter(page, page.get_by_role("link", name="orders per day"))
    tab_to(page, page.locator(".plot"))
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("Sat 28 Feb 2026 48 expected")
    tab_to(page, page.get_by_role("combobox", name="Assignee"))
    page.keyboard.type("ana")
    enter(page, page.get_by_role("button", name="Save"))
    enter(page, page.get_by_role("button", name="Void"))
    enter(page, page.get_by_role("link", name="Archive"))
    expect(page.locator("tbody tr")).to_contain_text(["Void"])
    expect(page.locator("tbody .person")).to_have_text("ana")


def test_filtered_anomalies_are_triaged_together(page, site):
    page.goto("/anomalies")
    page.get_by_label("Search").fill("region")
    page.keyboard.press("Enter")
    page.wait_for_url("/anomalies?search=region")
    page.get_by_label("Select all").check()
    expect(page.locator("[data-count]")).to_have_text("2 selected")
    page.get_by_label("Status", exact=True).select_option("allowed")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("heading", name="No anomaly fits")).to_be_visible()
    assert [it["status"] for it in site.get("/api/anomalies", archived=True).json["anomalies"]] == ["allowed"] * 2


def test_scan_now_waits_for_its_job(page):
    page.goto("/")
    page.get_by_role("link", name="orders", exact=True).click()
    page.get_by_role("button", name="Scan now").click()
    page.get_by_role("link", name="See them").click()
    expect(page.locator(".log").first).to_contain_text("fail: orders per day")


def test_no_page_is_wider_than_a_phone(page, site):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    for address in site.addresses():
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], address
