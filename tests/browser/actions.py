"""What a user does and sees, found by role and name."""

from contextlib import contextmanager

from playwright.sync_api import expect


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def confirm(page, verb):
    press(page.get_by_role("dialog"), verb)
    expect(page.get_by_role("dialog")).to_have_count(0)


def sees(scope, text):
    expect(scope.get_by_text(text).first).to_be_visible()


def chip(scope, skill, delivery):
    group = scope.get_by_role("group", name=f"Delivery of {skill}", exact=True)
    return group.get_by_role("button", name=delivery)


def editor(page, path="SKILL.md"):
    return page.get_by_label(f"Text of {path}")


def retype(page, old, new, path="SKILL.md"):
    text = editor(page, path).input_value()
    assert old in text
    editor(page, path).fill(text.replace(old, new))


def open_file(page, path):
    page.get_by_label("File", exact=True).select_option(path)
    expect(editor(page, path)).to_be_visible()


def add_file(page, path):
    press(page, "Add file")
    page.get_by_label("Path").fill(path)
    press(page.get_by_role("dialog"), "Add")


@contextmanager
def held(page, path):
    """Keeps the page's requests to an API path in flight until the block ends."""
    routes = []
    page.route(f"**/api/{path}", lambda route: routes.append(route))
    yield
    assert routes
    for route in routes:
        route.continue_()
    page.unroute(f"**/api/{path}")


def save(page, name):
    press(page, "Save")
    sees(page, f"Saved {name}")


def choose(page, button, paths):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(paths)


def drop(page, *paths):
    """Drags real files in from outside the browser, which a script's own event can't imitate."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for step in ["dragEnter", "dragOver", "drop"]:
        session.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 400, "data": data})


def send(page, message):
    page.get_by_label("Message", exact=True).fill(message)
    page.keyboard.press("Enter")
    return page.get_by_role("region", name="Side A"), page.get_by_role("region", name="Side B")


def figure(side, name):
    return side.locator(f".figures dt:text-is('{name}') + dd")
