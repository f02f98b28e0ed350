"""What every page must hold to: text stays text, nothing spills over, and all can be read."""

_LOWEST_CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const paint = (colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const pixel = [...pen.getImageData(0, 0, 1, 1).data];
    const [r, g, b] = pixel.map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) =>
    e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const shown = [...document.querySelectorAll("body *")].filter((e) => e.checkVisibility());
  return Math.min(...shown.filter(hasText).map((e) => {
    const [ink, paper] = [paint([getComputedStyle(e).color]), paint(behind(e))];
    return Math.max(ink / paper, paper / ink);
  }));
}"""
_NAMELESS_FIELDS = """() => [...document.querySelectorAll("input, select, textarea")]
  .filter((e) => e.type !== "hidden" && !e.labels.length && !e.ariaLabel).map((e) => e.outerHTML)"""


def check_looks(page, *addresses):
    """In a narrow window, in light and dark, with every fold open."""
    page.set_viewport_size({"width": 340, "height": 640})
    for address in addresses:
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address
        assert page.locator("main img, main script, main b, main i").count() == 0, address
        assert page.evaluate(_NAMELESS_FIELDS) == [], address
        papers = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(_LOWEST_CONTRAST) >= 4.5, (address, scheme)
            papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(papers) == 2
