PHONE_VIEWPORT = {"width": 360, "height": 740}


def has_horizontal_overflow(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def sign_in(page, key):
    page.goto("/ui/")
    page.get_by_label("Key").fill(key)
    page.keyboard.press("Enter")
