"""Prints how many tests passed and how many failed in a JUnit report."""
import sys
from xml.etree import ElementTree


def main(path: str) -> None:
    outcomes = [{child.tag for child in case} for case in ElementTree.parse(path).iter("testcase")]
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
    skipped = sum("skipped" in tags for tags in outcomes)
    print(len(outcomes) - failed - skipped, failed)


if __name__ == "__main__":
    main(sys.argv[1])
