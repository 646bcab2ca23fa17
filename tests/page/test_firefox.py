"""The page's main uses again, in Firefox. The costs are those of conftest.py."""

import base64
import io
import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from pypdf import PdfReader

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "these tests need the firefox-esr package, which `make test` installs"
    home = tmp_path_factory.mktemp("firefox")
    driver = Marionette(
        bin=program,
        app="fxdesktop",
        headless=True,
        port=0,
        workspace=str(home),
        gecko_log=str(home),
    )
    driver.start_session()
    driver.set_window_rect(width=1280, height=800)
    yield driver
    driver.cleanup()


def find(firefox, selector):
    return firefox.find_element(By.CSS_SELECTOR, selector)


def wait_for_frames(firefox, present, absent=()):
    script = "return [...document.querySelectorAll('.frames text')].map(e => e.textContent)"

    def is_shown(_):
        names = set(firefox.execute_script(script))
        return names >= set(present) and names.isdisjoint(absent)

    Wait(firefox, timeout=20).until(is_shown)


def test_links_back_keyboard_theme_and_paper(firefox, report_page):
    firefox.navigate(f"{report_page.as_uri()}#zoom=new&function=alloc")
    wait_for_frames(firefox, ["new", "alloc"], ["add"])
    assert find(firefox, "tr.chosen").text.split()[:4] == ["alloc", "150", "1,000", "+850"]

    find(firefox, ".frames g[aria-label^='run'] rect").click()
    wait_for_frames(firefox, ["add", "call"])
    firefox.go_back()
    wait_for_frames(firefox, ["new"], ["add"])

    firefox.execute_script("document.querySelector('.frames').focus()")
    keys = [Keys.ESCAPE, *[Keys.UP] * 3, Keys.RIGHT, Keys.ENTER]  # Up to call, and on to add.
    firefox.actions.sequence("key", "keyboard").send_keys(keys).perform()
    wait_for_frames(firefox, ["add"], ["call", "new"])

    for theme, colour in (("dark", "rgb(18, 22, 28)"), ("light", "rgb(255, 255, 255)")):
        firefox.find_element(By.XPATH, f"//button[text()='{theme}']").click()
        assert find(firefox, "body").value_of_css_property("background-color") == colour

    pdf = firefox._send_message("WebDriver:Print", {"orientation": "landscape"}, key="value")
    sheets = PdfReader(io.BytesIO(base64.b64decode(pdf))).pages
    assert "1,000,000,015" in "".join(sheet.extract_text() for sheet in sheets)
