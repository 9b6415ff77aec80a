"""Reads XML with the line of each element, which ElementTree does not keep."""

from xml.etree import ElementTree
from xml.parsers import expat


class Element(ElementTree.Element):
    line = 1


def _refuse_entity(*_: object) -> None:
    raise ValueError("it defines an XML entity")


def parse(text: str, root: str) -> Element:
    """Namespaces stay plain attributes, and the declared encoding is ignored."""
    parser = expat.ParserCreate()
    builder = ElementTree.TreeBuilder(element_factory=Element)

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = builder.start(tag, attributes)
        assert isinstance(element, Element)
        element.line = parser.CurrentLineNumber

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ValueError(f"it is not XML: {error}") from error
    tree = builder.close()
    if tree.tag != root or not isinstance(tree, Element):
        raise ValueError(f"its outermost element is not <{root}>")
    return tree


def each(tree: ElementTree.Element, path: str) -> list[Element]:
    return [found for found in tree.iterfind(path) if isinstance(found, Element)]


def text_of(tree: ElementTree.Element, path: str) -> str:
    return tree.findtext(path, "").strip()


def written(tree: ElementTree.Element) -> str:
    """For osv-scanner, which knows only UTF-8, and takes `x:version` for `version`."""
    for element in tree.iter():
        element.attrib = {k: v for k, v in element.attrib.items() if ":" not in k}
    return ElementTree.tostring(tree, encoding="unicode")
