"""Writes a verdict for a CI system's page of tests."""

from xml.etree.ElementTree import Element, indent, tostring


def junit_text(suite: Element) -> str:
    """Takes a `testsuite` with its cases, and counts them."""
    for attribute, path in (("tests", "*"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(attribute, str(len(suite.findall(path))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return str(tostring(root, "us-ascii", xml_declaration=True).decode())
