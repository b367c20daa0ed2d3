"""A scan as JUnit XML, which CI systems show as test results. A case fails exactly when it fails the scan."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rowbell.cli.results import subject_text
from rowbell.model import Severity
from rowbell.stages.findings import Finding, exit_code

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def print_junit(found: Sequence[Finding], fail_on: Severity, strict: bool) -> None:
    by_table: dict[str, list[Finding]] = defaultdict(list)
    for each in found:
        by_table[f"{each.table.source}.{each.table.table}".rstrip(".")].append(each)
    root = Element("testsuites", name="rowbell")
    for name, some in by_table.items():
        suite = SubElement(root, "testsuite", name=name)
        for each in some:
            case = SubElement(suite, "testcase", classname=name, name=subject_text(each))
            result = each.result
            tag = {3: "error", 1: "failure"}.get(exit_code([each], fail_on, strict))
            if tag or result.outcome not in ("pass", "recorded"):  # a failure below --fail-on must not show as a pass
                SubElement(case, tag or "skipped", message=result.message).text = f"{result.outcome}: {result.message}"
            else:
                SubElement(case, "system-out").text = f"{result.outcome}: {result.message or result.value}"
    if not found and strict:
        case = SubElement(SubElement(root, "testsuite", name="rowbell"), "testcase", classname="rowbell", name="scan")
        SubElement(case, "error", message="No checks to run.")
    for element in (root, *root):
        for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    for suite in root:
        suite.set("skipped", str(len(suite.findall(".//skipped"))))
    indent(root)
    document = NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    sys.stdout.buffer.write(f'<?xml version="1.0" encoding="utf-8"?>\n{document}\n'.encode())
