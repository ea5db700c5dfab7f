"""One reader's way through the reports in Firefox, which Playwright drives only in a build of its own."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("width", [1200, 390])
def test_choices_survive_back_forward_and_reload(firefox, switched, waists, width):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def state():
        return find(".player option:checked").text.partition(":")[0], find("[data-show=generation]").text

    result, folder = switched
    firefox.browsing_context.set_viewport(
        context=firefox.current_window_handle, viewport={"width": width, "height": 800}
    )
    firefox.get((folder / "report.html").as_uri())
    assert firefox.execute_script("return [innerWidth, document.documentElement.scrollWidth <= innerWidth]") == [
        width,
        True,
    ]
    other = str((result.best_replicate + 1) % 3)
    find(f".player option[value='{other}']").click()
    find(".events a").click()
    assert state() == (other, "500") and "founder" in find(".muller .labels").get_attribute("textContent")
    firefox.refresh()
    assert state() == (other, "500")
    firefox.back()
    assert state() == (other, "1,200")
    firefox.back()
    assert state() == (str(result.best_replicate), "1,200")
    firefox.forward()
    assert state() == (other, "1,200")

    firefox.get((waists[1] / "report.html").as_uri())
    find("[data-side=left] option[value='2']").click()
    assert find("[data-side=left] figcaption").text.startswith("strong")
    assert find("[data-side=left] text").rect["height"] >= 8
    assert (
        len(firefox.execute_script("return document.querySelector('.heat tbody').innerText.trim().split('\\n')")) == 3
    )
    firefox.back()
    firefox.back()
    assert state() == (other, "1,200")
