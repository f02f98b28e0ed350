"""Reads and writes the XML parts of a workbook without changing what is not edited.

Namespaces are left unresolved, so a tag is `x:row` as the file has it. ElementTree's own parser
renames prefixes and drops unused ones, which Excel takes for damage.
"""

from collections.abc import Callable, Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

DECLARATION = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_MOST_HELD = 2_000_000
"""Elements in memory at once."""


def parse_part(stream: IO[bytes], take_row: Callable[[Element], None] | None = None) -> Element:
    """A sheet's rows go to `take_row` as they end, and are left out of the tree."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parents: list[Element] = []
    held = before_row = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal held, before_row
        if parents and local_name(parents[-1]) == "sheetData":
            before_row = held
        held += 1
        if held > _MOST_HELD:
            raise expat.ExpatError("A part is far too large.")
        parents.append(builder.start(tag, attributes))

    def end(tag: str) -> None:
        nonlocal held
        element = builder.end(tag)
        parents.pop()
        if take_row and parents and local_name(parents[-1]) == "sheetData":
            parents[-1].remove(element)
            held = before_row
            take_row(element)

    def refuse_doctype(*declaration: object) -> None:
        raise expat.ExpatError("A workbook declares no entities.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse_doctype
    parser.ParseFile(stream)
    return builder.close()


def serialised(element: Element) -> bytes:
    # A parser would turn a bare CR into a line feed.
    return tostring(element, encoding="unicode").replace("\r", "&#13;").encode()


def local_name(element: Element) -> str:
    return element.tag.rpartition(":")[2]


def sibling_tag(element: Element, name: str) -> str:
    """The tag for `name` in the namespace of `element`."""
    return element.tag.removesuffix(local_name(element)) + name


def child(element: Element, name: str) -> Element | None:
    return next((each for each in element if local_name(each) == name), None)


def descendants(element: Element, *names: str) -> Iterator[Element]:
    return (each for each in element.iter() if local_name(each) in names)


def remove_where(root: Element, unwanted: Callable[[Element], bool]) -> None:
    """Also removes a list, such as `hyperlinks`, that this leaves empty: Excel refuses those."""
    for each in list(root):
        had_children = len(each) > 0
        remove_where(each, unwanted)
        emptied = had_children and len(each) == 0 and local_name(each) != "commentList"
        if emptied or unwanted(each):
            root.remove(each)
            if "count" in root.attrib:
                root.set("count", str(len(root)))
