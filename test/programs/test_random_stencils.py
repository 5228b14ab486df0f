"""Made-up stencil programs give the reference evaluator's results, however they are scheduled.

For more of them: pytest test/programs/test_random_stencils.py --random-stencils 100:400
For one back end, add `-k cpu` or `-k sim`.
"""

import re

import pytest
from random_stencils import StencilGenerator
from runner import RunError

SEEDS_OPTION = "--random-stencils"
WAYS = {
    "cpu": ["cpu", "cpu", "cpu library"],
    "sim": ["sim:gfx90a", "sim:gfx1100 library", "sim:gfx1100", "sim:gfx90a library"],
}


@pytest.mark.parametrize("back_end", WAYS)
def test_agrees_with_the_reference(on, seed, back_end):
    generator = StencilGenerator(seed)
    program, inputs, outputs = generator.program()
    print(program)
    expected = on("reference")(program, inputs, outputs)
    run = on(WAYS[back_end][seed % len(WAYS[back_end])])
    while True:
        try:
            return run.expect(program, inputs, expected, generator.tolerance)
        except RunError as error:
            # A directive may be refused by name. The program must then run without its kind.
            message = "".join(re.findall(r"error: .*", str(error)))
            refused = [name for name in re.findall(r"@\w+", message) if name in program]
            if not refused:
                raise
            print(f"{error}\nAgain without {refused[0]}:")
            program = re.sub(rf" *{refused[0]}\(.*\)\n", "", program)
