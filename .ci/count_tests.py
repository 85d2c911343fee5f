"""Reads JUnit reports. Prints how many tests passed and failed, or with --failures why they did."""
import sys
from pathlib import Path
from xml.etree import ElementTree

FAULT_LINES = 12
LINE_WIDTH = 200


def faults(case: ElementTree.Element) -> list[ElementTree.Element]:
    return [child for child in case if child.tag in ("failure", "error")]


def print_counts(path: str) -> None:
    cases = list(ElementTree.parse(path).iter("testcase"))
    failed = sum(bool(faults(case)) for case in cases)
    skipped = sum(case.find("skipped") is not None for case in cases)
    print(len(cases) - failed - skipped, failed)


def print_failures(path: str) -> None:
    for case in ElementTree.parse(path).iter("testcase"):
        for fault in faults(case):
            print(f"== FAILED in {Path(path).stem}: {case.get('classname')} {case.get('name')}")
            for line in fault.get("message", "").splitlines()[:FAULT_LINES]:
                print("   ", line[:LINE_WIDTH])


if __name__ == "__main__":
    if sys.argv[1] == "--failures":
        for report in sys.argv[2:]:
            print_failures(report)
    else:
        print_counts(sys.argv[1])
