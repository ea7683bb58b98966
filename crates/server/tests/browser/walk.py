"""Walks a researcher's questions in headless Chromium, and checks every page on the way.

Takes the address of the site that the `browser` test has filled, and the path of a machine's page.
"""

import csv
import shutil
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlparse

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

SITE = sys.argv[1]
CARD = "NVIDIA Testcard 1"


def link(page: Page, name: str) -> Locator:
    return page.get_by_role("link", name=name, exact=True).first


def download(page: Page, name: str) -> Path:
    with page.expect_download() as started:
        link(page, name).click()
    return started.value.path()


def what_is_fastest_and_can_i_believe_it(page: Page) -> None:
    page.get_by_role("combobox", name="Problem").select_option("s-512x512x512-nn")
    page.get_by_role("searchbox").fill("testcard 1")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("reproduced")
    link(page, "537").click()
    expect(page.get_by_role("table", name="Finals of this kernel").get_by_text("Counts")).to_have_count(2)


def can_i_time_it_myself(page: Page) -> None:
    page.locator("tbody .figure").first.click()
    page.locator("tbody .figure").first.click()
    expect(page.get_by_text(f"gemmcrowd reproduce {page.url}")).to_be_visible()


def how_does_it_scale(page: Page) -> None:
    link(page, CARD).click()
    expect(page.get_by_role("img", name="SGEMM").locator("title").first).to_contain_text("simple, 256³: 67.1 GFLOP/s")
    page.get_by_text("Values").first.click()
    expect(page.get_by_role("row", name="simple, 256³")).to_contain_text("67.1 GFLOP/s")


def which_parameters_matter(page: Page) -> None:
    link(page, CARD).click()
    link(page, "Parameters").click()
    expect(page.locator(".small figcaption").first).to_have_text("item_m: up to 50%")


def how_do_two_devices_compare(page: Page) -> None:
    link(page, CARD).click()
    link(page, "Compare with another").click()
    page.get_by_label("Device B").select_option("nvidia-testcard-2")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".board tbody tr", has_text="1024³")).to_contain_text("4.00×")


def how_do_two_drivers_compare(page: Page) -> None:
    link(page, CARD).click()
    link(page, "with the most used").click()
    expect(page.locator("thead")).to_contain_text(f"A: {CARD}, 0.9")
    expect(page.locator(".board tbody tr", has_text="1024³")).to_contain_text("0.80×")


def give_me_the_kernel(page: Page) -> None:
    page.locator("tbody .figure").first.click()
    names = zipfile.ZipFile(download(page, "Download the kernel")).namelist()
    assert {"kernel.cl", "plan.json", "gemm.h"} <= {Path(name).name for name in names}, names


def give_me_the_data(page: Page) -> None:
    with download(page, "CSV").open(newline="") as file:
        assert [row["device"] for row in csv.DictReader(file)] == [CARD, "NVIDIA Testcard 2"]


QUESTIONS: list[Callable[[Page], None]] = [
    what_is_fastest_and_can_i_believe_it,
    can_i_time_it_myself,
    how_does_it_scale,
    which_parameters_matter,
    how_do_two_devices_compare,
    how_do_two_drivers_compare,
    give_me_the_kernel,
    give_me_the_data,
]
TABLET = {"width": 860, "height": 900}
OTHER_PAGES = [
    *("/devices", "/problems", "/results", "/observations", "/campaigns", "/campaigns/default", "/contributors"),
    *("/research", "/transfers", "/join", "/use", "/about", sys.argv[2]),
]


def walk(browser: Browser, faults: list[str]) -> set[str]:
    """Asks every question with JavaScript off, and returns the links to the answers."""
    page = browser.new_page(java_script_enabled=False)
    page.on("console", lambda message: faults.append(f"{page.url}: {message.text}"))
    page.on("request", lambda request: None if request.url.startswith(SITE) else faults.append(request.url))
    answers = set()
    for question in QUESTIONS:
        page.goto(SITE)
        question(page)
        answers.add(page.url.split("#")[0])
    for path in OTHER_PAGES:
        page.goto(SITE + path)
        answers.add(page.url)
    page.goto(SITE + "/contributors")
    page.locator("tbody a").first.click()
    return answers | {page.url}


def inspect(page: Page, urls: set[str], faults: list[str]) -> None:
    for url in sorted(urls):
        page.goto(url)
        for size in (TABLET, page.viewport_size):
            page.set_viewport_size(size)
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append(f"{urlparse(url).path} is wider than {size}")
        for violation in Axe().run(page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                faults.append(f"{urlparse(url).path}: {violation['id']} at {violation['nodes'][0]['html']}")


def show_brings_the_list_into_sight(phone: Page) -> None:
    phone.goto(SITE)
    phone.get_by_role("button", name="Show").click()
    expect(phone.locator("tbody tr").first).to_be_in_viewport()


with sync_playwright() as playwright:
    launched = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    found: list[str] = []
    pages = walk(launched, found) | {SITE + "/nothing"}
    inspect(launched.new_page(viewport={"width": 1440, "height": 900}, color_scheme="light"), pages, found)
    inspect(launched.new_page(viewport={"width": 390, "height": 800}, color_scheme="dark"), pages, found)
    show_brings_the_list_into_sight(launched.new_page(viewport={"width": 390, "height": 600}))
sys.exit("\n".join(found) or None)
