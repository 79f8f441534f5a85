"""Usage: lint-template.py TEMPLATE REGION... Calls cfn-lint as a library: conda-forge's launcher for it is broken."""

import sys
from pathlib import Path

from cfnlint.api import lint

findings = lint(Path(sys.argv[1]).read_text(), regions=sys.argv[2:])
for finding in findings:
    print(finding)
print(f"cfn-lint: {len(findings)} findings")
sys.exit(1 if findings else 0)
