"""The made-up class behind format_1/, which the grader of commit b926eb5 wrote in these steps:

grader grade 1 DOWNLOAD --roster ROSTER
grader grade 1 EMAILED, with adjustments.csv in place
"""

from staff.classroom import RIGHT, SQUARES, STUB, VECTORS_ONLY, answers, blackboard, notebook

ROSTER = "id,name,username\n" + "".join(
    f"00{n},{name},{name.lower()}\n"
    for n, name in enumerate(["Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ivy", "Zoë"])
)
LEGACY_ENCODING = f"# coding: latin-1\nNAME = 'é'\n{RIGHT}".replace("\n", "\r\n").encode("latin-1")
DOWNLOAD = {
    **blackboard("ada", 4, LEGACY_ENCODING),
    **blackboard("bo", 6, notebook(SQUARES), "warmup.ipynb"),
    **blackboard("cy", 4, VECTORS_ONLY),
    **blackboard("di", 4, "%PDF", "warmup.pdf"),
    **blackboard("ed", 4, "from tools import twice\n" + answers("return twice(x)")),
    **blackboard("ed", 4, "def twice(x):\n    return 2 * x\n", "tools.py"),
    **blackboard("flo", 4, answers("return x[9]", "return (x.sum()")),
    **blackboard("gus", 5, STUB),
    **blackboard("hal", 4, SQUARES),
    **blackboard("zoë", 5, RIGHT),
}
EMAILED = {"cy.py": RIGHT, "hal.py": RIGHT}
