"""busy_script SECONDS: keeps the interpreter busy, in and out of its C modules."""
import json
import re
import sys
import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


while time.process_time() < float(sys.argv[1]):
    rows = [{"name": f"row {i}", "value": fibonacci(i % 10)} for i in range(300)]
    text = json.dumps(sorted(rows, key=lambda row: (row["value"], row["name"])))
    json.loads(re.sub(r"row (\d+)", lambda match: match.group(1), text))
