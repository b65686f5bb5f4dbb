"""A real browser on a desk that is served from this process."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import anyio.from_thread
from playwright.sync_api import Page, expect, sync_playwright

from bokgi.app.serving.health import probe_server
from bokgi.app.serving.run_starter import starter
from bokgi.web.site import WebDesk
from tests.support.servers import PATIENCE_SECONDS
from tests.support.tools import TOOLS, missing, require
from tests.support.web import probes_of

PHONE = {"width": 390, "height": 800}
DESKTOP = {"width": 1280, "height": 900}
SCREENS = {"phone": PHONE, "desktop": DESKTOP}
WAIT_MS = PATIENCE_SECONDS * 1000
AXE = TOOLS / "axe" / "axe.min.js"
OFF_SCREEN = """() => [document.documentElement, ...document.querySelectorAll(innerWidth < 600 ? '.scroll' : 'main')]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.innerText.slice(0, 80))"""
SERIOUS = """async () => (await axe.run({resultTypes: ['violations']})).violations
    .filter((found) => ['serious', 'critical'].includes(found.impact))
    .map((found) => `${found.id}: ${found.nodes[0].html}`)"""


@dataclass
class Visitor:
    """`trouble` gathers script errors, dialogs, what the page's policy blocks, and requests to other hosts."""

    page: Page
    address: str
    site: WebDesk
    trouble: list = field(default_factory=list)

    def log_in(self):
        session = {"name": self.site.access.cookie, "value": self.site.access.issue("session"), "url": self.address}
        self.page.context.add_cookies([session])

    def open(self, path):
        self.page.goto(self.address + path)

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def press(self, name, taps=1):
        self.page.get_by_role("button", name=name).first.click(click_count=taps)

    def unfold(self, title):
        self.page.locator("summary", has_text=title).first.click()

    def fill(self, **fields):
        """By the fields' names, in the page's first form that has each."""
        for name, value in fields.items():
            self.page.locator(f"main [name={name}]:visible").first.fill(value)

    def see(self, *texts):
        """Waits for the texts, and checks that no markup has come alive and that nothing is off the screen."""
        for text in texts:
            expect(self.page.locator("body")).to_contain_text(text, timeout=WAIT_MS)
        self.page.wait_for_load_state()
        assert self.page.locator("main img, main script, aside img").count() == 0
        assert "`" not in self.page.locator("main").inner_text()
        assert self.page.evaluate(OFF_SCREEN) == []

    def check_access(self):
        """Fails if axe-core finds anything serious, in light or in dark."""
        if not AXE.exists():
            missing("axe-core is not installed")
        self.page.evaluate(AXE.read_text("utf-8"))
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme)
            assert self.page.evaluate(SERIOUS) == [], (self.page.url, scheme)


@contextmanager
def visit(desk, screen=PHONE, *, locale="en-US", start=None, logged_in=True):
    """Serves the desk, and yields a visitor to it. Any trouble fails the test at the end."""
    executable = require("chromium", "chromium-browser", "google-chrome")
    site = WebDesk(desk)
    server = probe_server(probes_of(desk), "127.0.0.1", 0, partial(site.app, start=start or starter(desk, None)))
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(server) as address,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=executable)
        # A turning spinner would be drawn sixty times a second.
        page = browser.new_page(viewport=screen, locale=locale, reduced_motion="reduce")
        page.set_default_timeout(WAIT_MS)
        visitor = Visitor(page, address, site)
        trouble = visitor.trouble

        def note(message):
            # The browser logs each refused form and each miss.
            if message.type == "error" and "status of 4" not in message.text:
                trouble.append(message.text)

        page.on("console", note)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(address) or trouble.append(request.url))
        if logged_in:
            visitor.log_in()
        yield visitor
    assert trouble == []
